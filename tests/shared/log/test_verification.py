import pytest

from reproof.shared.audit.leaks import erase
from reproof.shared.log.events import BlobErased
from reproof.shared.log.verification import verify, verify_job
from tests.support.boards import ChoreDone, sql


@pytest.fixture
def blob(board):
    """Five events in two jobs. The third refers to this blob."""
    blob = board.blobs.put(b"evidence")
    for number, job_id in enumerate("ababa", 1):
        with board.log.transaction() as transaction:
            attachment = blob if number == 3 else None
            transaction.append(job_id, ChoreDone(text=f"text {number}", attachment=attachment))
    return blob


def problems(board):
    result = verify(board.log.database, board.blobs)
    assert result.ok == (not result.problems)
    return result.problems


def test_an_untouched_log_verifies(board, blob):
    result = verify(board.log.database, board.blobs)
    assert (result.ok, result.events, result.jobs, result.blobs) == (True, 5, 2, 1)


def test_any_one_changed_byte_of_a_body_is_named_and_nothing_else_is(board, blob):
    [(body,)] = sql(board, "SELECT body FROM events WHERE position = 3")
    for index in range(0, len(body), 7):
        changed = body[:index] + chr(ord(body[index]) ^ 1) + body[index + 1 :]
        sql(board, "UPDATE events SET body = :body WHERE position = 3", body=changed)

        assert [(p.position, p.job_id, p.version) for p in problems(board)] == [(3, "a", 2)]


@pytest.mark.parametrize(
    "change", ["job_id = 'c'", "version = 9", "type = 'X'", "stream_hash = 'x'", "log_hash = 'x'"]
)
def test_a_changed_column_is_named(board, blob, change):
    sql(board, f"UPDATE events SET {change} WHERE position = 3")
    assert problems(board)[0].position == 3


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("body", ["CAST(x'ff00fe' AS TEXT)", "x'7b7d'"])
def test_a_body_that_is_not_text_is_named(board, blob, body):
    sql(board, f"UPDATE events SET body = {body} WHERE position = 2")
    assert [problem.position for problem in problems(board)] == [2]


def test_a_removed_event_is_noticed(board, blob):
    sql(board, "DELETE FROM events WHERE position = 2")
    assert "follows event 1" in str(problems(board)[0])


def test_a_removed_last_event_is_noticed_through_the_head(board, blob):
    sql(board, "DELETE FROM events WHERE position = 5")
    assert "ends at 4" in str(problems(board)[0])

    sql(board, "DELETE FROM head")
    assert "the head is missing" in str(problems(board)[0])


def test_a_changed_or_missing_blob_is_named_with_its_event(board, blob):
    board.blobs.path(blob).write_bytes(b"Evidence")
    assert [(p.position, p.blob) for p in problems(board)] == [(3, blob)]

    board.blobs.path(blob).unlink()
    assert "is missing" in problems(board)[0].message


def test_one_jobs_check_tells_a_missing_blob_from_an_erased_one(board, blob):
    board.blobs.delete(blob)
    assert [p.blob for p in verify_job(board.log.database, "a", board.blobs).problems] == [blob]

    erase(board.log, board.blobs, blob, "")
    result = verify_job(board.log.database, "a", board.blobs)
    assert (result.ok, result.erased) == (True, (blob,))
    [(_, erasure)] = board.log.read("a", [BlobErased])
    assert erasure.reason == f"(Before this erasure: blob {blob} is missing.)"


def test_an_erasure_holds_for_the_jobs_that_record_it_and_no_other(board, blob):
    erase(board.log, board.blobs, blob, "")
    for job_id, blamed in (("a", []), ("b", ["b"])):
        with board.log.transaction() as transaction:
            transaction.append(job_id, ChoreDone(text="later", attachment=blob))
        assert [problem.job_id for problem in problems(board)] == blamed
