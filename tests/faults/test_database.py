"""PostgreSQL's faults that the runner meets only by chance."""

import threading
from contextlib import closing

import pytest

from reproof.shared.jobs.board import Board
from reproof.shared.jobs.leases import TaskId, claim
from reproof.shared.log import database
from reproof.shared.log.migrations import migrate
from reproof.shared.settings import Settings
from tests.support.boards import ChoreDone, ChoreRequest
from tests.support.servers import running_postgres

pytestmark = pytest.mark.xdist_group("restarted-postgres")


@pytest.fixture(scope="module")
def server():
    with running_postgres() as server:
        yield server


@pytest.fixture
def board(server, chores, tmp_path, monkeypatch):
    monkeypatch.setattr(database, "_LEAST_IDLE_SECONDS", 2)
    settings = Settings(home=tmp_path, database_url=server.new_database(), lease_seconds=1)
    with closing(database.Database.from_settings(settings)) as empty:
        migrate(empty)
    board = Board(settings, [chores.lane])
    with closing(board.log.database):
        yield board


@pytest.mark.timeout(60)
def test_a_process_that_freezes_while_it_holds_the_logs_lock_loses_it(board):
    job_id, others = board.submit(ChoreRequest()), []

    def freeze_until_another_has_written():
        with board.log.transaction() as frozen:
            frozen.append(job_id, ChoreDone(text="late"))
            others.append(board.submit(ChoreRequest()))

    with pytest.raises(database.DatabaseError):
        freeze_until_another_has_written()
    assert board.status(others[0]) == "queued"
    assert board.report(job_id).done == ()


def test_an_attempt_waits_out_a_restart(board, server):
    job_id = board.submit(ChoreRequest())
    lease = claim(board.log, TaskId(job_id, "only"), 120, "worker", "1")
    server.stop()
    restart = threading.Timer(0.3, server.start)
    restart.start()
    try:
        lease.complete([ChoreDone(text="kept")])
    finally:
        restart.join()
    assert board.report(job_id).done == ("kept",)
