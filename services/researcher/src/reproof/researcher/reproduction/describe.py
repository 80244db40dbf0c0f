"""The `reproduce` report, for reading."""

import json
from collections.abc import Iterator, Sequence

from reproof.researcher.manuscript.build import BuildStatus
from reproof.researcher.reproduction.report import (
    BuildReport,
    Metric,
    ReproduceReport,
    Reproduction,
)
from reproof.researcher.reproduction.result import DataUse
from reproof.researcher.reproduction.verdict import Verdict
from reproof.shared.document import Badge, Block, Facts, Heading, Listing, Paragraph, Table, Tone

_TONES = {Verdict.REPRODUCED: Tone.GOOD, Verdict.MISMATCH: Tone.BAD, Verdict.FAILED: Tone.BAD}
_BUILD_TONES = {
    BuildStatus.BUILT: Tone.GOOD,
    BuildStatus.FAILED: Tone.BAD,
    BuildStatus.NOT_CHECKED: Tone.UNSURE,
}
_MAX_ROWS = 50


def describe(report: ReproduceReport) -> Iterator[Block]:
    yield from describe_reproduction(report)
    yield Facts(
        [
            *(("Set-up", _brief(command)) for command in report.setup),
            ("Command", _brief(report.command)),
            ("Tolerance", f"{report.rtol:g} relative, or {report.atol:g} absolute"),
        ]
    )
    if report.verdict is Verdict.REPRODUCED:
        yield Paragraph("The code gives these numbers. That does not show that they are correct.")


def describe_reproduction(report: Reproduction) -> Iterator[Block]:
    badge = Badge(report.verdict, _TONES[report.verdict]) if report.verdict else None
    yield Heading(report.detail, badge)
    compared = report.verdict is Verdict.MISMATCH or any(m.match for m in report.metrics)
    if compared:
        metrics = sorted(report.metrics, key=lambda metric: metric.match)
        yield from _table(("Metric", "Claimed", "Reproduced", ""), [*map(_row, metrics)])
    if report.unclaimed:
        yield Paragraph(f"Written but not claimed: {_brief(', '.join(report.unclaimed))}")
    if report.verdict is Verdict.FAILED and report.output and not compared:
        yield Listing("The end of the output", report.output)
    if (empty := report.without_data) and empty.outcome is DataUse.NEEDED and empty.unchanged:
        yield Paragraph(f"The same with data/ empty: {_brief(', '.join(empty.unchanged))}")
    if report.build:
        yield from _manuscript(report, report.build)


def _manuscript(report: Reproduction, build: BuildReport) -> Iterator[Block]:
    if report.untraced:
        rows = [(number.text, f"{number.file}:{number.line}") for number in report.untraced]
        yield from _table(("Untraced", "Place"), rows)
        yield Paragraph(
            "Print each result with \\metric{key}. Declare any other number in a comment:"
            " % constant 0.05: its reason"
        )
    if report.constants:
        declared = [(c.text, c.reason, f"{c.file}:{c.line}") for c in report.constants]
        yield from _table(("Declared constant", "Reason, unchecked", "Place"), declared)
    facts: list[tuple[str, str | Badge]] = [
        ("Manuscript", Badge(build.status.replace("_", " "), _BUILD_TONES[build.status]))
    ]
    problems = dict.fromkeys((*build.problems, *report.tracing_problems[:_MAX_ROWS]))
    facts += (("Reason", problem) for problem in problems)
    if kept := [figure.file for figure in build.figures if not figure.regenerated]:
        facts.append(("Figures that the code did not write", _brief(", ".join(kept))))
    yield Facts(facts)
    if build.log_tail and not build.pdf:
        yield Listing("The end of TeX's log", build.log_tail)


def _table(columns: Sequence[str], rows: Sequence[Sequence[str | Badge]]) -> Iterator[Block]:
    yield Table(columns, rows[:_MAX_ROWS])
    if len(rows) > _MAX_ROWS:
        yield Paragraph(f"The JSON report has {len(rows) - _MAX_ROWS} more.")


def _row(metric: Metric) -> tuple[str, str, str, Badge]:
    claimed, reproduced = (
        _brief(json.dumps(value, ensure_ascii=False))
        for value in (metric.claimed, metric.reproduced)
    )
    badge = Badge("match", Tone.GOOD) if metric.match else Badge("mismatch", Tone.BAD)
    return _brief(metric.key), claimed, "(missing)" if metric.missing else reproduced, badge


def _brief(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:199]}…"
