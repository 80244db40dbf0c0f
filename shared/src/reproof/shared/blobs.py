"""Content-addressed storage for everything too large, binary or private to sit in an event."""

import copy
import hashlib
import io
import os
import re
import tempfile
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Protocol, Self
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from reproof.shared.errors import InputError, NotFoundError, ReproofError
from reproof.shared.settings import Settings

MAX_BLOB_BYTES = 2 << 30
_PATTERN = r"^sha256:[0-9a-f]{64}$"


class Blob(str):
    """A blob's address. A type of its own, so that the log can list what an event refers to."""

    __slots__ = ()

    def __new__(cls, address: str) -> Self:
        if not re.fullmatch(_PATTERN, address):
            raise InputError(f"{address[:80]!r} is not a blob address (sha256: and 64 hex digits)")
        return super().__new__(cls, address)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: type, __: GetCoreSchemaHandler) -> CoreSchema:
        text = core_schema.str_schema(pattern=_PATTERN)
        return core_schema.no_info_after_validator_function(cls, text)


def blobs_in(value: object) -> Iterator[Blob]:
    """Every address held anywhere inside a model."""
    if isinstance(value, Blob):
        yield value
    elif isinstance(value, BaseModel):
        yield from blobs_in(value.__dict__)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from blobs_in(item)


class DamagedBlobError(ReproofError):
    """The content no longer matches the address."""


class Uploader(Protocol):
    """Where a job's inputs go: the store itself, or a gateway in front of it."""

    def put(self, content: bytes | IO[bytes]) -> Blob: ...


class Blobs:
    """A folder of blobs. `put` is durable before it returns, since an event will point at it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._erased: Collection[str] = ()

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        if settings.blob_url is None:
            return cls(settings.home / "blobs")
        url = urlsplit(settings.blob_url)
        if url.scheme not in ("", "file"):
            raise InputError(f"REPROOF_BLOB_URL must be a folder or a file: URL, not {url.scheme}:")
        return cls(Path(unquote(url.path) if url.scheme else settings.blob_url).absolute())

    def put(self, content: bytes | IO[bytes]) -> Blob:
        source = io.BytesIO(content) if isinstance(content, bytes) else content
        if source.seek(0, os.SEEK_END) > MAX_BLOB_BYTES:
            raise InputError(f"an input is larger than the limit of {MAX_BLOB_BYTES >> 30} GiB")
        blob = _address(source)
        try:
            self.open(blob).close()
        except (NotFoundError, DamagedBlobError):
            self._write(self.path(blob), source)
        return blob

    def open(self, blob: Blob) -> IO[bytes]:
        """The content, checked against its address so that no verdict rests on an altered file."""
        if blob in self._erased:
            raise NotFoundError(f"blob {blob} was erased")
        try:
            file = self.path(blob).open("rb")
        except FileNotFoundError:
            raise NotFoundError(f"blob {blob} is missing") from None
        if _address(file) != blob:
            file.close()
            raise DamagedBlobError(f"blob {blob} does not match its hash")
        return file

    def get(self, blob: Blob, max_bytes: int = MAX_BLOB_BYTES) -> bytes:
        with self.open(blob) as file:
            if file.seek(0, os.SEEK_END) > max_bytes:
                raise InputError(f"blob {blob} is larger than the limit of {max_bytes:,} bytes")
            file.seek(0)
            return file.read()

    def text(self, blob: Blob) -> str:
        return "[erased]" if blob in self._erased else self.get(blob).decode(errors="replace")

    def hiding(self, erased: Collection[str]) -> Self:
        """The store as a job sees it that has recorded these erasures."""
        view = copy.copy(self)
        view._erased = {*self._erased, *erased}
        return view

    def delete(self, blob: Blob) -> None:
        if blob in self:
            self.path(blob).unlink()
            _sync(self.path(blob).parent)

    def __contains__(self, blob: Blob) -> bool:
        return self.path(blob).is_file()

    def __iter__(self) -> Iterator[Blob]:
        return (Blob(f"sha256:{path.name}") for path in self.root.glob(f"??/{'[0-9a-f]' * 64}"))

    def path(self, blob: Blob) -> Path:
        digest = blob.removeprefix("sha256:")
        return self.root / digest[:2] / digest

    def _write(self, path: Path, source: IO[bytes]) -> None:
        new_folder = not path.parent.is_dir()
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".")
        try:
            with os.fdopen(descriptor, "wb") as file:
                while chunk := source.read(1 << 20):
                    file.write(chunk)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        _sync(path.parent)
        if new_folder:
            _sync(self.root)


def _address(file: IO[bytes]) -> Blob:
    """Hash the whole file, and leave it rewound."""
    digest = hashlib.sha256()
    file.seek(0)
    while chunk := file.read(1 << 18):
        digest.update(chunk)
    file.seek(0)
    return Blob(f"sha256:{digest.hexdigest()}")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
