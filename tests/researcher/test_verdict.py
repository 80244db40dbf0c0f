from math import inf, nan

import pytest

from reproof.researcher.reproduction.verdict import (
    Findings,
    Judgement,
    Tolerance,
    Verdict,
    conclude,
    judge,
    matches,
)
from reproof.shared.sandbox.interface import Limit, Outcome

DEFAULT = Tolerance(relative=1e-6, absolute=1e-9)


@pytest.mark.parametrize(
    ("claimed", "produced"),
    [
        *[(1000, 1000.0009), (-1000, -1000.0009), (0, 9e-10), (3, 3.0), (10**400, 10**400 + 1)],
        *[(inf, inf), ("a", "a"), (None, None), ({"x": [1, True]}, {"x": [1 + 1e-9, True]})],
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_that_match(claimed, produced):
    assert matches(claimed, produced, DEFAULT)


@pytest.mark.parametrize(
    ("claimed", "produced"),
    [
        *[(1000, 1000.0011), (0, 2e-9), (nan, nan), ([nan], [nan]), (1, nan), (inf, 1e308)],
        *[(inf, -inf), (True, 1), (0, False), ("1", 1), ("a", "A"), (None, 0), (10**400, 1.0)],
        *[([1], [1, 2]), ({"x": 1}, {"x": 1, "y": 2}), ([], {}), ([True], [1])],
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_that_do_not_match(claimed, produced):
    assert not matches(claimed, produced, DEFAULT)


def test_the_relative_tolerance_is_a_share_of_the_claimed_value():
    half = Tolerance(relative=0.5, absolute=0)
    assert (matches(2, 1, half), matches(1, 2, half)) == (True, False)


@pytest.mark.parametrize(
    ("claimed", "exit_code", "limit", "produced", "verdict"),
    [
        ({"a": 1}, 0, None, {"a": 1, "extra": 2}, "reproduced"),
        ({"a": 1, "b": None}, 0, None, {"a": 1}, "mismatch"),
        ({"a": 1}, 1, None, {"a": 1}, "failed"),
        ({"a": 1}, 0, Limit.MEMORY, {"a": 1}, "failed"),
        ({"a": 1}, 0, None, {}, "failed"),
        ({}, 0, None, {"a": 1}, "failed"),
    ],
)
def test_verdicts(claimed, exit_code, limit, produced, verdict):
    run = Outcome(exit_code, b"", 0, limit, 0)
    assert judge(claimed, run, produced, DEFAULT).verdict == verdict


@pytest.mark.parametrize(
    ("metrics", "findings", "data_analysis", "verdict", "reason"),
    [
        ("reproduced", Findings(untraced="abcde"), False, "mismatch", "a, b, c and 2 more"),
        ("reproduced", Findings(unreadable=["why"]), False, "failed", "cannot be traced: why"),
        ("reproduced", Findings(undrawn=["a.pdf"]), False, "mismatch", "write the figure a.pdf"),
        ("mismatch", Findings(build_problems=["why"]), False, "failed", "does not build: why"),
        ("failed", Findings(untraced=["7"]), False, "failed", "manuscript: 7"),
        ("reproduced", Findings(build_unchecked=True), False, "reproduced", "not checked"),
        ("reproduced", Findings(same_without_data=True), False, "reproduced", "hard-coded"),
        ("reproduced", Findings(same_without_data=True), True, "failed", "hard-coded"),
        ("mismatch", Findings(), True, "mismatch", "Metrics."),
    ],
)
def test_the_worst_finding_decides(metrics, findings, data_analysis, verdict, reason):
    judgement = conclude(Judgement(Verdict(metrics), "Metrics."), findings, data_analysis)
    assert judgement.verdict == verdict
    assert judgement.detail.startswith("Metrics.")
    assert reason in judgement.detail
