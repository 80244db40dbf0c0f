"""What the cases add up to. It counts the verdicts that they carry, and gives none."""

from collections import Counter
from collections.abc import Sequence

from reproof.replayer.rates import Rate, rate, share
from reproof.replayer.report.cases import Case
from reproof.replayer.verdict import FixVerdict, Prefix, Verdict
from reproof.shared.values import Value


class Headline(Value):
    replayability: Rate
    signature_strict: Rate
    output_strict: Rate
    fix_flip: Rate
    fix_flip_nonzero: Rate
    fix_flip_attempt_1: Rate
    fix_flip_strict: Rate


class PrefixFidelity(Value):
    """Each is a share of the steps that were replayed before a case."""

    confirmed: Rate
    returncode_mismatches: Rate
    output_mismatches: Rate
    unknown_expectations: Rate
    unreplayable: Rate
    output_drift: Rate


class AttemptRate(Rate):
    """Flipped or substituted, of the cases that came to this attempt."""

    attempt: int


class FixTotals(Value):
    by_attempt: tuple[AttemptRate, ...]
    vacuous: Rate
    """Of all attempts."""
    no_model_fix: dict[str, int]


class CheckTotals(Value):
    """Passes, of the cases in which the check was tried."""

    without_fix: Rate
    with_fix: Rate


class ImageFailure(Value):
    image: str | None
    cases: int
    detail: str


def headline(cases: Sequence[Case]) -> Headline:
    fixed = [
        (case, case.fix)
        for case in cases
        if case.fix and any(each.run for each in case.fix.attempts)
    ]
    return Headline(
        replayability=rate([case.replayable for case in cases]),
        signature_strict=rate([case.verdict is Verdict.REPRODUCED for case in cases]),
        output_strict=rate([case.output_strict for case in cases]),
        fix_flip=rate([fix.verdict.succeeded for _, fix in fixed]),
        fix_flip_nonzero=rate([fix.verdict.succeeded for case, fix in fixed if case.returncode]),
        fix_flip_attempt_1=rate([fix.attempts[0].verdict.succeeded for _, fix in fixed]),
        fix_flip_strict=rate([fix.verdict is FixVerdict.FLIPPED for _, fix in fixed]),
    )


def prefix_fidelity(prefixes: Sequence[Prefix]) -> PrefixFidelity:
    """From one prefix a trajectory: its cases share their steps, which must not count twice."""
    executed = sum(prefix.executed for prefix in prefixes)
    return PrefixFidelity(
        confirmed=share(sum(p.confirmed for p in prefixes), executed),
        returncode_mismatches=share(sum(p.returncode_mismatches for p in prefixes), executed),
        output_mismatches=share(sum(p.output_mismatches for p in prefixes), executed),
        unknown_expectations=share(sum(p.unknown_expectations for p in prefixes), executed),
        unreplayable=share(sum(p.unreplayable for p in prefixes), executed),
        output_drift=share(sum(len(p.output_drift) for p in prefixes), executed),
    )


def fix_totals(cases: Sequence[Case]) -> FixTotals:
    tries = [[attempt.verdict for attempt in case.fix.attempts] for case in cases if case.fix]
    by_attempt = (
        rate([verdicts[index].succeeded for verdicts in tries if index < len(verdicts)])
        for index in range(max(map(len, tries), default=0))
    )
    return FixTotals(
        by_attempt=tuple(AttemptRate(**dict(r), attempt=n) for n, r in enumerate(by_attempt, 1)),
        vacuous=rate([verdict is FixVerdict.VACUOUS for each in tries for verdict in each]),
        no_model_fix=Counter(str(case.no_model_fix.reason) for case in cases if case.no_model_fix),
    )


def check_totals(cases: Sequence[Case]) -> CheckTotals:
    checks = [case.check for case in cases if case.check]
    return CheckTotals(
        without_fix=rate([check.without_fix.passed is True for check in checks]),
        with_fix=rate([check.with_fix.passed is True for check in checks if check.with_fix]),
    )


def image_failures(cases: Sequence[Case]) -> tuple[ImageFailure, ...]:
    failed = [case for case in cases if case.verdict is Verdict.IMAGE_UNAVAILABLE]
    details = {case.image: case.detail for case in failed}
    counts = Counter(case.image for case in failed)
    return tuple(ImageFailure(image=i, cases=n, detail=details[i]) for i, n in counts.items())
