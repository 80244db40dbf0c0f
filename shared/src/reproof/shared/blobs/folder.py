"""Stores blobs as files in a local folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from reproof.shared.blobs.backend import BackendFile


class FolderBackend:
    def __init__(self, root: Path) -> None:
        self.root = root

    def read(self, name: str) -> IO[bytes]:
        return open(self._path(name), "rb")  # noqa: PTH123

    def write(self, name: str, source: IO[bytes]) -> None:
        path = self.root / name
        new_folder = not path.parent.is_dir()
        if new_folder:
            path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
        try:
            with os.fdopen(descriptor, "wb") as file:
                while chunk := source.read(1 << 20):
                    file.write(chunk)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        except OSError as error:
            error.filename = error.filename or str(self.root)  # so that the error names the disk
            raise
        finally:
            Path(draft).unlink(missing_ok=True)
        _sync(path.parent)
        for parent in Path(name).parents[1:] if new_folder else ():
            _sync(self.root / parent)

    def size(self, name: str) -> int:
        return os.stat(self._path(name)).st_size  # noqa: PTH116

    def delete(self, name: str) -> None:
        (self.root / name).unlink()
        _sync((self.root / name).parent)

    def touch(self, name: str) -> None:
        os.utime(self._path(name))

    def used_at(self, name: str) -> float:
        return (self.root / name).stat().st_mtime

    def files(self, folder: str = "") -> Iterator[BackendFile]:
        try:
            entries = list(os.scandir(self._path(folder)))
        except FileNotFoundError:
            return
        for entry in entries:
            name = f"{folder}/{entry.name}" if folder else entry.name
            if not entry.is_dir():
                with suppress(FileNotFoundError):  # it has just been deleted
                    status = entry.stat()
                    yield BackendFile(name, status.st_size, status.st_mtime)
            elif entry.name != "lost+found":  # only root may read a volume's own folder
                yield from self.files(name)

    def check(self) -> str:
        self.root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=self.root).close()
        return str(self.root)

    def _path(self, name: str) -> str:
        """Each command stores several blobs, and pathlib would double the cost of that."""
        return f"{self.root}/{name}"


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
