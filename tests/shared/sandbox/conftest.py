import contextlib

import pytest

from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.sandbox.interface import Limits
from reproof.shared.settings import Settings


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture
def backend(sandbox_target, shared_home, monkeypatch):
    for name, value in sandbox_target.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("REPROOF_HOME", str(shared_home))
    return choose_backend(Settings()).backend


@pytest.fixture
def start(backend, sandbox_target):
    """Starts sandboxes, from the target's image by default, and closes them after the test."""
    with contextlib.ExitStack() as stack:

        def start(snapshot=None, *, network=False, **limits):
            snapshot = snapshot or backend.image(sandbox_target.image).root
            sandbox = backend.start(snapshot, Limits(**limits), network=network)
            stack.callback(sandbox.close)
            return sandbox

        yield start


@pytest.fixture
def sandbox(start):
    return start()
