"""Decides whether runs prove that a change breaks a test.

These are pure rules. They read the runners' structured reports, never their printed output.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count

from reproof.prober.execution.alignment import aligned
from reproof.prober.execution.runs import ProbeRun, ReportedTest, Status

RULE_VERSION = 2
RUNS = 3
"""The runs on each side that every probe gets. One that looks reproduced then gets more."""
_FALSE_REPRODUCTION_ODDS = 10_000


class FindingVerdict(StrEnum):
    """What the runs of one finding's probe show."""

    REPRODUCED = "reproduced"
    FAILS_ON_BOTH = "fails_on_both"
    NOT_REPRODUCED = "not_reproduced"
    FLAKY = "flaky"
    INCONCLUSIVE = "inconclusive"
    NOT_PROBED = "not_probed"


class ProbeOutcome(StrEnum):
    """What a whole job shows. `outcome.py` has the rules."""

    REPRODUCED = "reproduced"
    ACCEPTED = "accepted"
    NOT_REPRODUCED = "not_reproduced"
    PARTLY_CHECKED = "partly_checked"
    NOTHING_TO_CHECK = "nothing_to_check"
    INCOMPLETE = "incomplete"
    NOTHING_CHECKED = "nothing_checked"

    @property
    def passes(self) -> bool:
        """Whether a gate lets the change through."""
        clear = self.NOT_REPRODUCED, self.PARTLY_CHECKED, self.NOTHING_TO_CHECK
        return self in (self.ACCEPTED, *clear)


_FILE_TEST = "(outside any test)"
# A file's verdict is the first of these that any of its tests has.
_PRECEDENCE = (
    FindingVerdict.REPRODUCED,
    FindingVerdict.FLAKY,
    FindingVerdict.FAILS_ON_BOTH,
    FindingVerdict.INCONCLUSIVE,
    FindingVerdict.NOT_REPRODUCED,
)
_UNSETTLED = {
    Status.SKIPPED: "was skipped or is expected to fail",
    Status.ERROR: "had an error in its set-up or clean-up, or lacks a module or a file",
}


@dataclass(frozen=True)
class RunJudgement:
    """A verdict, with the sentence that explains it."""

    verdict: FindingVerdict
    detail: str
    tests: tuple[str, ...] = ()
    """The tests that have this verdict."""
    runs: int = RUNS
    """How many runs on each side it rests on."""


def why_unusable(run: ProbeRun) -> str | None:
    """Return the reason that this run cannot serve as evidence, or None if it can."""
    outcome, report = run.outcome, run.report
    if outcome.limit:
        return f"the run hit the {outcome.limit} limit"
    if report is None:
        return f"the run exited early, with code {outcome.exit_code} and no readable report"
    if report.foreign:
        return f"the run loaded code that is not this side's: {', '.join(report.foreign[:3])}"
    if report.load_error is not None:
        return f"the probe did not load: {report.load_error}"
    if report.interruption is not None:
        return f"the run exited early: {report.interruption}"
    if not report.results:
        return "no test ran"
    if left := [result.test for result in report.results if result.status is Status.UNFINISHED]:
        return f"the run exited early, before {left[0]} had ended"
    if len(run.tests) < len(report.results):
        return "two tests have the same name"
    red = any(result.status in (Status.FAILED, Status.ERROR) for result in report.results)
    if outcome.exit_code != int(red):
        shown = "a failure" if red else "no failure"
        return f"the report shows {shown}, which disagrees with exit code {outcome.exit_code}"
    return None


def why_uncompared(base: ProbeRun, head: ProbeRun) -> str | None:
    """Return why these aligned runs leave a test that could show a regression unchecked."""
    for side, run in (("base", base), ("head", head)):
        if reason := why_unusable(run):
            return f"on the {side}, {reason}"
    if not (passing := passes(base)):
        first = next(iter(base.tests.values()))
        return (
            f"no test passes on the base, where {first.test} is `{first.status}`: {first.message}"
        )
    if left := sorted(passing - passes(head) - failures(head).keys()):
        return _judge_test(left[0], [base.tests[left[0]]], [head.tests.get(left[0])]).detail
    return None


def runs_to_reproduce(chances: int, *, is_second_try: bool = False) -> int:
    """Return how many runs on each side make a false `reproduced` rarer than 1 in 10,000.

    A test that fails at random with probability p passes n times and fails n times with
    probability (p(1 - p))^n, which is at most 1 / 4^n. Each test of the file, in each draft that a
    model may write, is one more chance. A second try gets only the odds that the first left over.
    """
    odds = 1 / _FALSE_REPRODUCTION_ODDS
    if is_second_try:
        odds -= chances / 4 ** runs_to_reproduce(chances)
    return next(runs for runs in count(RUNS) if chances / 4**runs < odds)


def judge_first_runs(base: ProbeRun, head: ProbeRun) -> RunJudgement:
    """Say whether one aligned run on each side looks reproduced, and so is worth repeating."""
    passing = passes(base)
    if tests := tuple(test for test in failures(head) if test in passing):
        return RunJudgement(FindingVerdict.REPRODUCED, _broken(head.tests[tests[0]], 1), tests, 1)
    return RunJudgement(FindingVerdict.NOT_REPRODUCED, "No test fails only on the head.", runs=1)


def has_passing_test(base: Sequence[ProbeRun], head: Sequence[ProbeRun]) -> bool:
    """Whether a test passes on both sides, and each that passes on the base ran on the head.

    Such a file has checked something, even if another of its tests is skipped or faulty.
    """
    before, after = (set.intersection(*map(passes, runs)) for runs in (base, head))
    return bool(before & after) and all(before <= passes(run) | {*failures(run)} for run in head)


def judge(
    base: Sequence[ProbeRun], head: Sequence[ProbeRun], *, changed: bool = True
) -> RunJudgement:
    """Judge a test file by its runs. `changed` says whether any other file differs."""
    base, head = aligned(base, head)
    for side, runs in (("base", base), ("head", head)):
        if reason := next(filter(None, map(why_unusable, runs)), None):
            return RunJudgement(FindingVerdict.INCONCLUSIVE, f"On the {side}, {_sentence(reason)}")
    if min(len(base), len(head)) < RUNS:
        return RunJudgement(
            FindingVerdict.INCONCLUSIVE, f"A verdict needs {RUNS} runs on each side."
        )

    before, after = [run.tests for run in base], [run.tests for run in head]
    each = {
        test: _judge_test(test, [r.get(test) for r in before], [r.get(test) for r in after])
        for test in dict.fromkeys(test for results in before + after for test in results)
        if not _is_unmatched_file_test(test, before + after)
    }
    first = min(each.values(), key=lambda judgement: _PRECEDENCE.index(judgement.verdict))
    tests = tuple(test for test, judgement in each.items() if judgement.verdict is first.verdict)
    if first.verdict is FindingVerdict.REPRODUCED and not changed:
        detail = f"{tests[0]} both passed and failed, though the sides have the same files."
        return RunJudgement(FindingVerdict.FLAKY, detail, tests)
    others = f" The same verdict holds for {len(tests) - 1} more." if len(tests) > 1 else ""
    return RunJudgement(first.verdict, first.detail + others, tests, len(head))


def confirm(
    judgement: RunJudgement,
    control: ProbeRun,
    restored: Sequence[str],
    suspect: str = "the tests' own files or a version string",
) -> RunJudgement:
    """Keep `reproduced` only if the head's code also fails with these files as on the base."""
    reason, failing = why_unusable(control), failures(control)
    tests = tuple(test for test in judgement.tests if test in failing)
    if tests == judgement.tests:
        return judgement
    if tests:
        return _only(judgement, tests, control)
    files = ", ".join(restored[:3]) + (", …" if len(restored) > 3 else "")
    detail = (
        f"{judgement.tests[0]} fails on the head, but the cause may be in {suspect}."
        f" With the base's ({files}), {_sentence(reason or 'it does not fail')}"
    )
    return RunJudgement(FindingVerdict.INCONCLUSIVE, detail, judgement.tests)


def drop_vacuous(
    judgement: RunJudgement, head: ProbeRun, vacuous: Mapping[str, str]
) -> RunJudgement:
    """Keep `reproduced` only for tests of behaviour.

    `vacuous` maps the others to what they read.
    """
    reasons = {test: f"it reads {what}, which proves nothing" for test, what in vacuous.items()}
    return _drop(judgement, head, reasons)


def drop_internal(
    judgement: RunJudgement, head: ProbeRun, needed: Mapping[str, str]
) -> RunJudgement:
    """Keep `reproduced` only for tests that do not just lack an internal name.

    `needed` maps the others to that name.
    """
    reason = "only because it uses the internal name `{}`, which the change moves or reshapes"
    return _drop(judgement, head, {test: reason.format(name) for test, name in needed.items()})


def failures(run: ProbeRun) -> dict[str, str]:
    """Return the message of each test whose body failed. An unusable run has none."""
    results = {} if why_unusable(run) else run.tests
    return {test: r.message for test, r in results.items() if r.status is Status.FAILED}


def passes(run: ProbeRun) -> set[str]:
    results = {} if why_unusable(run) else run.tests
    return {test for test, result in results.items() if result.status is Status.PASSED}


def _is_unmatched_file_test(test: str, runs: Sequence[Mapping[str, ReportedTest]]) -> bool:
    """JavaScript's test for a file's stray errors is absent from a run in which nothing passed."""
    statuses = {run[test].status if test in run else None for run in runs}
    return test == _FILE_TEST and statuses == {Status.PASSED, None}


def _judge_test(
    test: str, base: Sequence[ReportedTest | None], head: Sequence[ReportedTest | None]
) -> RunJudgement:
    for side, results in (("base", base), ("head", head)):
        for result in results:
            if result is None:
                return RunJudgement(
                    FindingVerdict.INCONCLUSIVE, f"On the {side}, {test} did not run."
                )
            if result.status in _UNSETTLED:
                reason = f"{test} {_UNSETTLED[result.status]}: {result.message}"
                return RunJudgement(
                    FindingVerdict.INCONCLUSIVE, f"On the {side}, {_sentence(reason)}"
                )

    before, after = (
        [result for result in results if result and result.status is Status.FAILED]
        for results in (base, head)
    )
    if 0 < len(before) < len(base) or 0 < len(after) < len(head):
        counts = f"{len(before)} of {len(base)} runs on the base and {len(after)} of {len(head)}"
        return RunJudgement(FindingVerdict.FLAKY, f"{test} failed in {counts} on the head.")
    if before and after:
        detail = f"{test} fails on both sides, so it is faulty or the defect is older"
        return RunJudgement(
            FindingVerdict.FAILS_ON_BOTH, _sentence(f"{detail}: {before[0].message}")
        )
    if after:
        return RunJudgement(FindingVerdict.REPRODUCED, _broken(after[0], len(head)))
    seen = "fails on the base and passes on the head" if before else "passes on both sides"
    return RunJudgement(FindingVerdict.NOT_REPRODUCED, f"{test} {seen}.")


def _drop(judgement: RunJudgement, head: ProbeRun, reasons: Mapping[str, str]) -> RunJudgement:
    tests = tuple(test for test in judgement.tests if test not in reasons)
    if tests == judgement.tests:
        return judgement
    if tests:
        return _only(judgement, tests, head)
    detail = f"{judgement.tests[0]} fails on the head, but {reasons[judgement.tests[0]]}."
    return RunJudgement(FindingVerdict.INCONCLUSIVE, detail, judgement.tests)


def _only(judgement: RunJudgement, tests: tuple[str, ...], run: ProbeRun) -> RunJudgement:
    """Narrow a `reproduced` judgement to these tests, which fail in `run`."""
    return replace(judgement, detail=_broken(run.tests[tests[0]], judgement.runs), tests=tests)


def _broken(failure: ReportedTest, runs: int) -> str:
    seen = f"passes on the base and fails on the head, in each of {runs} runs"
    return _sentence(f"{failure.test} {seen}: {failure.message}")


def _sentence(text: str) -> str:
    return f"{text.rstrip(':. ')}."
