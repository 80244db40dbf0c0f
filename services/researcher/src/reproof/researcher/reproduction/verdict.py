"""When a study's numbers have come back. Pure rules, with no I/O."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction
from typing import Any

from reproof.researcher.reproduction.metrics import Metrics
from reproof.shared.sandbox.interface import Outcome

RULE_VERSION = 3


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    MISMATCH = "mismatch"
    FAILED = "failed"


@dataclass(frozen=True)
class Tolerance:
    relative: float
    absolute: float


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    detail: str
    matched: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Findings:
    """What the checks beside the comparison of metrics found."""

    untraced: Sequence[str] = ()
    unreadable: Sequence[str] = ()
    undrawn: Sequence[str] = ()
    build_problems: Sequence[str] = ()
    build_unchecked: bool = False
    same_without_data: bool = False


def judge(claimed: Metrics, run: Outcome, produced: Metrics, tolerance: Tolerance) -> Judgement:
    if run.limit:
        return Judgement(Verdict.FAILED, f"The command hit the {run.limit} limit.")
    if run.exit_code != 0:
        return Judgement(Verdict.FAILED, f"The command exited {run.exit_code}.")
    if not claimed:
        return Judgement(Verdict.FAILED, "The study claims no metrics.")
    if not produced:
        return Judgement(Verdict.FAILED, "The command wrote no metrics.")
    matched = matching(claimed, produced, tolerance)
    verdict = Verdict.REPRODUCED if len(matched) == len(claimed) else Verdict.MISMATCH
    return Judgement(verdict, f"{len(matched)} of {len(claimed)} claimed metrics match.", matched)


def conclude(judgement: Judgement, findings: Findings, data_analysis: bool) -> Judgement:
    """The worst verdict wins, and every reason is given."""
    verdicts, reasons = {judgement.verdict}, [judgement.detail]
    if findings.untraced:
        verdicts.add(Verdict.MISMATCH)
        more = len(findings.untraced) - 3
        listed = ", ".join(findings.untraced[:3]) + (f" and {more} more" if more > 0 else "")
        reasons.append(f"Untraced in the manuscript: {listed}.")
    if findings.undrawn:
        verdicts.add(Verdict.MISMATCH)
        reasons.append(f"The code does not write the figure {findings.undrawn[0]}.")
    if findings.unreadable:
        verdicts.add(Verdict.FAILED)
        reasons.append(f"The manuscript cannot be traced: {findings.unreadable[0]}.")
    if problems := [p for p in findings.build_problems if p not in findings.unreadable]:
        verdicts.add(Verdict.FAILED)
        reasons.append(f"The manuscript does not build: {problems[0].rstrip('.')}.")
    if findings.build_unchecked:
        reasons.append("The manuscript's build was not checked.")
    if findings.same_without_data:
        verdicts.add(Verdict.FAILED if data_analysis else Verdict.REPRODUCED)
        reasons.append("The same metrics come back with data/ empty, so they may be hard-coded.")
    worst = next(v for v in (Verdict.FAILED, Verdict.MISMATCH, Verdict.REPRODUCED) if v in verdicts)
    return replace(judgement, verdict=worst, detail=" ".join(reasons))


def matching(claimed: Metrics, produced: Metrics, tolerance: Tolerance) -> frozenset[str]:
    return frozenset(
        key
        for key, value in claimed.items()
        if key in produced and matches(value, produced[key], tolerance)
    )


def matches(claimed: Any, produced: Any, tolerance: Tolerance) -> bool:
    """Numbers within the tolerance, inside lists and objects too; all else equal."""
    if _is_number(claimed) and _is_number(produced):
        if any(isinstance(n, float) and not math.isfinite(n) for n in (claimed, produced)):
            return bool(claimed == produced)  # which NaN never is
        # Exact arithmetic, because JSON's integers may be too large for a float.
        expected = Fraction(claimed)
        allowed = max(Fraction(tolerance.absolute), Fraction(tolerance.relative) * abs(expected))
        return abs(Fraction(produced) - expected) <= allowed
    if isinstance(claimed, list) and isinstance(produced, list):
        return len(claimed) == len(produced) and all(
            matches(*pair, tolerance) for pair in zip(claimed, produced, strict=True)
        )
    if isinstance(claimed, dict) and isinstance(produced, dict):
        return claimed.keys() == produced.keys() and all(
            matches(value, produced[key], tolerance) for key, value in claimed.items()
        )
    return type(claimed) is type(produced) and bool(claimed == produced)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
