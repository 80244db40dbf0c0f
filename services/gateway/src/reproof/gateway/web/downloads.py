"""A job's page of downloads: its reports, its files and its signed bundle."""

import io
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from fastapi import APIRouter, HTTPException, Request, Response

from reproof.gateway.rights import caller_of, is_submitter_or_admin
from reproof.gateway.routes.artifacts import attachment
from reproof.gateway.web.responses import page, page_router
from reproof.shared.audit.export import export
from reproof.shared.errors import NotFoundError
from reproof.shared.jobs.definition.report import Report
from reproof.shared.jobs.reporting.files import report_files
from reproof.shared.jobs.reporting.unverified import job_type_for
from reproof.shared.jobs.service import STANDALONE_PAGE, JobService, JobSummary
from reproof.shared.pages.view import Visit

_PURPOSES = {
    STANDALONE_PAGE: "The report as one page, which opens without a network",
    "report.json": "Every result, for programs",
    "report.md": "The report as Markdown, to paste into an issue or a review",
    "report.sarif": "The findings, for code scanning and editors",
    "*.pdf": "A paper or a figure",
    "patches/*.patch": "A finding's test, to add to the head with git apply",
    "cases.csv": "One row for each case, for a spreadsheet",
    "trajectories.csv": "One row for each run, for a spreadsheet",
    "continuations/*.json": "A continuation as ATIF, which can be replayed",
    "batch-report.md": "The report as Markdown, with every case",
    "batch-report.json": "The same as report.json",
    "cases.jsonl": "One line for each case, for programs",
}
"""What the files are for. Those that fit are listed first, in this order."""


def routes(service: JobService) -> APIRouter:
    router = page_router()

    def bundle_refusal(request: Request, job_id: str) -> HTTPException | None:
        if not is_submitter_or_admin(service, caller_of(request), job_id):
            reason = "It holds all of the job's inputs, so only its submitter or an admin gets it."
            return HTTPException(403, reason)
        if not service.status(job_id).is_final:
            return HTTPException(409, "It can be made once the job has ended.")
        return None

    @router.get("/jobs/{job_id}/downloads")
    def downloads(request: Request, job_id: str) -> Response:
        report = service.report(job_id)
        files = sorted(map(_with_purpose, _paths(service, report)), key=lambda row: row[0])
        is_verified = bool(report.chain and report.chain.verified)
        refused = bundle_refusal(request, job_id) if is_verified else None
        return page(
            request,
            "downloads",
            report=report,
            files=Visit(service.blobs, request.query_params).page(files, "page", 50),
            no_bundle=refused and refused.detail,
        )

    @router.get("/jobs/{job_id}/bundle")
    def bundle(request: Request, job_id: str) -> Response:
        job = service.summary(job_id)
        if refused := bundle_refusal(request, job_id):
            raise refused
        with TemporaryDirectory(prefix="reproof-export-") as folder:
            export(service, job_id, path := Path(folder, "bundle.zip"))
            return attachment(path.open("rb"), download_name(job, path.name))

    @router.get("/jobs/{job_id}/artifacts/{path:path}")
    def artifact(job_id: str, path: str) -> Response:
        job, name = service.summary(job_id), PurePosixPath(path).name
        try:
            file = service.artifact(job_id, path)
        except NotFoundError:
            made = report_files(service.lanes, service.verified_report(job_id))
            if (text := next((text for at, text in made if at == path), None)) is None:
                raise
            return attachment(io.BytesIO(text.encode()), download_name(job, path))
        # A study's own files keep their names, by which its code finds them.
        is_result = path == STANDALONE_PAGE or name.endswith(".pdf")
        return attachment(file, download_name(job, name) if is_result else name)

    return router


def download_name(job: JobSummary, path: str) -> str:
    """Name a file after its job, so that the downloads of two jobs can be told apart."""
    title = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", job.title)))[:40].strip("-")
    return f"{title or job.kind}-{job.job_id[:8]}-{path.replace('/', '-')}"


def _paths(service: JobService, report: Report) -> Iterator[str]:
    yield STANDALONE_PAGE
    if report.chain and report.chain.verified:
        yield from (path for path, _ in report_files(service.lanes, report))
        artifacts, erased = job_type_for(service.lanes, report).artifacts(report), {*report.erased}
        yield from (path for path, content in artifacts.items() if content not in erased)


def _with_purpose(path: str) -> tuple[int, str, str]:
    for rank, (pattern, purpose) in enumerate(_PURPOSES.items()):
        if fnmatchcase(path, pattern):
            return rank, path, purpose
    return len(_PURPOSES), path, ""
