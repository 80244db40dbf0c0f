"""A job's budget. The most that a model call can cost is reserved before the call is made."""

import time
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, case, func, select

from reproof.shared.blobs import Blob
from reproof.shared.jobs.events import JobStatus, ModelCallReserved
from reproof.shared.jobs.leases import JobStoppedError, Lease, StaleAttemptError
from reproof.shared.jobs.read_models.tables import TaskState, jobs, model_calls, tasks
from reproof.shared.model.prices import MICRO

_WAIT_SECONDS = 0.1


class BudgetExceededError(JobStoppedError):
    """Ends the job as `budget_exceeded`, unless the handler catches it and records a result."""

    def __init__(self, message: str) -> None:
        super().__init__(message, JobStatus.BUDGET_EXCEEDED)


class AlreadyAnsweredError(Exception):
    """An earlier attempt's reply to this call has just reached the log, so no call is needed."""


class Room(NamedTuple):
    """What is left of the budget."""

    now: int
    at_best: int
    """What would be left if the calls in flight turned out to cost nothing."""


def reserve(lease: Lease, reservation: ModelCallReserved) -> bool:
    """Reserve the cost, or return False if the budget could not cover it with no call in flight.

    While other calls block it, wait, since most cost less than they reserve. Waiting only reads,
    so it holds up no writer. Raise `AlreadyAnsweredError` rather than pay for a reply twice.
    """
    job_id, cost = lease.id.job_id, reservation.micro_usd
    while True:
        with lease.transaction() as transaction:
            if reply_to(transaction.connection, lease, reservation.phase, reservation.ordinal):
                raise AlreadyAnsweredError
            if cost <= _room(transaction.connection, job_id).now:
                transaction.append(job_id, reservation)
                return True
        while (found := room(lease)).now < cost:
            if found.at_best < cost:
                return False
            _pause(lease)


def reply_to(connection: Connection, lease: Lease, phase: str, ordinal: int) -> Blob | None:
    """Find the recorded reply to one of the task's calls."""
    job_id, task = lease.id
    calls = select(model_calls.c.reply).where(model_calls.c.reply.is_not(None))
    query = calls.filter_by(job_id=job_id, task=task, phase=phase, ordinal=ordinal)
    # A stalled attempt may settle late. Prefer the newest attempt's reply, which was used.
    address = connection.scalar(query.order_by(model_calls.c.attempt.desc()).limit(1))
    return Blob(address) if address else None


def left_when_idle(lease: Lease) -> int:
    """Wait until no call is in flight, and return what is left."""
    while (found := room(lease)).now < found.at_best:
        _pause(lease)
    return found.now


def room(lease: Lease) -> Room:
    with lease.log.database.reading() as connection:
        return _room(connection, lease.id.job_id)


def total(lease: Lease) -> int:
    """Return the job's current budget, in millionths of a dollar like all amounts here."""
    with lease.log.database.reading() as connection:
        return _budget(connection, lease.id.job_id)


def left(lease: Lease) -> int:
    return room(lease).now


def spent(lease: Lease, prefix: str = "") -> int:
    """Return what all attempts at this task spent in the phases that start with `prefix`."""
    its_phases = model_calls.c.phase.startswith(prefix, autoescape=True)
    with lease.log.database.reading() as connection:
        return _charged(
            connection, lease.id.job_id, model_calls.c.task == lease.id.task, its_phases
        )


_IN_FLIGHT = and_(
    ~model_calls.c.settled,
    select(tasks.c.task)
    .where(*(tasks.c[name] == model_calls.c[name] for name in ("job_id", "task", "attempt")))
    .where(tasks.c.state == TaskState.RUNNING)
    .exists(),
)


def _budget(connection: Connection, job_id: str) -> int:
    query = select(jobs.c.budget_usd).where(jobs.c.job_id == job_id)
    return int(round(connection.execute(query).scalar_one() * MICRO, 3))


def _charged(connection: Connection, job_id: str, *conditions: ColumnElement[bool]) -> int:
    query = select(func.sum(model_calls.c.micro_usd)).where(model_calls.c.job_id == job_id)
    return int(connection.scalar(query.where(*conditions)) or 0)


def _room(connection: Connection, job_id: str) -> Room:
    """One query gives both sums, so that a call that settles meanwhile cannot fall between them."""
    cost = model_calls.c.micro_usd
    sums = select(func.sum(cost), func.sum(case((_IN_FLIGHT, cost), else_=0)))
    charged, in_flight = connection.execute(sums.where(model_calls.c.job_id == job_id)).one()
    now = _budget(connection, job_id) - int(charged or 0)
    return Room(now, now + int(in_flight or 0))


def _pause(lease: Lease) -> None:
    time.sleep(_WAIT_SECONDS)
    lease.watchdog.note_progress()  # the calls that it waits for are watched
    if lease.is_lost():
        raise StaleAttemptError
