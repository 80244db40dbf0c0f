"""Jobs, tasks and spend as they stand: projections, committed with each event, rebuilt at will."""

from datetime import datetime
from enum import StrEnum
from functools import partial

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Index,
    Integer,
    Table,
    Text,
    func,
    select,
)

from reproof.shared.jobs import totals
from reproof.shared.jobs.events import (
    JobEnded,
    JobResumed,
    JobSubmitted,
    JobSuperseded,
    LeaseExpired,
    ModelCallReserved,
    ModelCallSettled,
    Status,
    TaskClaimed,
    TaskCompleted,
    TaskDeferred,
    TaskFailed,
    TaskQueued,
)
from reproof.shared.jobs.totals import Total
from reproof.shared.log.chain import ORIGIN
from reproof.shared.log.database import Database
from reproof.shared.log.events import Entry, Event
from reproof.shared.log.store import scan
from reproof.shared.log.tables import events, head, metadata


class TaskState(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    STOPPED = "stopped"


OPEN = (TaskState.PENDING, TaskState.RUNNING)

jobs = Table(
    "jobs",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("lane", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("submitted_at", Text, nullable=False),
    Column("tasks_at_once", Integer),
    Column("budget_usd", Double, nullable=False),
    Column("idempotency_key", Text),
    Column("series", Text),
    Column("revision", Text),
    Column("superseded", Boolean, nullable=False),
    Index("jobs_by_series", "series", "superseded"),
    Index("jobs_by_revision", "revision", "superseded"),
    Index("jobs_by_position", "position", unique=True),
    Index("jobs_by_status", "status", "position"),
    Index("jobs_by_idempotency_key", "idempotency_key", unique=True),
)

tasks = Table(
    "tasks",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("task", Text, primary_key=True),
    Column("position", BigInteger, nullable=False),
    Column("waits", Boolean, nullable=False),
    Column("closing", Boolean, nullable=False),
    Column("state", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("expiries", Integer, nullable=False),
    # The one state outside the log: when the dispatcher next looks at the task. For a running task
    # that is the end of its lease; for a pending one, the time to check that it is still queued.
    Column("due_at", Double),
    Column("since", Double),  # when it last began to wait or to run
    Index("tasks_by_state", "state", "job_id", "position"),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("job_id", Text, primary_key=True),
    Column("call", Text, primary_key=True),
    Column("task", Text, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("phase", Text, nullable=False),
    Column("ordinal", Integer, nullable=False),
    Column("micro_usd", BigInteger, nullable=False),
    Column("settled", Boolean, nullable=False),
    Column("reply", Text),
)

_PROJECTED: dict[str, type[Event]] = {
    event_type.__name__: event_type
    for event_type in (
        *(JobSubmitted, JobEnded, JobResumed, JobSuperseded),
        *(TaskQueued, TaskClaimed, LeaseExpired, TaskDeferred, TaskCompleted, TaskFailed),
        *(ModelCallReserved, ModelCallSettled),
    )
}


def project(connection: Connection, entry: Entry, at: datetime, event: Event) -> None:
    if entry.type not in _PROJECTED:
        return
    run = connection.execute
    row = {"job_id": entry.job_id, "position": entry.position}
    job = jobs.update().where(jobs.c.job_id == entry.job_id)
    since = {"since": at.timestamp()}
    its_tasks = tasks.update().where(tasks.c.job_id == entry.job_id).values(since)
    _count(connection, entry.job_id, at, event)
    match event:
        case JobSubmitted():
            fields = event.model_dump(exclude={"request", "inputs"})
            state = {"status": Status.QUEUED, "submitted_at": at.isoformat(), "superseded": False}
            run(jobs.insert(), row | fields | state)
        case JobEnded():
            run(job.values(status=event.status))
            stoppable = its_tasks.where(tasks.c.state.in_(OPEN), ~tasks.c.closing)
            run(stoppable.values(state=TaskState.STOPPED))
        case JobSuperseded():
            run(job.values(superseded=True))
        case JobResumed():
            run(job.values(status=Status.QUEUED))
            if event.budget_usd is not None:
                run(job.values(budget_usd=event.budget_usd))
            unfinished = its_tasks.where((tasks.c.state != TaskState.COMPLETED) | tasks.c.closing)
            run(unfinished.values(state=TaskState.PENDING, expiries=0, due_at=None))
        case TaskQueued():
            fresh = {"state": TaskState.PENDING, "attempt": 0, "expiries": 0}
            run(tasks.insert(), row | fresh | since | event.model_dump())
        case TaskClaimed():
            run(job.where(jobs.c.status == Status.QUEUED).values(status=Status.RUNNING))
            task = its_tasks.where(tasks.c.task == event.task)
            run(task.values(state=TaskState.RUNNING, attempt=event.attempt))
        case LeaseExpired():
            task = its_tasks.where(tasks.c.task == event.task)
            run(task.values(state=TaskState.PENDING, expiries=tasks.c.expiries + 1, due_at=None))
        case TaskDeferred():
            task = its_tasks.where(tasks.c.task == event.task)
            run(task.values(state=TaskState.PENDING, due_at=at.timestamp() + event.seconds))
        case TaskCompleted() | TaskFailed():
            end = TaskState.FAILED if isinstance(event, TaskFailed) else TaskState.COMPLETED
            run(its_tasks.where(tasks.c.task == event.task).values(state=end))
        case ModelCallReserved():
            fields = event.model_dump(include=set(model_calls.c.keys()))
            run(model_calls.insert(), fields | {"job_id": entry.job_id, "settled": False})
        case ModelCallSettled():
            call = model_calls.update().filter_by(job_id=entry.job_id, call=event.call)
            run(call.values(settled=True, micro_usd=event.micro_usd, reply=event.reply))


def _count(connection: Connection, job_id: str, at: datetime, event: Event) -> None:
    """Called while the other tables still stand as they did before the event."""
    lane = select(jobs.c.lane).where(jobs.c.job_id == job_id).scalar_subquery()
    add = partial(totals.add, connection, lane)
    match event:
        case JobEnded():
            add(Total.JOBS, event.status)
        case TaskClaimed() if event.attempt > 1:
            add(Total.RETRIES)
        case LeaseExpired() | TaskDeferred() | TaskCompleted() | TaskFailed():
            running = {"job_id": job_id, "task": event.task, "state": TaskState.RUNNING}
            began = connection.scalar(select(tasks.c.since).filter_by(**running))
            if began is not None:
                seconds = max(0, at.timestamp() - began)
                add(Total.ATTEMPTS, totals.OUTCOMES[type(event)], round(seconds * 1e6))
        case ModelCallReserved():
            add(Total.RESERVED, amount=event.micro_usd)
        case ModelCallSettled():
            unsettled = {"job_id": job_id, "call": event.call, "settled": False}
            reserved = connection.scalar(select(model_calls.c.micro_usd).filter_by(**unsettled))
            if reserved is not None:
                add(Total.RESERVED, amount=-reserved)
                add(Total.SPENT, amount=event.micro_usd)


def rebuild(database: Database, lease_seconds: float) -> int:
    """Make the projections anew from the events, in one transaction, and count the jobs."""
    with database.writing() as connection:
        _lock_head(connection)
        for table in (totals.table, model_calls, tasks, jobs):
            table.drop(connection, checkfirst=True)
            table.create(connection)
        for entry in scan(connection, events.c.type.in_(_PROJECTED)):
            project(connection, entry, *entry.decode(_PROJECTED))
        # Heartbeats are not in the log. A full lease gives each live worker time to send one.
        running = tasks.update().where(tasks.c.state == TaskState.RUNNING)
        connection.execute(running.values(due_at=database.now(connection) + lease_seconds))
        return connection.execute(select(func.count()).select_from(jobs)).scalar_one()


def _lock_head(connection: Connection) -> None:
    """A head that exists is left as it is: if it disagrees with the events, that is evidence."""
    head.create(connection, checkfirst=True)
    if connection.execute(select(head).with_for_update()).first() is None:
        newest = select(events.c.position, events.c.log_hash).order_by(events.c.position.desc())
        position, log_hash = connection.execute(newest.limit(1)).first() or (0, ORIGIN)
        connection.execute(head.insert().values(id=1, position=position, log_hash=log_hash))
