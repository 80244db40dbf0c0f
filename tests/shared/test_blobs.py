import io

import pytest

from reproof.shared.blobs import Blob, Blobs, DamagedBlobError
from reproof.shared.errors import InputError
from reproof.shared.settings import Settings


def test_equal_content_is_stored_once(tmp_path):
    blobs = Blobs(tmp_path)
    assert blobs.put(b"same") == blobs.put(io.BytesIO(b"same"))
    assert [path.read_bytes() for path in tmp_path.glob("*/*")] == [b"same"]


def test_a_damaged_blob_is_never_handed_out_and_storing_it_again_mends_it(tmp_path):
    blobs = Blobs(tmp_path)
    blob = blobs.put(b"content")
    blobs.path(blob).write_bytes(b"Content")
    with pytest.raises(DamagedBlobError):
        blobs.get(blob)

    blobs.put(b"content")
    assert blobs.get(blob) == b"content"


def test_an_address_cannot_be_a_path():
    with pytest.raises(InputError, match="not a blob address"):
        Blob("sha256:../../log.db")


def test_the_store_can_be_moved_by_a_path_or_a_file_url(tmp_path):
    folder = tmp_path / "my blobs"
    for url in (str(folder), folder.as_uri()):
        assert Blobs.from_settings(Settings(blob_url=url)).root == folder
