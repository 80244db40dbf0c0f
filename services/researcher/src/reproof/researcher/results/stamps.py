"""Removes from a file's bytes what says only when, and by which version, it was written."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from contextlib import suppress

_MAX_UNPACKED_BYTES = 256 << 20
_PDF_STAMP = re.compile(rb"/(?:CreationDate|ModDate) ?\(D:[^)]{0,30}\)|/ID ?\[[<>\w ]{0,80}\]")
# A format number and two versions of R. Format 3 then names the writer's text encoding.
_R_HEADER = re.compile(rb"(?:RDX\d\n)?X\n\x00{3}(?:\x02.{8}|\x03.{12}[ -~]*)", re.S)
_COMPRESSED: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


def without_stamps(content: bytes) -> bytes:
    """A compressed file is unpacked, since its header has a date and its packing may differ."""
    if content.startswith(b"%PDF-"):
        return _PDF_STAMP.sub(b"", content)
    if opener := next((o for start, o in _COMPRESSED.items() if content.startswith(start)), None):
        with suppress(OSError, EOFError, zlib.error, lzma.LZMAError):
            unpacked = opener(io.BytesIO(content)).read(_MAX_UNPACKED_BYTES + 1)
            content = unpacked if len(unpacked) <= _MAX_UNPACKED_BYTES else content
    return content[header.end() :] if (header := _R_HEADER.match(content)) else content
