"""The `probe` report."""

from collections.abc import Sequence

from reproof.prober.events import FindingJudged, SidesPrepared
from reproof.prober.findings import Finding, Intent, Source, given_findings
from reproof.prober.request import ProbeRequest, Revision
from reproof.prober.verdict import Verdict
from reproof.shared.blobs import Blob, Blobs
from reproof.shared.jobs.reports import Report
from reproof.shared.log.events import Event
from reproof.shared.text import tail
from reproof.shared.values import Value


class FindingRow(Value):
    file: str
    line: int | None
    message: str
    source: Source
    verdict: Verdict
    detail: str
    intent: Intent
    probe: str | None
    tests: tuple[str, ...]
    base_output: str
    head_output: str


class ProbeReport(Report):
    base: Revision
    head: Revision
    findings: tuple[FindingRow, ...]
    notes: tuple[str, ...]


def project(
    common: Report, request: ProbeRequest, events: Sequence[Event], blobs: Blobs
) -> ProbeReport:
    judged = {event.finding: event for event in events if isinstance(event, FindingJudged)}
    notes = (note for event in events if isinstance(event, SidesPrepared) for note in event.notes)
    return ProbeReport(
        **dict(common),
        base=request.base,
        head=request.head,
        findings=tuple(
            _row(finding, judged.get(finding.id), common, blobs)
            for finding in given_findings(request)
        ),
        notes=tuple(dict.fromkeys(notes)),
    )


def _row(finding: Finding, judged: FindingJudged | None, job: Report, blobs: Blobs) -> FindingRow:
    def end_of(output: Blob | None) -> str:
        return tail(blobs.text(output), 60, 6000) if output else ""

    return FindingRow(
        file=finding.file,
        line=finding.line,
        message=finding.message,
        source=finding.source,
        verdict=judged.verdict if judged else Verdict.NOT_PROBED,
        detail=judged.detail if judged else _why_not_probed(job),
        intent=Intent.UNJUDGED,  # only a model could judge it
        probe=blobs.text(finding.probe.content).removeprefix("\ufeff"),
        tests=judged.tests if judged else (),
        base_output=end_of(judged.base_output if judged else None),
        head_output=end_of(judged.head_output if judged else None),
    )


def _why_not_probed(job: Report) -> str:
    if job.failures:
        return f"The job failed before this was probed: {job.failures[0].reason}"
    if job.status.is_final:
        return f"The job ended as {job.status} before this was probed."
    return f"The job is still {job.status}."
