"""A share of cases, with how far it can be trusted."""

from collections.abc import Sequence
from math import sqrt

from reproof.shared.values import Value

_Z = 1.959964  # the normal distribution's 97.5th percentile


class Rate(Value):
    numerator: int
    denominator: int
    value: float | None
    interval: tuple[float, float] | None
    """Wilson's 95% interval, which holds up for few cases and for shares near 0 or 1."""


def rate(outcomes: Sequence[bool]) -> Rate:
    return share(sum(outcomes), len(outcomes))


def share(hits: int, count: int) -> Rate:
    if not count:
        return Rate(numerator=0, denominator=0, value=None, interval=None)
    centre = hits + _Z**2 / 2
    spread = _Z * sqrt(hits * (count - hits) / count + _Z**2 / 4)
    low, high = (round(abs(centre + side) / (count + _Z**2), 4) for side in (-spread, spread))
    return Rate(numerator=hits, denominator=count, value=hits / count, interval=(low, high))
