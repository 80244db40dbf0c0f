from dataclasses import replace
from itertools import product

import pytest

from reproof.prober.execution.runs import ProbeRun, ReportedTest, RunReport, Status
from reproof.prober.probe.verdict import (
    FindingVerdict,
    confirm,
    has_passing_test,
    judge,
    runs_to_reproduce,
)
from reproof.shared.sandbox.interface import Limit, Outcome


def run(exit_code=None, limit=None, report=None, **tests):
    red = bool({"failed", "error"} & set(tests.values()))
    outcome = Outcome(int(red) if exit_code is None else exit_code, b"", 0, limit, 0.1)
    results = [ReportedTest(test=test, status=status) for test, status in tests.items()]
    return ProbeRun(outcome, RunReport(results=results, **(report or {})))


PASS, FAIL = run(a="passed"), run(a="failed")


def test_of_all_mixes_of_statuses_only_three_passes_and_three_failures_reproduce():
    runs = [run(a=status) for status in Status]
    mixes = product(runs, repeat=6)
    reproducing = [
        mix for mix in mixes if judge(mix[:3], mix[3:]).verdict is FindingVerdict.REPRODUCED
    ]
    assert reproducing == [(PASS, PASS, PASS, FAIL, FAIL, FAIL)]


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [
        ([FAIL] * 3, [FAIL] * 3, "fails_on_both"),
        ([PASS] * 3, [PASS] * 3, "not_reproduced"),
        ([FAIL] * 3, [PASS] * 3, "not_reproduced"),
        ([FAIL] * 3, [run(a="passed", **{"(outside any test)": "passed"})] * 3, "not_reproduced"),
        ([PASS] * 3, [FAIL, FAIL, PASS], "flaky"),
        ([PASS, FAIL, PASS], [FAIL] * 3, "flaky"),
        ([PASS] * 2, [FAIL] * 2, "inconclusive"),
        ([], [], "inconclusive"),
        ([PASS] * 3, [run(b="failed")] * 3, "inconclusive"),
        ([run(a="passed", b="failed")] * 3, [run(a="passed", b="failed")] * 3, "fails_on_both"),
        ([run(a="passed", b="skipped")] * 3, [run(a="passed", b="skipped")] * 3, "inconclusive"),
        ([PASS] * 3, [run(a="failed", b="passed"), FAIL, run(a="passed", b="failed")], "flaky"),
    ],
)
def test_other_outcomes_have_their_own_verdicts(base, head, verdict):
    assert judge(base, head).verdict == verdict


@pytest.mark.parametrize(
    ("last", "reason"),
    [
        *((run(a="failed", limit=limit), f"{limit} limit") for limit in Limit),
        (run(a="failed", exit_code=0), "disagrees with exit code 0"),
        (run(a="failed", exit_code=139), "disagrees with exit code 139"),
        (run(a="passed", exit_code=1), "disagrees with exit code 1"),
        (replace(FAIL, report=None), "no readable report"),
        (run(a="failed", report={"foreign": ["calc from /opt"]}), "calc from /opt"),
        (run(a="failed", report={"load_error": ""}), "did not load"),
        (run(a="failed", report={"interruption": "Exit"}), "exited early"),
        (run(a="failed", b="unfinished"), "before b had ended"),
        (run(), "no test ran"),
    ],
)
def test_one_unsound_run_makes_the_verdict_inconclusive(last, reason):
    judgement = judge([PASS] * 3, [FAIL, FAIL, last])
    assert judgement.verdict is FindingVerdict.INCONCLUSIVE
    assert reason in judgement.detail


def test_one_broken_test_is_enough_and_is_named():
    judgement = judge([run(a="failed", b="passed")] * 3, [run(a="failed", b="failed")] * 3)
    assert (judgement.verdict, judgement.tests) == (FindingVerdict.REPRODUCED, ("b",))


@pytest.mark.parametrize(("chances", "runs"), [(1, 7), (3, 8), (100, 10), (3000, 13)])
def test_a_random_failure_is_reproduced_less_than_once_in_10_000_at_any_rate(chances, runs):
    def worst(runs):
        return max(chances * (p / 1000 * (1 - p / 1000)) ** runs for p in range(1001))

    assert runs_to_reproduce(chances) == runs
    assert worst(runs) < 1e-4 < worst(runs - 1)
    assert worst(runs) + worst(runs_to_reproduce(chances, is_second_try=True)) < 1e-4


@pytest.mark.parametrize(
    ("base", "head", "checked"),
    [
        (run(a="passed", b="skipped"), run(a="passed", b="skipped"), True),
        (run(a="passed", b="passed"), run(a="passed", b="error"), False),
        (run(a="skipped"), run(a="skipped"), False),
        (PASS, run(a="passed", limit=Limit.TIME), False),
    ],
)
def test_a_skipped_test_does_not_undo_the_others_unless_the_change_stopped_it(base, head, checked):
    assert has_passing_test([base] * 3, [head] * 3) is checked


def test_identical_sides_never_reproduce():
    assert judge([PASS] * 3, [FAIL] * 3, changed=False).verdict is FindingVerdict.FLAKY


def test_a_control_run_keeps_only_the_tests_that_still_fail():
    both = judge([run(a="passed", b="passed")] * 3, [run(a="failed", b="failed")] * 3)
    assert confirm(both, run(a="passed", b="failed"), ["conftest.py"]).tests == ("b",)
    for control in (PASS, run(a="failed", limit=Limit.TIME)):
        assert confirm(both, control, ["conftest.py"]).verdict is FindingVerdict.INCONCLUSIVE
