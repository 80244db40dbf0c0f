"""Content-addressed storage for everything too large, binary or private to sit in an event."""

from reproof.shared.blobs.address import Blob, blobs_in
from reproof.shared.blobs.medium import BlobStoreError
from reproof.shared.blobs.store import MAX_BLOB_BYTES, Blobs, DamagedBlobError, Uploader

__all__ = [
    "MAX_BLOB_BYTES",
    "Blob",
    "BlobStoreError",
    "Blobs",
    "DamagedBlobError",
    "Uploader",
    "blobs_in",
]
