"""The page that lists a job's events and says whether their hash chain verifies."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Path, Query, Request, Response

from reproof.gateway.routes.artifacts import attachment
from reproof.gateway.web.activity import summarize_event
from reproof.gateway.web.commands import RanCommand, read_command, read_part
from reproof.gateway.web.downloads import download_name
from reproof.gateway.web.responses import page, page_router
from reproof.shared.blobs import Blob, BlobStore
from reproof.shared.document import Listing
from reproof.shared.errors import NotFoundError, ReproofError
from reproof.shared.jobs.events import CommandRan
from reproof.shared.jobs.reporting.history import UnverifiedJobError, read_history
from reproof.shared.jobs.service import JobService
from reproof.shared.log.events import Entry
from reproof.shared.pages.view import Visit

PAGE_SIZE = 200
_MAX_DATA, _MAX_EXCERPT = 20_000, 3000


class EventRow(NamedTuple):
    entry: Entry
    time: str
    summary: str
    data: str
    listings: Sequence[Listing] = ()
    """The command that the event records, and its output."""
    stands_out: bool = False
    """Whether it ran a command other than one of Reproof's helpers, of which there are many."""


def routes(service: JobService) -> APIRouter:
    router = page_router()

    @router.get("/jobs/{job_id}/events")
    def events(
        request: Request,
        job_id: str,
        after: Annotated[int, Query(ge=0, lt=2**31)] = 0,
        blobs: bool = False,
    ) -> Response:
        # This page builds no report, so it still opens when an event is damaged.
        job, verified, problems = service.summary(job_id), None, tuple[str, ...]()
        try:
            verified = read_history(
                service.log.database, job_id, blobs=service.blobs if blobs else None
            )
        except UnverifiedJobError as error:
            problems = error.chain.problems
        entries = service.log.stream(job_id, after, PAGE_SIZE + 1)
        # An event that was edited could name any blob, such as another job's variables.
        readable = service.blobs.hiding(verified.erased) if verified else None
        return page(
            request,
            "events",
            job=job,
            verified=verified,
            problems=problems,
            visit=Visit(service.blobs, request.query_params),
            with_blobs=blobs,
            rows=[_row(entry, readable) for entry in entries[:PAGE_SIZE]],
            previous=max(after - PAGE_SIZE, 0) if after else None,
            next=entries[PAGE_SIZE - 1].version if entries[PAGE_SIZE:] else None,
        )

    @router.get("/jobs/{job_id}/events/{version}/{part}")
    def whole_text(
        job_id: str,
        version: Annotated[int, Path(ge=1, lt=2**31)],
        part: Literal["script", "output"],
    ) -> Response:
        job, history = (
            service.summary(job_id),
            read_history(service.log.database, job_id, [CommandRan]),
        )
        for entry in history.entries:
            if entry.version == version:
                file = service.blobs.hiding(history.erased).open(
                    Blob(entry.as_json()["data"][part])
                )
                return attachment(file, download_name(job, f"event-{version}-{part}.txt"))
        raise NotFoundError(f"event {version} of job {job_id} ran no command")

    return router


def _row(entry: Entry, blobs: BlobStore | None) -> EventRow:
    listings: list[Listing] = []
    stands_out = False
    try:
        event = entry.as_json()
        data = json.dumps(event["data"], indent=2, ensure_ascii=False)
        time, summary = event["at"][11:23], ""
        if blobs is not None:
            summary = summarize_event(entry.type, event["data"], blobs)
        if blobs is not None and entry.type == CommandRan.__name__:
            ran = read_command(event["data"], blobs)
            listings, stands_out = [*_listings(ran, event["data"], blobs)], not ran.is_helper
    except (ReproofError, KeyError, TypeError, AttributeError):
        time, summary, data = "", "This event cannot be read.", str(entry.body)
    data = data if len(data) <= _MAX_DATA else f"{data[:_MAX_DATA]}\n…"
    return EventRow(entry, time, summary, data, listings, stands_out)


def _listings(ran: RanCommand, data: Mapping[str, Any], blobs: BlobStore) -> Iterator[Listing]:
    if command := ran.command:
        note = "its start" if command[_MAX_EXCERPT:] else f"in {data['cwd']}"
        yield Listing("Command", command[:_MAX_EXCERPT], note)
    if (output := read_part(data, "output", blobs)) is None:
        yield Listing("Output", "It was erased, or is damaged.")
    else:
        yield Listing(
            "Output", output[-_MAX_EXCERPT:], "its end" if output[_MAX_EXCERPT:] else None
        )
