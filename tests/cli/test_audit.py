import sqlite3
from contextlib import closing

import pytest

from tests.support.studies import NORRIS


@pytest.fixture
def job_id(reproof):
    return reproof.json("reproduce", NORRIS)["job_id"]


def flip(path, text):
    """Change one byte of the file, where it holds the text."""
    content = bytearray(path.read_bytes())
    assert content.count(text) == 1
    content[content.index(text)] ^= 1
    path.write_bytes(content)


def test_one_changed_byte_in_the_database_file_is_named_and_never_rebuilt_over(reproof, job_id):
    [judged] = [event for event in reproof.events(job_id) if "verdict" in event["data"]]
    with closing(sqlite3.connect(reproof.home / "log.db")) as database:
        database.execute("VACUUM")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    flip(reproof.home / "log.db", b"7 of 7")

    place = f"event {judged['position']} (job {job_id}, version {judged['version']})"
    assert place in reproof.run("audit", "verify", status=1).stdout
    assert place in reproof.refuses("audit", "rebuild", status=1)


def test_one_changed_byte_in_a_blob_is_named(reproof, job_id):
    [blob] = [path for path in reproof.home.glob("blobs/*/*") if b"NIST/ITL" in path.read_bytes()]
    flip(blob, b"NIST/ITL")

    [problem] = reproof.json("audit", "verify", status=1)["problems"]
    assert (problem["job_id"], problem["blob"]) == (job_id, f"sha256:{blob.name}")


def test_a_log_that_is_not_there_does_not_verify(reproof):
    assert "there is no log" in reproof.refuses("audit", "verify", status=1)
