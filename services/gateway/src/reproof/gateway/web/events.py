"""A job's events, and whether its chain verifies."""

import json
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import select

from reproof.gateway.web.activity import gist
from reproof.gateway.web.responses import page, page_router
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.board import Board, JobSummary
from reproof.shared.jobs.tables import jobs
from reproof.shared.log.events import Entry
from reproof.shared.log.verification import verify_job

PAGE_SIZE = 200
_MAX_DATA = 20_000


class Row(NamedTuple):
    entry: Entry
    time: str
    gist: str
    data: str


def routes(board: Board) -> APIRouter:
    router = page_router()

    @router.get("/jobs/{job_id}/events")
    def events(
        request: Request,
        job_id: str,
        after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
        blobs: bool = False,
    ) -> Response:
        # Nothing here folds the events, so this page still opens when one is damaged.
        board.status(job_id)
        columns = (jobs.c[name] for name in JobSummary.model_fields)
        with board.log.database.reading() as connection:
            job = connection.execute(select(*columns).where(jobs.c.job_id == job_id)).one()
        entries = board.log.stream(job_id, after, PAGE_SIZE + 1)
        return page(
            request,
            "events",
            job=JobSummary(**job._asdict()),
            verification=verify_job(board.log.database, job_id, board.blobs if blobs else None),
            with_blobs=blobs,
            rows=[_row(entry, board) for entry in entries[:PAGE_SIZE]],
            previous=max(after - PAGE_SIZE, 0) if after else None,
            next=entries[PAGE_SIZE - 1].version if entries[PAGE_SIZE:] else None,
        )

    return router


def _row(entry: Entry, board: Board) -> Row:
    try:
        event = entry.as_json()
        data = json.dumps(event["data"], indent=2, ensure_ascii=False)
        time, summary = event["at"][11:23], gist(entry.type, event["data"], board)
    except (ReproofError, KeyError, TypeError, AttributeError):
        time, summary, data = "", "It cannot be read.", str(entry.body)
    return Row(entry, time, summary, data if len(data) <= _MAX_DATA else f"{data[:_MAX_DATA]}\n…")
