"""A large blob is sent to a real gateway as the chunks that it lacks."""

import hashlib
import io
import json
import random
import zipfile
from contextlib import closing

import pytest

from reproof.shared.access.callers import Right
from reproof.shared.archives import archive_of
from reproof.shared.blobs import BlobStore, parcels
from reproof.shared.blobs.chunks import compress, cut, digest_of
from reproof.shared.blobs.names import CHUNKS, name_of
from reproof.shared.errors import InputError
from tests.support.deployments import Reproof
from tests.support.metered_client import MeteredClient

pytestmark = pytest.mark.xdist_group("uploads")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    return Reproof({"REPROOF_HOME": str(tmp_path_factory.mktemp("server"))})


@pytest.fixture(scope="module")
def client(server, tmp_path_factory):
    """It has a `submit` token, which is the least that may upload."""
    with server.serving(tmp_path_factory.mktemp("user")) as admin:
        with closing(MeteredClient(admin)) as operator:
            token = operator.create_token("ann", Right.SUBMIT).token
        with closing(MeteredClient(admin.using(REPROOF_TOKEN=token))) as client:
            yield client


@pytest.fixture
def store(server):
    return BlobStore(server.home / "blobs")


def trees(seed):
    """Two archives of 12 MB that differ in one line."""
    data = random.Random(seed).randbytes(12_000_000)
    return [archive_of({"data": data, "run.py": b"print(%d)" % n}).read() for n in (1, 2)]


def test_a_second_tree_sends_about_what_changed(client, store):
    first, second = trees(1)
    client.put(first)
    client.sent = 0

    blob = client.put(io.BytesIO(second))

    assert 0 < client.sent < len(second) / 8
    assert blob == f"sha256:{hashlib.sha256(second).hexdigest()}"
    assert store.get(blob) == second


@pytest.mark.parametrize("damage", [b"not zstd", compress(b"other content"), None])
def test_a_chunk_that_is_damaged_or_reclaimed_meanwhile_is_sent_again(
    client, store, monkeypatch, damage
):
    first, second = trees(repr(damage))
    earlier, pack = client.put(first), parcels.pack
    chunk = store.backend.root / name_of(cut(io.BytesIO(first)).contents[0], CHUNKS)

    def pack_too_late(*arguments):
        chunk.write_bytes(damage) if damage else chunk.unlink()
        pack(*arguments)

    monkeypatch.setattr(parcels, "pack", pack_too_late)

    assert (store.get(client.put(second)), store.get(earlier)) == (second, first)


def zipped(members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, compress(content))
    return file


def recipe(**fields):
    return json.dumps({"size": 5, "layout": [], "contents": [], **fields}).encode()


@pytest.mark.parametrize(
    ("parcel", "cause"),
    [
        (io.BytesIO(b"not a zip"), "not a zip file"),
        (zipped({}), "has no `recipe`"),
        (zipped({"recipe": recipe(layout=["../../log.db"])}), "layout"),
        (zipped({"recipe": recipe()}), "make 0 bytes and not 5"),
        (zipped({"recipe": recipe()}, zipfile.ZIP_DEFLATED), "compresses or encrypts"),
        (zipped({"recipe": recipe(layout=["0" * 64]), "0" * 64: b"a lie"}), "missing or damaged"),
    ],
)
def test_a_bad_parcel_is_refused_with_its_cause_and_stores_nothing(client, store, parcel, cause):
    before = set(store.backend.files())
    with pytest.raises(InputError, match=cause):
        client._upload("blobs/parcel", parcel)
    assert set(store.backend.files()) == before


def test_a_small_parcel_cannot_grow_beyond_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(parcels, "_MAX_CHUNK_BYTES", 10_000)
    zeros = digest_of(bytes(1024))
    parcel = zipped({"recipe": recipe(size=0, layout=[zeros] * 100), zeros: bytes(1024)})

    with pytest.raises(InputError, match="larger than the limit"):
        parcels.unpack(parcel, BlobStore(tmp_path).chunked, io.BytesIO())
