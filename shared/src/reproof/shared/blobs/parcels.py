"""Sends a large blob to a store that has some of its chunks, in a zip file of only the others.

A parcel may name any chunk in the store. That reveals nothing, because no event or route shows a
chunk's hash, so only someone who has its content can name it.
"""

import threading
import zipfile
from collections.abc import Collection
from typing import IO

from pydantic import ValidationError

from reproof.shared.blobs.chunks import (
    MAX_UNPACKED_BYTES,
    ChunkedBlobs,
    Recipe,
    compress,
    cut,
    decompress,
    digest_of,
    join,
)
from reproof.shared.blobs.store import MAX_BLOB_BYTES
from reproof.shared.errors import ConflictError, InputError
from reproof.shared.values import explain

_RECIPE = "recipe"
_MAX_CHUNK_BYTES = MAX_BLOB_BYTES * 17 // 16
"""All chunks together. The layout adds 16 bytes to each header of 512."""


def pack(source: IO[bytes], wanted: Collection[str], parcel: IO[bytes]) -> None:
    """Write the source's recipe, and those of its chunks whose hashes are wanted."""
    left, lock = set(wanted), threading.Lock()
    with zipfile.ZipFile(parcel, "w") as archive:

        def add(chunk: bytes) -> str:
            if (digest := digest_of(chunk)) in left:
                packed = compress(chunk)
                with lock:
                    if digest in left:  # a chunk can occur several times
                        left.remove(digest)
                        archive.writestr(digest, packed)
            return digest

        archive.writestr(_RECIPE, compress(cut(source, add).model_dump_json().encode()))


def unpack(parcel: IO[bytes], stored: ChunkedBlobs, target: IO[bytes]) -> None:
    """Write the whole blob. Raise `ConflictError` if a chunk is neither sent nor stored."""
    try:
        with zipfile.ZipFile(parcel) as archive:
            _unpack(archive, stored, target)
    except (zipfile.BadZipFile, NotImplementedError, EOFError, ValueError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"the parcel cannot be read: {cause}") from None


def _unpack(archive: zipfile.ZipFile, stored: ChunkedBlobs, target: IO[bytes]) -> None:
    sent, lock, room = set(archive.namelist()), threading.Lock(), _MAX_CHUNK_BYTES

    def member(name: str) -> bytes:
        entry = archive.getinfo(name)
        if entry.compress_type != zipfile.ZIP_STORED or entry.flag_bits & 1:
            raise ValueError(f"the zip file compresses or encrypts {name}")
        with lock, archive.open(entry) as file:
            packed = file.read(MAX_UNPACKED_BYTES)
        return decompress(packed)

    def chunk(digest: str) -> bytes:
        nonlocal room
        try:
            content = member(digest) if digest in sent else stored.chunk(digest)
        except FileNotFoundError:
            content = b""
        if not content or digest_of(content) != digest:
            raise ConflictError(f"chunk {digest} is missing or damaged; send the whole blob")
        with lock:
            room -= len(content)
        if room < 0:
            raise InputError(f"an input is larger than the limit of {MAX_BLOB_BYTES >> 30} GiB")
        return content

    if _RECIPE not in sent:
        raise ValueError(f"it has no `{_RECIPE}`")
    recipe = Recipe.model_validate_json(member(_RECIPE))
    target.writelines(join(recipe, chunk))
    if target.tell() != recipe.size:
        raise ValueError(f"its chunks make {target.tell():,} bytes and not {recipe.size:,}")
