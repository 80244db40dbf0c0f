"""Commits a delivery's job, and cancels those that it supersedes, in one transaction.

The transaction holds the log's write lock, so any number of gateways agree on the order.
"""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, false, select

from reproof.shared.jobs.board import Board
from reproof.shared.jobs.events import JobEnded, JobSubmitted, JobSuperseded, Status, TaskQueued
from reproof.shared.jobs.lane import find_kind
from reproof.shared.jobs.series import SeriesRequest
from reproof.shared.jobs.tables import jobs
from reproof.shared.log.events import Entry, Event
from reproof.shared.log.tables import events

_CANCELLED = JobEnded(status=Status.CANCELLED)
# Made once, since building a statement costs more than running it.
_BY_KEY = select(jobs.c.job_id, jobs.c.status).where(jobs.c.idempotency_key == bindparam("key"))
_CURRENT = {
    column: select(jobs.c.status, events)
    .join(events, events.c.position == jobs.c.position)
    .where(jobs.c[column] == bindparam("name"), jobs.c.superseded == false())
    for column in ("series", "revision")
}


class _Current(NamedTuple):
    request: SeriesRequest
    status: Status


def accept(board: Board, event: str, payload: object, delivery: str) -> tuple[str, Status] | None:
    """The job and its status, or None if the delivery asks for none."""

    def lookup(revision: str) -> dict[str, SeriesRequest]:
        with board.log.database.reading() as connection:
            found = _current(board, connection, "revision", revision)
        return {job_id: job.request for job_id, job in found.items()}

    for lane in board.lanes:
        if request := lane.from_github(event, payload, board.settings, lookup):
            return _submit(board, request, delivery)
    return None


def _submit(board: Board, request: SeriesRequest, delivery: str) -> tuple[str, Status]:
    lane, kind = find_kind(board.lanes, request.kind)
    # No caller of the API can put a tab in a key, and so none can take a delivery's.
    key = f"github\t{delivery}"
    with board.log.transaction() as transaction:
        connection = transaction.connection
        while earlier := connection.execute(_BY_KEY, {"key": key}).first():
            if earlier.status != Status.FAILED:
                return earlier.job_id, Status(earlier.status)
            key = f"github\t{delivery}\t{earlier.job_id}"

        current = _current(board, connection, "series", request.series)
        standing = request.among({job_id: job.request for job_id, job in current.items()})
        request, job_id = standing.request, secrets.token_hex(8)
        story: list[Event] = [
            JobSubmitted(
                kind=kind.name,
                lane=lane.name,
                title=request.title or kind.name,
                request=request.model_dump(mode="json"),
                inputs=(),
                tasks_at_once=request.jobs,
                budget_usd=request.budget_usd,
                idempotency_key=key,
                series=request.series,
                revision=request.revision,
            )
        ]
        for task in kind.plan(request, board.blobs):
            story.append(TaskQueued(task=task) if isinstance(task, str) else task)
        if standing.superseded_by:
            story += [JobSuperseded(by=standing.superseded_by), _CANCELLED]
        transaction.append(job_id, *story)
        for old in standing.supersedes:
            ending = () if current[old].status.is_final else (_CANCELLED,)
            transaction.append(old, JobSuperseded(by=job_id), *ending)
    return job_id, Status.CANCELLED if standing.superseded_by else Status.QUEUED


def _current(board: Board, connection: Connection, column: str, name: str) -> dict[str, _Current]:
    rows = connection.execute(_CURRENT[column], {"name": name})
    found = {}
    for status, *row in sorted(rows, key=lambda row: row.position):
        entry = Entry(*row)
        _, submitted = entry.decode({JobSubmitted.__name__: JobSubmitted})
        request_type = find_kind(board.lanes, submitted.kind)[1].request
        request = request_type.model_validate(submitted.request, extra="ignore")
        found[entry.job_id] = _Current(request, Status(status))
    return found
