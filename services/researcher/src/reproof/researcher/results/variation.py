"""Tells a value that varies from run to run from one that differs the same way each time."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reproof.researcher.results.comparison import MISSING, Tolerance, is_finite, last_digit, matches
from reproof.researcher.results.outcome import ClaimPosition, Spread

FALSE_ALARM = 0.01
"""How often honest noise may put some claim of a file outside its spread, if it is normal."""
_FEW_STEPS = 30
_OUTLIERS = 0.02
"""The share of a table of raw draws that may lie far out, since their noise is seldom normal."""


@dataclass(frozen=True)
class Series:
    """One claimed value, and what each run gave for it."""

    place: str
    claimed: Any
    produced: Sequence[Any]

    def varies(self, tolerance: Tolerance) -> bool:
        first, *others = self.produced
        if self.numbers:  # rounding must not hide that two runs disagree
            allowed = max(tolerance.absolute, tolerance.relative * abs(self.numbers[1]))
            return max(self.numbers[1:]) - min(self.numbers[1:]) > allowed
        return not all(matches(first, other, tolerance) for other in others)

    @cached_property
    def numbers(self) -> list[float]:
        """The claim and then the runs' values, or nothing unless all are finite numbers."""
        values = [self.claimed, *self.produced]
        return (
            [float(v) for v in values]
            if all(is_finite(v) and abs(v) < 1e150 for v in values)
            else []
        )

    @property
    def step(self) -> float:
        """The smallest change that the values can show."""
        return min(map(last_digit, [self.claimed, *self.produced]))

    @property
    def is_precise(self) -> bool:
        """Whether the runs gave it with four or more digits."""
        return bool(self.numbers) and abs(self.numbers[1]) >= 1000 * last_digit(self.produced[0])

    @property
    def is_coarse(self) -> bool:
        """Whether all its values are so few steps apart that runs can agree by chance."""
        if not self.numbers:
            return True
        return max(self.numbers) - min(self.numbers) <= _FEW_STEPS * self.step


def steady(differing: Sequence[Series], tolerance: Tolerance) -> list[Series]:
    """Return those that differ the same way each time.

    Where counts or rounded values vary, some of them repeat by chance, and that proves nothing.
    Nor does any repeat if the number of rows varies, since the same place is then another row.
    """
    repeated = [series for series in differing if not series.varies(tolerance)]
    varying = [series for series in differing if series.varies(tolerance)]
    by_chance = {bool(series.numbers) for series in varying if series.is_coarse}
    if len(varying) < len(repeated):
        return repeated
    if any(MISSING in (series.claimed, *series.produced) for series in varying):
        return []
    return [s for s in repeated if not (s.is_coarse and bool(s.numbers) in by_chance)]


def spread(series: Series, among: int) -> Spread | None:
    """Place the claim by a prediction interval that allows for `among` varying values."""
    if len(series.numbers) < 3:
        return None
    claimed, *runs = series.numbers
    if min(runs) == max(runs) and not series.is_coarse:
        return None  # it is another row's value, as `steady` explains
    position = ClaimPosition.WITHIN
    if not min(runs) <= claimed <= max(runs):
        deviation = max(statistics.stdev(runs), series.step / 2) * math.sqrt(1 + 1 / len(runs))
        reach = _student_quantile(1 - FALSE_ALARM / among, len(runs) - 1) * deviation
        is_near = abs(claimed - statistics.fmean(runs)) <= reach
        position = ClaimPosition.NEAR if is_near else ClaimPosition.OUTSIDE
    return Spread(low=min(runs), high=max(runs), claim=position)


def are_plausible(spreads: Sequence[Spread]) -> bool:
    """Whether the runs could have given a file's claims."""
    outside = sum(each.claim is ClaimPosition.OUTSIDE for each in spreads)
    return outside <= _OUTLIERS * len(spreads)


def _student_quantile(coverage: float, freedom: int) -> float:
    """The two-sided quantile for one or two degrees of freedom. For more, it is too wide."""
    if freedom == 1:
        return math.tan(math.pi * coverage / 2)
    return coverage * math.sqrt(2 / (1 - coverage**2))
