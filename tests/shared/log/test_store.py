"""The log's contract, on SQLite and on PostgreSQL."""

import hashlib
import multiprocessing
from typing import ClassVar

import pytest
from pydantic import JsonValue, create_model

from reproof.shared.errors import ReproofError
from reproof.shared.jobs.board import Board
from reproof.shared.log.events import Event
from reproof.shared.log.store import scan
from reproof.shared.log.verification import verify
from tests.support.boards import ChoreDone


class Noted(Event):
    value: JsonValue


def append(board, job_id, *events):
    with board.log.transaction() as transaction:
        transaction.append(job_id, *events)


def entries(board):
    with board.log.database.reading() as connection:
        return list(scan(connection))


def test_positions_run_across_jobs_and_versions_within_each(board):
    append(board, "a", Noted(value=1), Noted(value=2))
    append(board, "b", Noted(value=3))
    append(board, "a", Noted(value=4))

    places = [(entry.position, entry.job_id, entry.version) for entry in entries(board)]
    assert places == [(1, "a", 1), (2, "a", 2), (3, "b", 1), (4, "a", 3)]
    assert [event.value for _, event in board.log.read("a", [Noted])] == [1, 2, 4]


def test_an_outsider_can_compute_both_chains_from_the_documented_rule(board):
    for job_id in "aba":
        append(board, job_id, Noted(value=job_id))

    streams, log = dict.fromkeys("ab", "0" * 64), "0" * 64
    for entry in entries(board):
        stream = hashlib.sha256((streams[entry.job_id] + entry.body).encode()).hexdigest()
        log = hashlib.sha256((log + stream).encode()).hexdigest()
        streams[entry.job_id] = stream
        assert (entry.stream_hash, entry.log_hash) == (stream, log)


def test_a_failed_transaction_leaves_no_event_and_no_gap(board):
    def append_and_fail():
        with board.log.transaction() as transaction:
            transaction.append("a", Noted(value="lost"))
            raise KeyError

    with pytest.raises(KeyError):
        append_and_fail()
    append(board, "a", Noted(value="kept"))

    assert [entry.position for entry in entries(board)] == [1]


def test_values_that_databases_mangle_come_back_whole(board):
    values = ["nul\0", "lone \ud800", "é😀", 1e16, 2**70, 0.1 + 0.2, -0.0, {"b": 1, "a": [None]}]
    append(board, "a", *(Noted(value=value) for value in values))

    read = [event.value for _, event in board.log.read("a", [Noted])]
    assert read == values
    assert [type(value) for value in read] == [type(value) for value in values]
    assert verify(board.log.database, board.blobs).ok


def test_a_body_lists_the_blobs_of_its_event_and_no_lookalikes(board):
    blob = board.blobs.put(b"content")
    append(board, "a", ChoreDone(text="sha256:" + "0" * 64, attachment=blob))

    assert entries(board)[0].as_json()["blobs"] == [blob]


class Renamed(Event):
    schema_version: ClassVar[int] = 2
    amount: int

    @classmethod
    def upcast(cls, schema_version, data):
        return {"amount": data["value"]}


def test_an_older_event_is_upcast_on_reading_and_left_as_stored(board):
    append(board, "a", create_model("Renamed", __base__=Event, value=int)(value=7))
    stored = entries(board)

    assert [event for _, event in board.log.read("a", [Renamed])] == [Renamed(amount=7)]
    assert entries(board) == stored


def test_an_event_from_a_newer_release_is_refused_by_name(board):
    append(board, "a", Renamed(amount=7))

    with pytest.raises(ReproofError, match="event 1 is from a newer Reproof"):
        board.log.read("a", [create_model("Renamed", __base__=Event, value=int)])


def write_many(settings, writer):
    board = Board(settings, [])
    for number in range(60):
        append(board, f"job-{number % 3}", Noted(value=[writer, number]))


def test_racing_processes_leave_no_gap_and_a_follower_misses_nothing(settings, board):
    context = multiprocessing.get_context("fork")
    board.log.database.close()
    writers = [context.Process(target=write_many, args=(settings, n)) for n in range(4)]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        seen = [entry.position for entry in entries(board)]
        assert seen == list(range(1, len(seen) + 1))
        assert verify(board.log.database, board.blobs).ok

    assert [writer.exitcode for writer in writers] == [0] * 4
    assert verify(board.log.database, board.blobs).events == 240
