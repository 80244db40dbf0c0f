"""One job: its report, its files, and cancelling or resuming it."""

import time
from functools import lru_cache

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from reproof.gateway.routes.artifacts import download
from reproof.gateway.web.activity import latest_activity
from reproof.gateway.web.responses import page, page_router, see_other, unchanged
from reproof.gateway.web.sessions import check_form
from reproof.shared.errors import InputError
from reproof.shared.jobs.board import Board
from reproof.shared.jobs.lane import find_kind
from reproof.shared.jobs.reports import Report
from reproof.shared.pages.reports import report_values
from reproof.shared.pages.view import Visit


def routes(board: Board) -> APIRouter:
    router = page_router()

    @lru_cache(maxsize=4)
    def report_at(job_id: str, _version: int, _minute: float) -> Report:
        """A large corpus takes seconds to fold. Kept only briefly, since blobs can be lost."""
        return board.report(job_id)

    @router.get("/jobs/{job_id}")
    def job(request: Request, job_id: str) -> Response:
        # Before the report, so that an event in between is fetched again and not missed.
        stamp = board.version(job_id)
        if unchanged(request, stamp):
            return Response(status_code=204)
        report = report_at(job_id, stamp, time.monotonic() // 60)
        _, kind = find_kind(board.lanes, report.kind)
        return page(
            request,
            "job",
            stamp=stamp,
            paused=bool(kind.held(report)),
            activity=[] if report.status.is_final else latest_activity(board, job_id, stamp),
            **report_values(kind, report, Visit(board.blobs, request.query_params)),
        )

    @router.get("/jobs/{job_id}/artifacts/{path:path}")
    def artifact(job_id: str, path: str) -> Response:
        return download(board, job_id, path)

    @router.post("/jobs/{job_id}/cancel")
    async def cancel(request: Request, job_id: str) -> Response:
        form = await request.form(max_files=0)
        check_form(request, form)
        await run_in_threadpool(board.cancel, job_id)
        return see_other("/" if "list" in form else f"/jobs/{job_id}")

    @router.post("/jobs/{job_id}/resume")
    async def resume(request: Request, job_id: str) -> Response:
        form = await request.form(max_files=0)
        check_form(request, form)
        budget = str(form.get("budget_usd", "")).strip()
        try:
            budget_usd = float(budget) if budget else None
        except ValueError:
            raise InputError("the budget must be a number of dollars, such as 12.5") from None
        await run_in_threadpool(board.resume, job_id, budget_usd)
        return see_other("/" if "list" in form else f"/jobs/{job_id}")

    return router
