from concurrent.futures import ThreadPoolExecutor

import pytest

from reproof.shared.jobs.events import TaskQueued
from reproof.shared.jobs.leases import StaleAttemptError, TaskId, claim, expire
from tests.support.boards import ChoreDone, ChoreRequest


@pytest.fixture
def task_id(board):
    return TaskId(board.submit(ChoreRequest()), "only")


def take(board, task_id, seconds=60):
    return claim(board.log, task_id, seconds, "worker", "1")


def test_of_racing_claims_one_wins(board, task_id):
    with ThreadPoolExecutor(6) as threads:
        leases = list(threads.map(lambda _: take(board, task_id), range(6)))
    assert [lease.attempt for lease in leases if lease] == [1]


def test_a_live_lease_does_not_expire(board, task_id):
    lease = take(board, task_id)
    expire(board.log, task_id)
    assert not lease.is_lost()


def test_an_attempt_that_was_taken_over_can_write_nothing(board, task_id):
    frozen = take(board, task_id, seconds=0)
    expire(board.log, task_id)
    successor = take(board, task_id)

    assert not frozen.renew()
    with pytest.raises(StaleAttemptError):
        frozen.append(ChoreDone(text="late"))
    with pytest.raises(StaleAttemptError):
        frozen.complete([ChoreDone(text="late")])
    successor.complete([ChoreDone(text="once")])
    assert board.report(task_id.job_id).done == ("once",)


def test_an_attempt_from_before_a_cancellation_stays_stale_after_a_resume(board, task_id):
    lease = take(board, task_id)
    board.cancel(task_id.job_id)
    board.resume(task_id.job_id)
    take(board, task_id)

    with pytest.raises(StaleAttemptError):
        lease.complete([])


def test_the_third_expiry_fails_the_task_and_a_resume_starts_the_count_again(board, task_id):
    statuses = []
    for _ in range(3):
        take(board, task_id, seconds=0)
        expire(board.log, task_id)
        statuses.append(board.status(task_id.job_id))
    assert statuses == ["running", "running", "failed"]
    assert "3 times" in board.report(task_id.job_id).failures[0].reason

    board.resume(task_id.job_id)
    assert take(board, task_id, seconds=0).attempt == 4
    expire(board.log, task_id)
    report = board.report(task_id.job_id)
    assert (report.status, report.failures) == ("running", ())


def test_a_job_lasts_until_the_tasks_that_its_tasks_queued_have_ended(board, task_id):
    take(board, task_id).complete([TaskQueued(task="next")])
    assert board.status(task_id.job_id) == "running"

    take(board, TaskId(task_id.job_id, "next")).complete([])
    assert board.status(task_id.job_id) == "completed"
