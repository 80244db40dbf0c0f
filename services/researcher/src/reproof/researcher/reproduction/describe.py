"""The `reproduce` report, for reading."""

import json
from collections.abc import Iterator

from reproof.researcher.reproduction.report import Metric, ReproduceReport
from reproof.researcher.reproduction.verdict import Verdict
from reproof.shared.document import Badge, Block, Facts, Heading, Listing, Paragraph, Table, Tone

_TONES = {Verdict.REPRODUCED: Tone.GOOD, Verdict.MISMATCH: Tone.BAD, Verdict.FAILED: Tone.BAD}
_MAX_ROWS = 50


def describe(report: ReproduceReport) -> Iterator[Block]:
    badge = Badge(report.verdict, _TONES[report.verdict]) if report.verdict else None
    yield Heading(report.detail, badge)
    if report.verdict in (Verdict.REPRODUCED, Verdict.MISMATCH):
        metrics = sorted(report.metrics, key=lambda metric: metric.match)
        yield Table(("Metric", "Claimed", "Reproduced", ""), [*map(_row, metrics[:_MAX_ROWS])])
        if len(metrics) > _MAX_ROWS:
            yield Paragraph(f"The JSON report has {len(metrics) - _MAX_ROWS} more.")
    if report.unclaimed:
        yield Paragraph(f"Written but not claimed: {_brief(', '.join(report.unclaimed))}")
    if report.verdict is Verdict.FAILED and report.output:
        yield Listing("The end of the output", report.output)
    yield Facts(
        [
            *(("Set-up", _brief(command)) for command in report.setup),
            ("Command", _brief(report.command)),
            ("Tolerance", f"{report.rtol:g} relative, or {report.atol:g} absolute"),
        ]
    )
    if report.verdict is Verdict.REPRODUCED:
        yield Paragraph("The code gives these numbers. That does not show that they are correct.")


def _row(metric: Metric) -> tuple[str, str, str, Badge]:
    claimed, reproduced = (
        _brief(json.dumps(value, ensure_ascii=False))
        for value in (metric.claimed, metric.reproduced)
    )
    badge = Badge("match", Tone.GOOD) if metric.match else Badge("mismatch", Tone.BAD)
    return _brief(metric.key), claimed, "(missing)" if metric.missing else reproduced, badge


def _brief(text: str) -> str:
    return text if len(text) <= 200 else f"{text[:199]}…"
