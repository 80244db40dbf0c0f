"""The list of jobs."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import func, select

from reproof.gateway.web.responses import page, page_router, unchanged
from reproof.shared.document import Badge
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.board import Board, JobSummary
from reproof.shared.jobs.events import Status
from reproof.shared.jobs.lane import find_kind
from reproof.shared.jobs.tables import model_calls
from reproof.shared.log.tables import head
from reproof.shared.model.prices import MICRO
from reproof.shared.pages.view import Visit

PAGE_SIZE = 25
_MAX_FOLDED = 20_000
"""A job with more events has no outcome in the list, which would have to wait for its report."""


def routes(board: Board) -> APIRouter:
    router = page_router()

    @lru_cache(maxsize=4096)
    def outcome(job_id: str, version: int) -> Badge | None:
        if version > _MAX_FOLDED:
            return None
        try:
            report = board.report(job_id)
        except ReproofError:
            return None  # its own page says why
        return find_kind(board.lanes, report.kind)[1].outcome(report)

    @router.get("/")
    @router.get("/jobs")
    def jobs(
        request: Request,
        kind: str = "",
        status: Status | Literal[""] = "",
        before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
    ) -> Response:
        with board.log.database.reading() as connection:
            stamp = connection.scalar(select(head.c.position)) or 0
        if unchanged(request, stamp):
            return Response(status_code=204)
        found = board.jobs(PAGE_SIZE + 1, before, kind or None, status or None)
        shown, visit = found[:PAGE_SIZE], Visit(board.blobs, request.query_params)
        return page(
            request,
            "jobs",
            stamp=stamp,
            jobs=shown,
            costs=_costs(board, shown),
            outcomes={
                job.job_id: outcome(job.job_id, board.version(job.job_id))
                for job in shown
                if job.status is Status.COMPLETED
            },
            filters=[
                ("kind", kind, [each.name for lane in board.lanes for each in lane.kinds]),
                ("status", status, list(Status)),
            ],
            filtered=bool(kind or status or before),
            newest=visit.link(before=None) if before else None,
            older=visit.link(before=shown[-1].position) if found[PAGE_SIZE:] else None,
        )

    return router


def _costs(board: Board, jobs: Sequence[JobSummary]) -> dict[str, float]:
    query = (
        select(model_calls.c.job_id, func.sum(model_calls.c.micro_usd))
        .where(model_calls.c.job_id.in_([job.job_id for job in jobs]))
        .group_by(model_calls.c.job_id)
    )
    with board.log.database.reading() as connection:
        return {job_id: int(spent) / MICRO for job_id, spent in connection.execute(query)}
