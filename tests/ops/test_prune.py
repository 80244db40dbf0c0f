"""The command, on both back ends, beside a process that is using the cache."""

import os
import time

import pytest

from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.sandbox.interface import Limits
from reproof.shared.settings import Settings
from tests.shared.sandbox.steps import output
from tests.support.deployments import embedded

MIB = 1 << 20


@pytest.fixture
def command(sandbox_target, tmp_path):
    return embedded(tmp_path / "home", sandbox_target)


@pytest.fixture
def backend(command, monkeypatch):
    for name, value in command.env.items():
        monkeypatch.setenv(name, value)
    return choose_backend(Settings()).backend


def install(backend, base, key, mebibytes):
    sandbox = backend.start(base, Limits())
    try:
        output(sandbox, f"head -c {mebibytes}M /dev/urandom >/{key}")
        return sandbox.snapshot(key)
    finally:
        sandbox.close()


def test_it_frees_what_is_idle_and_old_and_nothing_that_is_in_use(command, backend):
    def prune(*flags):
        (result,) = command.json("prune", *flags)["backends"]
        return result["removed"], result["freed_bytes"] // MIB

    image = backend.image(command.image)
    held = install(backend, image.root, "held", 1)
    install(backend, install(backend, image.root, "parent", 2), "child", 4)
    sandbox = backend.start(install(backend, image.root, "running", 8), Limits())
    try:
        assert prune("--keep-days", 1) == (0, 0)
        long_ago = (time.time() - 2 * 86_400,) * 2
        for record in (*command.home.glob("cache/*/kept/*"), *command.home.glob("cache/*/shelf/*")):
            os.utime(record, long_ago)
        assert prune("--keep-days", 1) == (2, 6)

        assert [backend.find(key) for key in ("parent", "child", "held")] == [None, None, held]
        assert output(sandbox, "stat -c %s /running") == f"{8 * MIB}\n"
    finally:
        sandbox.close()
    del held, sandbox
    assert prune() == (2, 9)
    # On Docker the image is the user's own, and on bubblewrap it is in use.
    assert backend.image(command.image) == image


def test_with_no_cache_there_is_nothing_to_do(reproof):
    assert reproof.run("prune").stdout == "Freed 0.0 MiB.\n"
    assert not reproof.home.exists()


def test_an_engine_that_is_away_is_named_and_the_other_back_end_is_still_pruned(reproof, tmp_path):
    for name in ("bubblewrap", "docker"):
        (reproof.home / "cache" / name).mkdir(parents=True)
    result = reproof.using(DOCKER_HOST=f"unix://{tmp_path}/absent").run("prune", status=1)

    assert "Removed from bubblewrap" in result.stdout
    assert "docker was not pruned: no Docker engine answers" in result.stderr
