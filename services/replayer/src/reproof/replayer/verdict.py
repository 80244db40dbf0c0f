"""The rules that turn what a replay did into verdicts. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from reproof.replayer.signatures import find_signature, find_signs, stable_lines
from reproof.replayer.trajectory import Step
from reproof.shared.sandbox.interface import Limit, Outcome
from reproof.shared.values import Value

RULE_VERSION = 1
"""Raise it with any change here or in signatures.py that could alter a verdict."""

TOLERATED_PERCENT = 10


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not_reproduced"
    DIVERGED = "diverged"
    NO_FAILURE = "no_failure"
    IMAGE_UNAVAILABLE = "image_unavailable"
    ERROR = "error"


class FixVerdict(StrEnum):
    FLIPPED = "flipped"
    SUBSTITUTED = "substituted"
    VACUOUS = "vacuous"
    NOT_FLIPPED = "not_flipped"
    ERROR = "error"

    @property
    def succeeded(self) -> bool:
        return self in (FixVerdict.FLIPPED, FixVerdict.SUBSTITUTED)


class Vacuity(StrEnum):
    """Why a fix proves nothing."""

    DOES_NOTHING = "does-nothing"
    MASKS_STATUS = "masks-status"
    REMOVES_WHAT_FAILED = "removes-what-failed"


class Mismatch(StrEnum):
    RETURNCODE = "returncode"
    OUTPUT = "output"
    """Only where the format has no exit codes."""
    UNKNOWN = "unknown"
    """The recording has nothing to compare with."""
    UNREPLAYABLE = "unreplayable"


class Divergence(Value):
    """A step before k that the replay did not confirm."""

    step_id: int
    kind: Mismatch = Mismatch.RETURNCODE
    recorded: int | None
    replayed: int | None
    limit: Limit | None
    """A limit that the replay hit and the recording did not."""
    reason: str | None = None
    """Why it is unreplayable."""


class Prefix(Value):
    """`executed` is the sum of the five counts after it."""

    executed: int = 0
    confirmed: int = 0
    returncode_mismatches: int = 0
    output_mismatches: int = 0
    unknown_expectations: int = 0
    unreplayable: int = 0
    divergences: tuple[Divergence, ...] = ()
    output_drift: tuple[int, ...] = ()
    """The steps whose output differs from the recording's."""
    cut: bool = False
    """The prefix limit left out steps before k."""
    omitted: int = 0
    """How many."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str
    replayable: bool = False
    """The prefix held and step k gave its recorded code, whether or not for the same reason."""


def divergence(step: Step, run: Outcome) -> Divergence | None:
    if step.returncode is not None and run.exit_code == step.returncode and run.limit is None:
        return None
    as_recorded = step.timed_out and run.limit is Limit.TIME
    return Divergence(
        step_id=step.step_id,
        recorded=step.returncode,
        replayed=run.exit_code,
        limit=None if as_recorded else run.limit,
    )


def tally(prefix: Sequence[Divergence | None]) -> Prefix:
    """From the `divergence` of each step before k."""
    divergences = tuple(found for found in prefix if found)
    unknown = sum(found.recorded is None for found in divergences)
    return Prefix(
        executed=len(prefix),
        confirmed=len(prefix) - len(divergences),
        returncode_mismatches=len(divergences) - unknown,
        unknown_expectations=unknown,
        divergences=divergences,
    )


def judge(prefix: Prefix, step: Step, run: Outcome) -> Judgement:
    """Whether `run`, arm A, is the failure that the recording has at `step`."""
    name = f"Step {step.step_id}"
    if step.returncode == 0 and step.signature is None:
        return Judgement(Verdict.NO_FAILURE, f"{name} was recorded with exit 0 and no signature.")
    if problem := _prefix_problem(prefix):
        return Judgement(Verdict.DIVERGED, problem)
    if run.limit:
        return Judgement(Verdict.NOT_REPRODUCED, f"{name} hit the {run.limit} limit.")
    exited = f"{name} exited {run.exit_code}"
    if run.exit_code != step.returncode:
        return Judgement(Verdict.NOT_REPRODUCED, f"{exited}; the recording has {step.returncode}.")
    if not _fails_alike(step, run):
        detail = f"{exited} as recorded, but does not show the same failure."
        return Judgement(Verdict.NOT_REPRODUCED, detail, replayable=True)
    if step.signature:
        evidence = "with the recorded signature"
    elif step.output.strip():
        evidence = "with the recorded output, which has no signature"
    else:
        evidence = "in silence, as recorded; the exit code is the only evidence"
    return Judgement(Verdict.REPRODUCED, f"{exited} {evidence}.", replayable=True)


def clears(step: Step, run: Outcome) -> bool:
    """Whether a run exits 0 without the failure that was recorded at `step`."""
    if not run.succeeded:
        return False
    shown = {sign.text for sign in find_signs(run.text)}
    return step.signature is None or step.signature.main.text not in shown


def judge_fix(step: Step, fix: Outcome, again: Outcome | None) -> FixVerdict:
    """`again` is step k, run after a fix that `clears` it."""
    if again is None or not clears(step, fix):
        return FixVerdict.NOT_FLIPPED
    passes = clears(step, again) and find_signature(again.text, again.exit_code) is None
    return FixVerdict.FLIPPED if passes else FixVerdict.SUBSTITUTED


def _prefix_problem(prefix: Prefix) -> str | None:
    for found in prefix.divergences:
        if found.limit:
            return f"Step {found.step_id} hit the {found.limit} limit, unlike the recording."
    unconfirmed = prefix.executed - prefix.confirmed
    if unconfirmed * 100 > prefix.executed * TOLERATED_PERCENT:
        return (
            f"{unconfirmed} of {prefix.executed} earlier steps gave another exit code or have none "
            f"recorded, which is more than {TOLERATED_PERCENT}%."
        )
    return None


def _fails_alike(step: Step, run: Outcome) -> bool:
    recorded, replayed = step.signature, find_signature(run.text, run.exit_code)
    if recorded is None or not recorded.signs:
        # Any failure can exit 1 and end on a stock message, so here all the output must agree.
        return recorded == replayed and _same_lines(step, run)
    if replayed is None or replayed.last != recorded.last:
        return False
    if step.truncated:
        # The replay may show more, from the part that was cut.
        return set(recorded.signs) <= set(replayed.signs)
    return recorded.main == replayed.main and set(recorded.signs) == set(replayed.signs)


def _same_lines(step: Step, run: Outcome) -> bool:
    """In any order: listings and the two streams' interleaving vary."""
    recorded, replayed = stable_lines(step.output), stable_lines(run.text)
    if step.truncated:
        return bool(recorded) and set(recorded) <= set(replayed) and replayed[-1] in recorded
    return sorted(recorded) == sorted(replayed)
