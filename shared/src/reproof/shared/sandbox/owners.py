"""Tracks which process owns each sandbox and snapshot, and whether that process is alive."""

import fcntl
import os
import secrets
import threading
from pathlib import Path

from filelock import FileLock

# Closing any descriptor of a file drops the process's lock on it, so all callers share one.
_held: dict[tuple[int, Path], str] = {}
_guard = threading.Lock()


class Owners:
    """Each process holds a file lock, which children do not inherit and which ends with it."""

    def __init__(self, cache: Path) -> None:
        self._folder = cache.resolve() / "owners"

    @property
    def me(self) -> str:
        key = (os.getpid(), self._folder)
        with _guard:
            if key not in _held or not (self._folder / _held[key]).exists():
                self._folder.mkdir(parents=True, exist_ok=True)
                name = secrets.token_hex(8)
                draft = self._folder / f"{name}.new"
                fcntl.lockf(os.open(draft, os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
                draft.rename(self._folder / name)
                _held[key] = name
            return _held[key]

    @property
    def host(self) -> str:
        """This cache's id, so that hosts that share an engine remove only their own objects."""
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / "host.id"
        with FileLock(self._folder / "host.lock"):
            if not path.exists():
                draft = self._folder / "host.new"  # a full disk must not leave an empty id
                draft.write_text(secrets.token_hex(8))
                draft.rename(path)
            return path.read_text()

    def is_dead(self, owner: str) -> bool:
        if not owner.isalnum() or owner == self.me:
            return False
        try:
            with (self._folder / owner).open("rb") as file:
                fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except FileNotFoundError:
            return True
        except (BlockingIOError, PermissionError):
            return False
        return True

    def forget_dead(self) -> None:
        for path in self._folder.glob("*"):
            if self.is_dead(path.name):
                path.unlink(missing_ok=True)
