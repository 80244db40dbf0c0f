"""How a repository and some test files become a request."""

import codecs
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reproof.prober.git.packing import committed, omitted, working_tree
from reproof.prober.git.repository import Repository
from reproof.prober.request import MAX_OMITTED, MAX_PROBE_BYTES, MAX_PROBES, Probe, Revision
from reproof.shared.archives import store_archive
from reproof.shared.blobs import Uploader
from reproof.shared.errors import InputError
from reproof.shared.text import decode, printable, read_input


def upload_change(
    folder: Path, base: str | None, head: str | None, tests: Sequence[Path], uploader: Uploader
) -> dict[str, Any]:
    """The request's fields. No `base`: the default branch. No `head`: the working tree."""
    repository = Repository(folder)
    if head is None and not repository.has_working_tree:
        raise InputError(f"{folder} has no working tree; name a commit with --head")
    tip = "HEAD" if head is None else head
    head_commit = repository.commit(tip)
    base = repository.default_branch() if base is None else base
    base_commit = repository.merge_base(base, tip)

    if not tests:
        raise InputError("there is nothing to probe; name a pytest file with --test FILE")
    paths = dict.fromkeys(_locate(test, folder) for test in tests)
    if len(paths) > MAX_PROBES:
        raise InputError(f"{len(paths)} test files are more than the limit of {MAX_PROBES}")
    probes = [_upload_probe(path, repository.root, uploader) for path in paths]

    head_files = working_tree(repository) if head is None else committed(repository, head_commit)
    return {
        "base": Revision(
            tree=store_archive(committed(repository, base_commit), uploader),
            name=printable(f"merge base with {base}")[:200],
            commit=base_commit,
        ),
        "head": Revision(
            tree=store_archive(head_files, uploader),
            name=printable(head or "working tree")[:200],
            commit=None if head is None else head_commit,
        ),
        "tests": probes,
        "omitted": [*map(printable, omitted(repository, [base_commit, head_commit])[:MAX_OMITTED])],
    }


def _locate(test: Path, folder: Path) -> Path:
    """As the shell would find it, or else in the repository's folder."""
    path = folder / test if not test.exists() and (folder / test).exists() else test
    return Path(os.path.realpath(path.parent), path.name)


def _upload_probe(path: Path, root: Path, uploader: Uploader) -> Probe:
    content = read_input(path, MAX_PROBE_BYTES)
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = decode(content, str(path)).encode()  # no runner reads what PowerShell writes
    in_project = path.is_relative_to(root)
    name = path.relative_to(root).as_posix() if in_project else path.name
    return Probe(name=printable(name), content=uploader.put(content), in_project=in_project)
