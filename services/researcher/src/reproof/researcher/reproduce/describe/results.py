"""The table of results, and for each one that differs, by how much."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import JsonValue

from reproof.researcher.reproduce.describe.cells import filled_table, named_table, shortened
from reproof.researcher.reproduce.report import Metric, Reproduction
from reproof.researcher.reproduce.verdict import StudyVerdict
from reproof.researcher.results.comparators.protocol import A_FIGURE
from reproof.researcher.results.comparison import Tolerance, differences
from reproof.researcher.results.outcome import (
    ClaimPosition,
    DifferingValue,
    ResultFile,
    ResultStatus,
    Spread,
)
from reproof.shared.document import (
    Badge,
    Block,
    Cell,
    Code,
    Paged,
    PageOnly,
    Paragraph,
    PlainOnly,
    Section,
    Tone,
)

_MAX_PLAIN_FILES, _MAX_PLAIN_VALUES = 10, 8
_COLUMNS = ("Place", "Claimed", "Reproduced", "#Difference", "#Tolerance", "Over the runs")
_POSITIONS = {
    ClaimPosition.WITHIN: "the claim lies in it",
    ClaimPosition.NEAR: "the claim lies near it",
    ClaimPosition.OUTSIDE: "the claim lies far outside it",
}


def describe_results(report: Reproduction) -> Iterator[Block]:
    rows = [_metric_row(m, report) for m in sorted(report.metrics, key=lambda m: m.match)]
    metrics = named_table("metrics", ("Metric", "Claimed", "Reproduced", "Status"), rows, "Metrics")
    yield from metrics if was_compared(report) else [PageOnly(metrics)]
    if report.unclaimed:
        yield Paragraph(f"Written but not claimed: {shortened(', '.join(report.unclaimed))}")
    results = worst_first(report.results)
    if len(results) > bool(report.metrics):
        listed = [(Code(r.path), status_badge(r), r.detail) for r in results]
        yield from named_table("results", ("Result", "Status", "Finding"), listed, "Results")

    differing = [result for result in results if _values(result)]
    yield PlainOnly([_differences(r, _MAX_PLAIN_VALUES) for r in differing[:_MAX_PLAIN_FILES]])
    if more := len(differing[_MAX_PLAIN_FILES:]):
        yield PlainOnly([Paragraph(f"The JSON report has the differences of {more:,} more.")])
    if cards := [_differences(result, None) for result in differing]:
        yield PageOnly(
            [Section("The values that differ", [Paged("differences", cards)], anchor="differences")]
        )

    timings = [
        (Code(result.path), found.place, Code(found.claimed), Code(found.reproduced))
        for result in results
        for found in result.timings
    ]
    title = "Timings, which depend on the machine and are not judged"
    yield from named_table("timings", ("Result", "Place", "Claimed", "Here"), timings, title)


def was_compared(report: Reproduction) -> bool:
    is_judged = report.verdict not in (None, StudyVerdict.FAILED)
    return is_judged or any(metric.match for metric in report.metrics)


def worst_first(results: Sequence[ResultFile]) -> list[ResultFile]:
    return sorted(results, key=lambda r: (not r.contradicts_claim, r.status is ResultStatus.SAME))


def status_words(result: ResultFile) -> str:
    return result.status.replace("_", " ")


def status_badge(result: ResultFile) -> Badge:
    tone = Tone.GOOD if result.status is ResultStatus.SAME else Tone.UNSURE
    return Badge(status_words(result), Tone.BAD if result.contradicts_claim else tone)


def _values(result: ResultFile) -> Sequence[DifferingValue]:
    """A file that is one figure says all in its row, and is shown among the figures."""
    is_one_figure = [found.place for found in result.differences] == ["figure"]
    return () if is_one_figure else result.differences


def _differences(result: ResultFile, most: int | None) -> Section:
    shown = result.differences[:most]
    blocks: list[Block] = [filled_table(_COLUMNS, [*map(_difference_row, shown)])]
    if (more := result.differing - len(shown)) > 0:
        blocks.append(Paragraph(f"{more:,} more differ.", "aside"))
    badge, is_open = status_badge(result), result.status is not ResultStatus.SAME
    return Section(result.path, blocks, badge, result.detail, card="open" if is_open else "closed")


def _difference_row(found: DifferingValue) -> tuple[Cell, ...]:
    runs = "It varies." if found.varies else ""
    if found.spread:
        runs = f"{_range(found.spread)}; {_POSITIONS[found.spread.claim]}"
    if found.claimed == A_FIGURE:
        return found.place, found.claimed, found.reproduced, "", "", runs
    allowed = "" if found.allowed is None else f"±{found.allowed:.2g}" if found.allowed else "exact"
    return found.place, Code(found.claimed), Code(found.reproduced), _amount(found), allowed, runs


def _amount(found: DifferingValue) -> str:
    if found.by is None:
        return ""
    claimed = 0.0
    with suppress(ValueError):  # a bundle's report may hold any text
        claimed = abs(float(found.claimed))
    is_share_useful = claimed and abs(found.by) < 100 * claimed
    share = f" ({float(f'{100 * found.by / claimed:.2g}'):+g}%)" if is_share_useful else ""
    return f"{found.by:+.4g}{share}"


def _range(spread: Spread) -> str:
    """Use enough digits to tell the two ends apart."""
    width, size = spread.high - spread.low, max(abs(spread.low), abs(spread.high))
    digits = max(4, math.ceil(math.log10(size / width)) + 2) if width else 6
    return f"{spread.low:.{digits}g} to {spread.high:.{digits}g}"


def _metric_row(metric: Metric, report: Reproduction) -> tuple[Cell, ...]:
    key, claimed, reproduced = metric.key, metric.claimed, metric.reproduced
    if not metric.match and not metric.missing:
        # Of a long list, show the value that differs, since both ends would look the same.
        listed = {found.place for result in report.results[:1] for found in result.differences}
        unequal = list(differences(claimed, reproduced, Tolerance(0, 0), key))
        if found := next(
            (d for d in unequal if d.place in listed), unequal[0] if unequal else None
        ):
            key, claimed, reproduced = found.place, found.claimed, found.produced
    status: Cell = Badge("missing" if metric.missing else "mismatch", Tone.BAD)
    if metric.match:
        status = Badge("match", Tone.GOOD)
    elif metric.key in report.timings:
        status = Badge("timing", Tone.UNSURE)
    elif report.results and report.results[0].status is ResultStatus.VARIES:
        status = status_badge(report.results[0])
    shown = "(missing)" if metric.missing else _json(reproduced)
    return shortened(key), _json(claimed), shown, status if report.verdict else ""


def _json(value: JsonValue) -> Code:
    return Code(shortened(json.dumps(value, ensure_ascii=False)))
