"""One side's files, read from their archive without unpacking it."""

import hashlib
import tarfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from reproof.shared.archives import MAX_MEMBERS, File, Link, Member
from reproof.shared.blobs import Blob, Blobs
from reproof.shared.errors import InputError

PROJECT = "/project"
"""Where each side's sandboxes have its tree. One path for both, so that it is no difference."""

_MAX_TEXT_BYTES = 1 << 20
_LFS_POINTER = b"version https://git-lfs"


class Tree:
    def __init__(self, archive: Blob, blobs: Blobs) -> None:
        self.archive = archive
        self.pointers: list[str] = []
        """Git LFS files, of which the tree has only the pointers."""
        self._blobs = blobs
        self._entries: dict[str, tarfile.TarInfo] = {}
        self._digests: dict[str, tuple[bytes, int, str]] = {}
        with self._open() as tar:
            for count, entry in enumerate(tar, 1):
                path = PurePosixPath(entry.name)
                if count > MAX_MEMBERS:
                    raise InputError(f"a tree holds more than the limit of {MAX_MEMBERS:,} files")
                if path.is_absolute() or ".." in path.parts:
                    raise InputError(f"{entry.name[:200]!r} in a tree leads outside it")
                if entry.isdir():
                    continue
                if entry.issparse() or not (entry.isreg() or entry.issym()):
                    raise InputError(f"{entry.name[:200]!r} in a tree is not a plain file or link")
                content = _content(tar, entry)
                if content.startswith(_LFS_POINTER):
                    self.pointers.append(str(path))
                digest = hashlib.sha256(content).digest()
                self._entries[str(path)] = entry
                self._digests[str(path)] = digest, entry.mode, entry.linkname

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def text(self, name: str) -> str:
        """A settings file; empty if it is absent, a link or too large to be one."""
        entry = self._entries.get(name)
        if entry is None or entry.size > _MAX_TEXT_BYTES:
            return ""
        with self._open() as tar:
            return _content(tar, entry).decode("utf-8-sig", errors="replace")

    def differences(self, other: "Tree") -> set[str]:
        return {name for name, _ in self._digests.items() ^ other._digests.items()}

    def members(self, names: Collection[str]) -> Iterator[Member]:
        """Those of the names that this tree has."""
        with self._open() as tar:
            for name in sorted(name for name in names if name in self):
                entry = self._entries[name]
                if entry.issym():
                    yield Link(name, entry.linkname)
                else:
                    yield File(name, _content(tar, entry), bool(entry.mode & 0o100))

    @contextmanager
    def _open(self) -> Iterator[tarfile.TarFile]:
        try:
            with self._blobs.open(self.archive) as file, tarfile.open(None, "r:", file) as tar:
                yield tar
        except tarfile.TarError as error:
            raise InputError(f"a tree is not an uncompressed tar: {error}") from None


def _content(tar: tarfile.TarFile, entry: tarfile.TarInfo) -> bytes:
    file = tar.extractfile(entry) if entry.isreg() else None
    return file.read() if file else b""
