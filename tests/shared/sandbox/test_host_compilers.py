"""The `host` image shows the compilers, and nothing that lies beside them."""

import shutil
from contextlib import closing
from pathlib import Path

from reproof.shared.sandbox.bubblewrap import images
from reproof.shared.sandbox.bubblewrap.backend import BubblewrapBackend
from reproof.shared.sandbox.interface import Command, Limits
from reproof.shared.settings import Settings
from tests.support.real_parts.programs import on_path


def test_go_and_rust_run_without_the_folders_that_hold_their_logins(tmp_path):
    with on_path("go", "go-nocgo"), on_path("cargo", "rust"):
        backend = BubblewrapBackend(Settings(home=tmp_path))
        folders = {Path(shutil.which(name)).parent for name in ("go", "cargo")}
        with closing(backend.start(backend.image("host").root, Limits())) as sandbox:
            assert sandbox.run(Command("go version && cargo -V && rustc -V", 60)).succeeded
            for folder in folders | {Path.home() / ".cargo", Path.home() / ".rustup"}:
                is_shown = sandbox.run(Command(f"test -e '{folder}'", 60)).succeeded
                assert is_shown == folder.is_relative_to("/usr")


def test_the_compilers_are_not_asked_for_each_task_but_a_new_one_is_soon_found(
    tmp_path, monkeypatch
):
    go = tmp_path / "go/bin/go"
    go.parent.mkdir(parents=True)
    monkeypatch.setenv("PATH", str(go.parent), prepend=":")
    backend = BubblewrapBackend(Settings(home=tmp_path / "home"))
    monkeypatch.setattr(images, "_SURVEY_SECONDS", 3600)
    before = backend.image("host").digest
    go.write_text(f"#!/bin/sh\necho {go.parents[1]}\n")
    go.chmod(0o755)

    assert backend.image("host").digest == before
    monkeypatch.setattr(images, "_SURVEY_SECONDS", 0)
    assert backend.image("host").digest != before
