"""Running totals by lane: a projection whose size does not grow with the log."""

from bisect import bisect_left
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Integer,
    Table,
    Text,
    bindparam,
    select,
)

from reproof.shared.jobs.events import LeaseExpired, TaskCompleted, TaskDeferred, TaskFailed
from reproof.shared.jobs.tables import jobs
from reproof.shared.log.database import Hot
from reproof.shared.log.tables import metadata

# Rows hold an index into this, so a change needs a migration.
BUCKET_SECONDS = (1, 5, 15, 60, 300, 900, 3600, 14_400)
OUTCOMES = {
    TaskCompleted: "completed",
    TaskFailed: "failed",
    TaskDeferred: "deferred",
    LeaseExpired: "expired",
}


class Total(StrEnum):
    JOBS = "jobs"
    """Labelled with the status at their end."""
    ATTEMPTS = "attempts"
    """Labelled with the outcome, and in microseconds."""
    RETRIES = "retries"
    RESERVED = "reserved"
    """In millionths of a dollar, like the next."""
    SPENT = "spent"


table = Table(
    "totals",
    metadata,
    Column("lane", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("label", Text, primary_key=True),
    Column("bucket", Integer, primary_key=True, autoincrement=False),
    Column("times", BigInteger, nullable=False),
    Column("amount", BigInteger, nullable=False),
)

_KEY: dict[str, ColumnElement[Any]] = {
    "lane": select(jobs.c.lane).where(jobs.c.job_id == bindparam("job_id")).scalar_subquery(),
    **{name: bindparam(name) for name in ("name", "label", "bucket")},
}
_RAISE = Hot(
    table.update()
    .filter_by(**_KEY)
    .values(times=table.c.times + 1, amount=table.c.amount + bindparam("more"))
)
_BEGIN = Hot(table.insert().inline().values(times=1, amount=bindparam("more"), **_KEY))


def add(connection: Connection, job_id: str, name: Total, label: str = "", amount: int = 0) -> None:
    """The caller has locked the log's head, so no other writer comes between the two statements."""
    bucket = bisect_left(BUCKET_SECONDS, amount / 1e6) if name is Total.ATTEMPTS else 0
    row = {"job_id": job_id, "name": name, "label": label, "bucket": bucket, "more": amount}
    if not _RAISE.run(connection, row).rowcount:
        _BEGIN.run(connection, row)
