import pytest

from reproof.shared.jobs.board import Board
from reproof.shared.jobs.leases import TaskId
from reproof.shared.jobs.worker import Worker
from reproof.shared.settings import Settings
from tests.support.boards import ChoreRequest, Chores


@pytest.fixture(scope="module")
def in_task(tmp_path_factory, warm_cache):
    """Calls a function with a real task and the host image, and gives what it returns."""
    settings = Settings(home=tmp_path_factory.mktemp("home"), sandbox="bubblewrap")
    settings.cache.symlink_to(warm_cache)
    chores = Chores()
    board = Board(settings, [chores.lane])
    worker = Worker(board, settings)

    def in_task(function):
        results = []
        chores.handler = lambda task: results.append(function(task, task.sandboxes.image())) or []
        job_id = board.submit(ChoreRequest())
        worker.work(TaskId(job_id, "only"))
        assert results, board.report(job_id).failures
        return results[0]

    in_task.blobs = board.blobs
    yield in_task
    board.log.database.close()
