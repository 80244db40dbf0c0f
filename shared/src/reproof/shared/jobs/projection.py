"""From a job's events to its request and its report, whether they are in the log or a bundle."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Any

from pydantic import ValidationError

from reproof.shared.blobs import Blobs
from reproof.shared.errors import NotFoundError, ReproofError
from reproof.shared.jobs import reports
from reproof.shared.jobs.events import JobSubmitted
from reproof.shared.jobs.lane import Kind, Lane, find_kind
from reproof.shared.jobs.reports import Report
from reproof.shared.jobs.requests import Request
from reproof.shared.values import explain

Read = Callable[[Collection[Any]], list[tuple[datetime, Any]]]
"""Gives the job's events of some types, each with its time."""


def read_request(job_id: str, read: Read, lanes: Sequence[Lane]) -> tuple[Kind[Any, Any], Request]:
    found = read([JobSubmitted])
    if not found:
        raise NotFoundError(f"job {job_id} had not been submitted by then")
    _, submitted = found[0]
    _, kind = find_kind(lanes, submitted.kind)
    try:
        return kind, kind.request.model_validate(submitted.request)
    except ValidationError as error:
        problem = f"job {job_id} has a request that this release cannot read"
        raise ReproofError(f"{problem} ({explain(error)})") from None


def project_report(job_id: str, read: Read, lanes: Sequence[Lane], blobs: Blobs) -> Report:
    kind, request = read_request(job_id, read, lanes)
    history = read([*reports.FOLDED, *kind.events])
    own = [event for _, event in history if isinstance(event, kind.events)]
    common = reports.fold(job_id, history)
    report: Report = kind.project(common, request, own, blobs.hiding(common.erased))
    return report
