"""Moves waiting tasks from the log to the queues, and recovers lost ones.

It keeps no state of its own, so any number may run at once, and any may die.
"""

import logging
import threading
from collections.abc import Collection
from contextlib import AbstractContextManager
from typing import Protocol

from sqlalchemy import Select, case, func, or_, select

from reproof.shared.background import in_background
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.leases import TaskId, expire
from reproof.shared.jobs.tables import OPEN, TaskState, jobs, tasks
from reproof.shared.log.store import Log
from reproof.shared.settings import Settings

logger = logging.getLogger(__name__)

_TICK_SECONDS = 0.1
_RETRY_SECONDS = 1.0


class Queues(Protocol):
    """One queue a lane. Raises `ReproofError` while it cannot be reached."""

    def send(self, lane: str, task_id: TaskId) -> None: ...

    def waiting(self, lane: str) -> Collection[TaskId]:
        """The tasks that were sent and that no worker has taken yet."""

    def close(self) -> None: ...


class Dispatcher:
    def __init__(
        self, log: Log, queues: Queues, settings: Settings, only_job: str | None = None
    ) -> None:
        self._log = log
        self._queues = queues
        self._settings = settings
        self._only_job = only_job

    def tick(self) -> None:
        database = self._log.database
        with database.reading() as connection:
            now = database.now(connection)
            due = connection.execute(self._due(now)).all()
        for job_id, task, state, *_ in due:
            if state == TaskState.RUNNING:
                expire(self._log, TaskId(job_id, task))

        pending = [row for row in due if row.state == TaskState.PENDING]
        # A task that was sent may only be waiting behind others. To send it again each time would
        # grow the queue without bound while the workers are away.
        lanes_to_check = {row.lane for row in pending if row.due_at is not None}
        queued = {task_id for lane in lanes_to_check for task_id in self._queues.waiting(lane)}
        for job_id, task, _, lane, _, attempt in pending:
            task_id = TaskId(job_id, task)
            if task_id not in queued:
                self._queues.send(lane, task_id)
            # By now it may have been claimed and deferred, and have a time of its own.
            unclaimed = tasks.update().where(task_id.row, tasks.c.attempt == attempt)
            with database.writing() as connection:
                connection.execute(unclaimed.values(due_at=now + self._settings.lease_seconds))

    def running(self) -> AbstractContextManager[None]:
        return in_background("dispatcher", self._run)

    def _run(self, stop: threading.Event) -> None:
        trouble = False
        while not stop.is_set():
            try:
                self.tick()
            except Exception as error:
                if not trouble:
                    unexpected = not isinstance(error, ReproofError)
                    logger.warning("jobs are kept, but must wait: %s", error, exc_info=unexpected)
                trouble = True
            else:
                if trouble:
                    logger.warning("jobs are moving again")
                trouble = False
            stop.wait(_RETRY_SECONDS if trouble else _TICK_SECONDS)

    def _due(self, now: float) -> Select[str, str, str, str, float | None, int]:
        """Of each job only its first few open tasks, so that a small job passes a large one."""
        rank = func.row_number().over(partition_by=tasks.c.job_id, order_by=tasks.c.position)
        open_tasks = select(tasks, rank.label("rank")).where(tasks.c.state.in_(OPEN))
        if self._only_job is not None:
            open_tasks = open_tasks.where(tasks.c.job_id == self._only_job)
        ranked = open_tasks.subquery()
        window = func.coalesce(jobs.c.tasks_at_once, self._settings.tasks_per_job)
        at_once = case((ranked.c.waits, 1), else_=window)
        return (
            select(ranked.c.job_id, ranked.c.task, ranked.c.state, jobs.c.lane, ranked.c.due_at)
            .add_columns(ranked.c.attempt)
            .join(jobs, jobs.c.job_id == ranked.c.job_id)
            .where(or_(ranked.c.rank <= at_once, ranked.c.state == TaskState.RUNNING))
            .where(or_(ranked.c.due_at.is_(None), ranked.c.due_at <= now))
            .order_by(ranked.c.rank, ranked.c.position)
        )
