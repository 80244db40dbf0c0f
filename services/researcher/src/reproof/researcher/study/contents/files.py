"""A study's files by path, read from its archive without unpacking it."""

import hashlib
import posixpath
import re
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from typing import IO, Any

from reproof.shared.blobs import Blob, BlobStore
from reproof.shared.errors import InputError
from reproof.shared.text import decode

MAX_TEXT_BYTES = 32 << 20
_MAX_YAML_BYTES = 1 << 20


class StudyFiles:
    """The regular files of an archive, and some more that are stored one by one."""

    def __init__(
        self, blobs: BlobStore, loose: Mapping[str, Blob], archive: tarfile.TarFile | None = None
    ) -> None:
        self.loose = loose
        self._blobs = blobs
        self._archive = archive
        self._members = {
            posixpath.normpath(member.name): member for member in archive or () if member.isreg()
        }
        self.paths = sorted(p for p in {*self._members, *loose} if p.isprintable())
        self._known = set(self.paths)
        self.folders = {"."} | {
            path[: slash.start()] for path in self.paths for slash in re.finditer("/", path)
        }
        self._texts: dict[str, str] = {}
        self._digests: dict[str, str] = {}

    def __contains__(self, path: object) -> bool:
        return path in self._known

    def size(self, path: str) -> int:
        if path in self.loose:
            return self._blobs.size(self.loose[path])
        return self._members[path].size

    def open(self, path: str) -> IO[bytes]:
        if path in self.loose:
            return self._blobs.open(self.loose[path])
        file = self._archive.extractfile(self._members[path]) if self._archive else None
        assert file is not None
        return file

    def read(self, path: str) -> bytes:
        with self.open(path) as file:
            return file.read()

    def digest(self, path: str) -> str:
        """Return the file's SHA-256, in hexadecimal."""
        if path not in self._digests:
            digest = hashlib.sha256()
            with self.open(path) as file:
                while chunk := file.read(1 << 20):
                    digest.update(chunk)
            self._digests[path] = digest.hexdigest()
        return self._digests[path]

    def is_lfs_pointer(self, path: str) -> bool:
        return self.size(path) < 1024 and self.read(path).startswith(b"version https://git-lfs")

    def text(self, path: str) -> str:
        """Return the text with plain line ends. A missing, huge or binary file has none."""
        if path not in self._texts:
            self._texts[path] = ""
            if path in self and self.size(path) <= MAX_TEXT_BYTES:
                with suppress(InputError):
                    self._texts[path] = re.sub(r"\r\n?", "\n", decode(self.read(path), path))
        return self._texts[path]

    def yaml(self, path: str) -> dict[str, Any]:
        """Return a YAML file's top mapping, with every scalar as text, so that 3.10 is not 3.1."""
        import yaml  # only planning needs it

        if self.size(path) > _MAX_YAML_BYTES:
            raise InputError(f"{path} is larger than the limit of {_MAX_YAML_BYTES >> 20} MiB")
        try:
            document = yaml.load(self.text(path), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            reason = " ".join(str(error).split())[:200]
            raise InputError(f"{path} is not valid YAML: {reason}") from None
        return document if isinstance(document, dict) else {}

    def named(self, pattern: str) -> list[str]:
        """Return the files whose name fits the expression, in any letter case, outermost first."""
        fits = re.compile(pattern, re.I).fullmatch
        found = (path for path in self.paths if fits(posixpath.basename(path)))
        return sorted(found, key=lambda path: path.count("/"))


@contextmanager
def open_study(blobs: BlobStore, archive: Blob, loose: Mapping[str, Blob]) -> Iterator[StudyFiles]:
    with ExitStack() as stack:
        file = stack.enter_context(blobs.open(archive))
        try:
            files = StudyFiles(blobs, loose, stack.enter_context(tarfile.open(fileobj=file)))
        except (tarfile.TarError, EOFError):
            raise InputError("the study is not a readable tar archive") from None
        yield files


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder, path))


def fits_pattern(path: str, pattern: str) -> bool:
    """Whether the pattern names the file or a folder above it. Its `*` also crosses folders."""
    pattern = posixpath.normpath(pattern.replace("\\", "/"))
    return path == pattern or fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*")


def items_of(value: object) -> list[Any]:
    """Return the items of a list from a YAML or TOML file, which may hold anything instead."""
    return value if isinstance(value, list) else []


def table_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
