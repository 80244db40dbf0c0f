"""The parts of a description that every job has: its failures, and what it ran with."""

from collections.abc import Iterator, Sequence

from reproof.shared.document import (
    Block,
    Code,
    Facts,
    Notice,
    PageOnly,
    Paragraph,
    Section,
    Table,
    Tone,
)
from reproof.shared.jobs.definition.report import Erasure, Report
from reproof.shared.jobs.job_type import Lane
from reproof.shared.jobs.reporting.unverified import job_type_for
from reproof.shared.pages.formats import dollars, words

_MAX_FAILURES = 20


def describe_job(lanes: Sequence[Lane], report: Report) -> Iterator[Block]:
    """Describe a report for the terminal and Markdown. A page has its own heading."""
    yield from describe_failures(report)
    yield from job_type_for(lanes, report).describe(report)
    yield from describe_footer(report)
    job = f"{report.job_id} ({report.kind}: {report.title})"
    yield Facts([("Job", job), ("Status", report.status.badge)])


def describe_failures(report: Report) -> Iterator[Block]:
    if report.erasures:
        lines = "\n".join(map(_erasure, report.erasures[:_MAX_FAILURES]))
        yield Notice("Files of this job were erased, and are missing below", lines, Tone.UNSURE)
    for failure in report.failures[:_MAX_FAILURES]:
        yield Notice(f"Task {failure.task} failed", failure.reason, is_output=True)
    if omitted := report.failures[_MAX_FAILURES:]:
        yield Paragraph(f"The JSON report has {len(omitted):,} more failed tasks.", "aside")


def describe_footer(report: Report) -> Iterator[Block]:
    files = report.untracked_files
    rows = [(Code(file.path), f"left out: {file.reason}") for file in files.left_out]
    if rows := rows + [(Code(path), "taken") for path in files.taken]:
        yield Section(
            f"Untracked files: {files.taken_count:,} taken, {files.left_out_count:,} left out",
            [Table(("File", "In this job"), rows, "untracked-files")],
            anchor="untracked-files",
            card="open" if files.left_out else "closed",
        )
    if report.models:
        yield _models(report)
    if report.sandboxes:
        yield PageOnly([_sandboxes(report)])
    images = {f"{used.image} on {used.backend}": None for used in report.sandboxes}
    sandbox = ", ".join(images) if len(images) <= 3 else None
    chain = Code(report.chain.hash) if report.chain else None
    yield Facts([("Sandbox", sandbox), ("Chain hash", chain)])


def _erasure(erasure: Erasure) -> str:
    count = f" ({erasure.blobs:,} files)" if erasure.blobs > 1 else ""
    by = f", erased by {erasure.by}" if erasure.by else ""
    reason = f": {erasure.reason}" if erasure.reason else ""
    return f"{erasure.what[:1].upper()}{erasure.what[1:]}{count}{by}{reason}"


def _models(report: Report) -> Section:
    columns = ("Model", "#Calls", "#Failed", "#Tokens in", "#Tokens out", "#Cost")
    rows = []
    for use in report.models:
        counts = use.calls, use.failures, use.input_tokens, use.output_tokens
        rows.append((Code(use.model), *(f"{count:,}" for count in counts), dollars(use.cost_usd)))
    spent = f"{dollars(report.cost_usd)} of {dollars(report.budget_usd)}"
    return Section(f"Models: {spent}", [Table(columns, rows)])


def _sandboxes(report: Report) -> Section:
    columns = ("Image", "Back end", "Limits, and what enforced them", "Digest")
    rows = []
    for used in report.sandboxes:
        enforced = ", ".join(f"{words(name)}: {how}" for name, how in used.enforced)
        rows.append((Code(used.image), used.backend, enforced, Code(f"{used.digest[:23]}…")))
    table = Table(columns, rows, "sandboxes")
    return Section("Sandboxes", [table], note=f"{len(rows):,}", anchor="sandboxes", card="closed")
