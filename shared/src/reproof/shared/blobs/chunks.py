"""Stores a large blob as chunks that it shares with other blobs, and a recipe that lists them.

Chunks end where their content says (FastCDC), so an edit changes only the chunks around it.
"""

import hashlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import IO, Annotated, TypeVar

from pydantic import Field, ValidationError
from pyfastcdc import FastCDC

from reproof.shared.blobs.address import Blob
from reproof.shared.blobs.backend import BlobBackend, BlobStoreError, DamagedBlobError
from reproof.shared.blobs.names import CHUNKS, RECIPES, blob_of, is_chunk, name_of
from reproof.shared.blobs.sweeps import sweeping, wait_for_sweeps
from reproof.shared.blobs.tar_streams import as_file, combine, separate
from reproof.shared.values import FrozenModel

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
Digest = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]

# Changing this size would lose no data, but new blobs would share nothing with older ones.
_AVERAGE_BYTES = 256 << 10
MAX_UNPACKED_BYTES = 16 << 20
_THREADS = 8
_SWEEP_SECONDS = 0.5


class Recipe(FrozenModel):
    """A blob's size, and the chunks of the two streams that `tar_streams.py` makes of it."""

    size: int
    layout: tuple[Digest, ...]
    contents: tuple[Digest, ...]

    @property
    def chunks(self) -> set[str]:
        return {*self.layout, *self.contents}

    @property
    def chunk_files(self) -> set[str]:
        return {name_of(digest, CHUNKS) for digest in self.chunks}


def digest_of(chunk: bytes) -> str:
    return hashlib.sha256(chunk).hexdigest()


def cut(source: IO[bytes], take: Callable[[bytes], str] = digest_of) -> Recipe:
    """Cut a blob into chunks. Several threads pass them to `take`, which returns their hashes."""

    def digests(stream: IO[bytes]) -> tuple[str, ...]:
        chunks = (bytes(chunk.data) for chunk in FastCDC(_AVERAGE_BYTES).cut_stream(stream))
        return tuple(_in_threads(take, chunks))

    with tempfile.SpooledTemporaryFile(1 << 20) as layout:
        contents = digests(as_file(separate(source, layout)))
        layout.seek(0)
        return Recipe(size=source.seek(0, os.SEEK_END), layout=digests(layout), contents=contents)


def join(recipe: Recipe, chunk: Callable[[str], bytes]) -> Iterator[bytes]:
    """Undo `cut`, piece by piece. Several threads ask `chunk` for the content of a hash."""
    streams = (_in_threads(chunk, digests) for digests in (recipe.layout, recipe.contents))
    return combine(*map(as_file, streams))


def compress(content: bytes) -> bytes:
    return zstd.compress(content, 1)


def decompress(packed: bytes) -> bytes:
    """Return the content, or nothing if it is not sound Zstandard."""
    try:
        return zstd.ZstdDecompressor().decompress(packed, MAX_UNPACKED_BYTES)
    except zstd.ZstdError:
        return b""


class ChunkedBlobs:
    """The large blobs of one storage. An absent one raises `FileNotFoundError`."""

    def __init__(self, backend: BlobBackend) -> None:
        self._backend = backend
        self._seen: dict[str, float] = {}
        self._used: set[str] = set()

    def write(self, blob: Blob, source: IO[bytes]) -> None:
        while True:
            recipe = cut(source, self._write_chunk)
            self._write(name_of(blob, RECIPES), recipe.model_dump_json().encode())
            # Until the recipe existed, a sweep could take these chunks for unused ones.
            wait_for_sweeps(self._backend)
            with suppress(FileNotFoundError):
                list(_in_threads(self._backend.size, recipe.chunk_files))
                return

    def recipe(self, blob: Blob) -> Recipe:
        try:
            return Recipe.model_validate_json(self._read(name_of(blob, RECIPES)), extra="ignore")
        except ValidationError:
            raise DamagedBlobError(f"the recipe of blob {blob} is damaged") from None

    def read(self, blob: Blob) -> Iterator[bytes]:
        """Yield the blob piece by piece. The caller must check the whole against its hash."""

        def chunk(digest: str) -> bytes:
            try:
                return self.chunk(digest)
            except FileNotFoundError:
                raise DamagedBlobError(f"blob {blob} lacks its chunk {digest}") from None

        return join(self.recipe(blob), chunk)

    def chunk(self, digest: str) -> bytes:
        """Return a chunk's content, which has not been checked against its hash."""
        return self._read(name_of(digest, CHUNKS))

    def missing(self, digests: Iterable[str]) -> list[str]:
        """Return the hashes of those chunks that are not stored."""

        def if_missing(digest: str) -> str | None:
            with suppress(FileNotFoundError):
                self._backend.size(name_of(digest, CHUNKS))
                return None
            return digest

        return list(filter(None, _in_threads(if_missing, digests)))

    def delete(self, blob: Blob) -> None:
        """Delete the blob's own chunks and then its recipe, so that a failure can be repeated."""
        try:
            files = self.recipe(blob).chunk_files
        except DamagedBlobError:  # any chunk that no other recipe lists may be one of its own
            files = {file.name for file in self._backend.files(CHUNKS) if is_chunk(file.name)}
        shared = files - self.delete_unused(files, ignoring=[blob])
        self._backend.delete(name_of(blob, RECIPES))
        if shared:  # the blob that shared them may have been deleted at the same time
            self.delete_unused(shared)

    def unused(self, files: Iterable[str], ignoring: Iterable[Blob] = ()) -> set[str]:
        """Return the chunk files that no recipe lists, apart from those of the ignored blobs."""
        self._seen, self._used = {}, set()
        self._read_new_recipes(set(ignoring))
        return set(files) - self._used

    def delete_unused(self, files: Iterable[str], ignoring: Iterable[Blob] = ()) -> set[str]:
        """Delete those chunk files that `unused` would return, and return their names."""
        left, deleted = self.unused(files, ignored := set(ignoring)), set[str]()
        while left:
            with sweeping(self._backend) as sweep:
                self._read_new_recipes(ignored)
                left -= self._used
                pause_at = time.monotonic() + _SWEEP_SECONDS
                while left and time.monotonic() < pause_at:
                    if not sweep.delete(name := left.pop()):
                        raise BlobStoreError("the blob store is too slow to delete chunks safely")
                    deleted.add(name)
        return deleted

    def _read_new_recipes(self, ignored: set[Blob]) -> None:
        for name, _, used_at in self._backend.files(RECIPES):
            if (blob := blob_of(name)) and blob not in ignored and self._seen.get(name) != used_at:
                self._seen[name] = used_at
                with suppress(FileNotFoundError, DamagedBlobError):  # nothing can be read from it
                    self._used |= self.recipe(blob).chunk_files

    def _write_chunk(self, content: bytes) -> str:
        digest = digest_of(content)
        with suppress(FileNotFoundError):
            if self.chunk(digest) == content:
                return digest
        self._write(name_of(digest, CHUNKS), content)
        return digest

    def _write(self, name: str, content: bytes) -> None:
        self._backend.write(name, io.BytesIO(compress(content)))

    def _read(self, name: str) -> bytes:
        with self._backend.read(name) as file:
            return decompress(file.read())


def _in_threads(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield the results in order. Only a few items are in memory at once, unlike with `map`."""
    remaining = iter(items)
    with ThreadPoolExecutor(_THREADS) as pool:
        while batch := list(islice(remaining, 2 * _THREADS)):
            yield from pool.map(work, batch)
