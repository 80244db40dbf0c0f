"""Judges a shipped result against what one or more fresh runs wrote."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from reproof.researcher.results.comparators.protocol import Pairing
from reproof.researcher.results.comparators.registry import comparator_for
from reproof.researcher.results.comparison import (
    Tolerance,
    ValueDifference,
    allowed_difference,
    is_finite,
    matches,
    names_a_clock,
    names_a_duration,
)
from reproof.researcher.results.figure_runs import FigureFindings, FigureJudge
from reproof.researcher.results.metrics import Metrics, WrittenFloat, reportable
from reproof.researcher.results.outcome import (
    ClaimPosition,
    DifferingValue,
    ResultFile,
    ResultStatus,
    Spread,
)
from reproof.researcher.results.pictures import has_same_pixels
from reproof.researcher.results.stamps import without_stamps
from reproof.researcher.results.variation import Series, are_plausible, spread, steady
from reproof.shared.errors import InputError
from reproof.shared.text import printable

MAX_RESULT_BYTES = 32 << 20
MAX_SHOWN = 20
_MAX_QUOTABLE_BYTES = 256 << 10
_HOLDS_PICTURES = ("notebook", "document")
_MESSAGE = re.compile(r"line \d+.*… \w+\)$")
"""The place of a number that a line of text gives with a unit of time."""


def compare_result(
    path: str, shipped: bytes, runs: Sequence[bytes], tolerance: Tolerance, judge: FigureJudge
) -> ResultFile:
    """Compare the shipped bytes with those of each run that wrote the file, in order.

    Call it again with one more run while the result `needs_another_run`.
    A file that cannot be read gives a status, never an exception.
    """
    comparator = comparator_for(path)
    result = ResultFile(
        path=path,
        status=ResultStatus.NOT_REGENERATED,
        kind=comparator.kind,
        runs=len(runs),
        rtol=tolerance.relative,
        atol=tolerance.absolute,
    )
    if not runs:
        return _with(result, ResultStatus.NOT_REGENERATED, "The run did not write it.")
    if not holds_results(path, shipped):
        return _with(result, ResultStatus.NOT_COMPARED, "The shipped file holds no results.")
    if all(is_identical(fresh, shipped) for fresh in runs):
        return _with(result, ResultStatus.SAME, "The file is identical.", compared=1)
    try:
        if max(map(len, (shipped, *runs))) > MAX_RESULT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_RESULT_BYTES >> 20} MiB")
        distinct = {without_stamps(fresh): fresh for fresh in runs}
        paired = {key: comparator.pair(path, shipped, fresh) for key, fresh in distinct.items()}
        pairings = [paired[without_stamps(fresh)] for fresh in runs]
        figures = judge.judge([pairing.figures for pairing in pairings])
    except InputError as error:
        return _with(
            result, ResultStatus.NOT_COMPARED, f"Its bytes differ, and {_text(str(error))}."
        )
    return _judged(result, pairings, figures, tolerance)


def is_identical(one: bytes, other: bytes) -> bool:
    """Whether two files have the same bytes, apart from when and how they were saved."""
    return without_stamps(one) == without_stamps(other)


def has_changed(path: str, before: bytes, after: bytes, tolerance: Tolerance) -> bool:
    """Whether two runs in one environment wrote other values. There, every pixel counts."""
    if is_identical(before, after):
        return False
    try:
        pairing = comparator_for(path).pair(path, before, after)
        if not all(has_same_pixels(old, new) for _, old, new in pairing.figures):
            return True
    except InputError:
        return _is_opaque(path, before)
    return bool(pairing.unclear and not pairing.not_run) or any(
        not matches(found.claimed, found.produced, tolerance)
        and not (is_finite(found.claimed) and names_a_clock(found.place))
        for found in pairing.unequal
    )


def holds_results(path: str, content: bytes) -> bool:
    """Whether the file claims anything. An empty file or a notebook with no outputs does not."""
    comparator = comparator_for(path)
    if not content.strip():
        return False
    if comparator.kind == "notebook" or len(content) < 100:
        with suppress(InputError):
            return bool(comparator.values(path, content))
    return True


def quotable_values(path: str, content: bytes) -> Metrics:
    """Return the values that a paper may quote. A large or unreadable file has none."""
    comparator = comparator_for(path)
    if len(content) <= _MAX_QUOTABLE_BYTES or comparator.kind in _HOLDS_PICTURES:
        with suppress(InputError):
            return dict(comparator.values(path, content))
    return {}


def _is_opaque(path: str, content: bytes) -> bool:
    """Whether the file can be compared only by its bytes, as a pickle or an `.rds` can."""
    try:
        comparator_for(path).values(path, content)
    except InputError:
        return True
    return False


def _judged(
    result: ResultFile, pairings: Sequence[Pairing], figures: FigureFindings, tolerance: Tolerance
) -> ResultFile:
    first, runs = pairings[0], len(pairings)
    differing, timings, messages = [], [], list(_series([p.clock_readings for p in pairings]))
    for series in _series([pairing.unequal for pairing in pairings]):
        if all(matches(series.claimed, value, tolerance) for value in series.produced):
            continue
        varies = series.varies(tolerance)
        # No clock gives the same many digits twice, whatever the value is called.
        is_clock = names_a_clock(series.place) and (varies or runs == 1 or not series.is_precise)
        if not series.numbers or not (is_clock or (varies and names_a_duration(series.place))):
            differing.append(series)
        elif is_clock and varies and _MESSAGE.search(series.place):
            messages.append(series)  # such as "Finished in 3.2 s", which claims nothing
        else:
            timings.append(series)

    fixed = steady(differing, tolerance)
    places = {series.place for series in fixed}
    varying = [series for series in differing if series.place not in places]
    spreads = {series.place: spread(series, len(varying)) for series in varying}
    varying.sort(key=lambda series: _is_plausible(spreads[series.place]))
    unclear = list(_series([pairing.unclear for pairing in pairings]))
    shown = [
        *(_shown(series, tolerance) for series in fixed[:MAX_SHOWN]),
        *figures.different,
        *(_shown(s, tolerance, spreads[s.place], varies=True) for s in varying[:MAX_SHOWN]),
        *figures.varying,
        *(_shown(series, tolerance) for series in unclear[:MAX_SHOWN]),
        *figures.unclear,
    ]
    compared = first.compared + len(first.figures) - len(timings)
    wrong, moving = len(fixed) + len(figures.different), len(varying) + len(figures.varying)
    result = result.model_copy(
        update={
            "compared": compared,
            "differing": wrong + moving,
            "differences": tuple(shown[:MAX_SHOWN]),
            "timings": tuple(_shown(s, tolerance) for s in (timings + messages)[:MAX_SHOWN]),
            "pictures": figures.pictures,
        }
    )
    is_one_figure = compared == 1 and first.figures
    if wrong:
        what = (
            "The figure differs" if is_one_figure else _share(wrong, compared, "differs", "differ")
        )
        again = f", the same way in each of {runs} runs" if runs > 1 else ""
        return _with(result, ResultStatus.DIFFERENT, f"{what}{again}.")
    if moving:
        what = "The figure varies" if is_one_figure else _share(moving, compared, "varies", "vary")
        found = [its for its in spreads.values() if its]
        detail = f"{what} over {runs} runs.{_about_spread(found)}"
        in_spread = are_plausible(found) if found else None
        return _with(result, ResultStatus.VARIES, detail, claim_in_spread=in_spread)
    if first.not_run:
        detail = f"The run gave no output for {len(first.not_run)} cells, from {first.not_run[0]}."
        detail += " No number differs in the other cells." if compared > 0 else ""
        return _with(result, ResultStatus.NOT_REGENERATED, detail)
    if unclear or figures.unclear:
        detail = "No number differs, but some wording or layout does."
        return _with(
            result, ResultStatus.UNCLEAR, detail if unclear else figures.unclear[0].reproduced
        )
    if timings:
        return _with(
            result, ResultStatus.TIMINGS, "Only timings differ, as they do between machines."
        )
    if compared <= len(messages) - len(first.clock_readings) or compared <= 0:
        return _with(result, ResultStatus.NOT_COMPARED, "It holds only dates, paths or timings.")
    detail = f"All {compared:,} values match." if compared > 1 else "Its value matches."
    return _with(result, ResultStatus.SAME, "The figure matches." if is_one_figure else detail)


def _series(runs: Sequence[Iterable[ValueDifference]]) -> Iterable[Series]:
    """Join the runs by place. Where a run has no difference, it gave the claimed value."""
    by_place: list[dict[str, ValueDifference]] = []
    for run in runs:
        seen: Counter[str] = Counter()
        by_place.append({})
        for found in run:
            seen[found.place] += 1
            repeat = f" (no. {seen[found.place]})" if seen[found.place] > 1 else ""
            by_place[-1][found.place + repeat] = found
    for place, found in {p: d for run in by_place for p, d in run.items()}.items():
        produced = [run[place].produced if place in run else found.claimed for run in by_place]
        yield Series(place, found.claimed, produced)


def _is_plausible(found: Spread | None) -> bool:
    return found is None or found.claim is not ClaimPosition.OUTSIDE


def _about_spread(spreads: Sequence[Spread]) -> str:
    count = Counter(each.claim for each in spreads)
    if far := count[ClaimPosition.OUTSIDE]:
        return f" {far:,} of the claims {'lies' if far == 1 else 'lie'} far outside that spread."
    if count[ClaimPosition.NEAR]:
        return " Each claim lies in or near that spread."
    return " Each claim lies in that spread." if spreads else ""


def _share(count: int, total: int, one: str, many: str) -> str:
    if total <= 1:
        return f"Its value {one}"
    return f"{count:,} of {max(total, count):,} values {one if count == 1 else many}"


def _shown(
    series: Series, tolerance: Tolerance, found: Spread | None = None, *, varies: bool = False
) -> DifferingValue:
    unlike = (v for v in series.produced if not matches(series.claimed, v, tolerance))
    produced = next(unlike, series.produced[0])
    claimed_text, produced_text = _texts(series.claimed, produced)
    return DifferingValue(
        place=_text(series.place),
        claimed=claimed_text,
        reproduced=produced_text,
        by=float(produced - series.claimed) if series.numbers else None,
        allowed=float(allowed_difference(series.claimed, produced, tolerance))
        if series.numbers
        else None,
        varies=varies,
        spread=found,
    )


def _texts(claimed: Any, produced: Any) -> tuple[str, str]:
    """Show both values. Long texts are cut so that their first difference is in view."""
    if isinstance(claimed, str) and isinstance(produced, str):
        same = next(
            (n for n, (a, b) in enumerate(zip(claimed, produced, strict=False)) if a != b), 0
        )
        if printable(claimed) == printable(produced):
            return _text(ascii(claimed)), _text(ascii(produced))
        if same > 120:
            claimed, produced = f"…{claimed[same - 40 :]}", f"…{produced[same - 40 :]}"
    elif isinstance(claimed, str) != isinstance(produced, str) and str(claimed) == str(produced):
        return _text([claimed])[1:-1], _text([produced])[1:-1]
    return _text(claimed), _text(produced)


def _text(value: Any) -> str:
    value = value.text if isinstance(value, WrittenFloat) else reportable(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return printable(text[:200]) or "(empty)"


def _with(result: ResultFile, status: ResultStatus, detail: str, **changes: object) -> ResultFile:
    return result.model_copy(update={"status": status, "detail": detail, **changes})
