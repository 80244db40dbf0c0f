"""The contract: files in and out."""

import io
import tarfile

import pytest

from reproof.shared.sandbox.interface import OversizeError, SandboxError
from tests.shared.sandbox.steps import entry, link, output, tar


def test_files_that_are_put_belong_to_the_sandboxs_user(sandbox):
    archive = tar(
        entry(".", type=tarfile.DIRTYPE, mode=0o500, uid=1234),
        entry("bin/tool", b"#!/bin/sh\necho ran\n", mode=0o555, uid=1234, gid=1234, mtime=1000),
        entry("same", type=tarfile.LNKTYPE, linkname="bin/tool", mode=0o555, mtime=1000),
        link("up", "../elsewhere"),
    )
    sandbox.put(archive, "/new/it's $here")
    script = "./same; stat -c '%u %a %Y' bin/tool; readlink up; git init -q; git status -s bin"
    expected = "ran\n0 755 1000\n../elsewhere\n?? bin/\n"
    assert output(sandbox, script, cwd="/new/it's $here") == expected


def test_get_returns_regular_files_up_to_the_size_asked(sandbox):
    content = bytes(range(256)) * 8000
    sandbox.put(tar(entry("data", content), entry("empty")), "/w")
    output(sandbox, "mkfifo /w/pipe; ln -s data /w/link; ln -s /dev/zero /w/endless")
    assert sandbox.get("/w/data", len(content)) == sandbox.get("/w/link", 1 << 30) == content
    assert sandbox.get("/w/empty", 0) == b""
    for path in ("/w/missing", "/w", "/w/pipe", "/w/endless"):
        assert sandbox.get(path, 100) is None
    with pytest.raises(OversizeError):
        sandbox.get("/w/data", len(content) - 1)


def test_links_never_lead_out_to_the_host(sandbox, tmp_path):
    (tmp_path / "note").write_text("the host's")
    output(sandbox, 'ln -s "$P" /out', env={"P": str(tmp_path)})
    assert sandbox.get("/out/note", 100) is None
    output(sandbox, 'mkdir -p "$P"', env={"P": str(tmp_path)})
    sandbox.put(tar(entry("note", b"the sandbox's")), "/out")
    assert sandbox.get("/out/note", 100) == b"the sandbox's"
    assert (tmp_path / "note").read_text() == "the host's"


def test_a_bad_archive_or_folder_is_refused_by_name(sandbox):
    for archive, directory, cause in (
        (tar(entry("../up")), "/w", "leads outside"),
        (tar(link("in", "/etc/passwd", tarfile.LNKTYPE)), "/w", "leads outside"),
        (tar(entry("disk", type=tarfile.BLKTYPE)), "/w", "not a file"),
        (io.BytesIO(b"no tar"), "/w", "not a readable tar"),
        (tar(entry("file")), "/etc/passwd", "File exists"),
    ):
        with pytest.raises(SandboxError, match=cause):
            sandbox.put(archive, directory)
    assert output(sandbox, "echo fine") == "fine\n"
