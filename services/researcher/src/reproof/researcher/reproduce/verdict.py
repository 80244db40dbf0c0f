"""The rules that give a study its verdict. They are pure functions, with no I/O."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from reproof.researcher.reproduce.hard_coded import is_measured, looks_hard_coded
from reproof.researcher.results.comparison import (
    Tolerance,
    differences,
    is_finite,
    is_timing,
    matching,
)
from reproof.researcher.results.metrics import Metrics
from reproof.researcher.results.outcome import ResultFile, ResultStatus
from reproof.researcher.study.records import StudyCause
from reproof.shared.sandbox.interface import Outcome

RULE_VERSION = 4


class StudyVerdict(StrEnum):
    """In order from the best to the worst."""

    REPRODUCED = "reproduced"
    """Every shipped result came back afresh, and every other check passed."""
    PARTIAL = "partial"
    """Nothing differs, but some claim could not be checked."""
    MISMATCH = "mismatch"
    """A result differs from the shipped one."""
    FAILED = "failed"
    """The study did not run far enough for any result to be compared."""


class DataResponse(StrEnum):
    """Whether the results change when the data is changed."""

    RESPONDS = "responds"
    """The results change with the data."""
    UNCHANGED = "unchanged"
    """A result stays the same when the data changes, is typed in the code, or is read from a
    cache."""
    UNKNOWN = "unknown"
    """The data could not be changed, or the code did not run on the changed data."""
    NO_DATA = "no_data"
    """The study has no data, or its code writes all of it."""


@dataclass(frozen=True)
class StudyJudgement:
    """A verdict with its reasons, and the keys of the metrics that match or are timings."""

    verdict: StudyVerdict
    detail: str
    matched: frozenset[str] = frozenset()
    timings: frozenset[str] = frozenset()


@dataclass(frozen=True)
class OtherChecks:
    """What the checks of documents, result files and data use found."""

    untraced: Sequence[str] = ()
    unconfirmed: Sequence[str] = ()
    """Numbers that may match only by chance, or that are untraced outside `manuscript/`."""
    unreadable: Sequence[str] = ()
    unread_documents: Sequence[str] = ()
    undrawn: Sequence[str] = ()
    build_problems: Sequence[str] = ()
    build_unchecked: bool = False
    results: Sequence[ResultFile] = ()
    causes: Sequence[StudyCause] = ()
    data_response: DataResponse | None = None
    data_detail: str = ""
    widened: Sequence[str] = ()
    """The results that are held to a wider tolerance, which the study itself sets."""


def judge(
    claimed: Metrics,
    run: Outcome,
    produced: Metrics,
    tolerance: Tolerance,
    unstable: frozenset[str] = frozenset(),
) -> StudyJudgement:
    """Judge the metrics. `unstable` has the dotted keys of the values that varied between runs."""
    if run.limit:
        return StudyJudgement(StudyVerdict.FAILED, f"The command hit the {run.limit} limit.")
    if run.exit_code != 0:
        return StudyJudgement(StudyVerdict.FAILED, f"The command exited {run.exit_code}.")
    if not claimed:
        return StudyJudgement(StudyVerdict.FAILED, "The study claims no metrics.")
    if not produced:
        return StudyJudgement(StudyVerdict.FAILED, "The command wrote no metrics.")
    matched = matching(claimed, produced, tolerance)
    timings = frozenset(
        key
        for key in (claimed.keys() & produced.keys()) - matched
        if all(
            is_timing(found, unstable)
            for found in differences(claimed[key], produced[key], tolerance, key)
        )
    )
    verdict, detail = (
        StudyVerdict.REPRODUCED,
        f"{len(matched)} of {len(claimed)} claimed metrics match.",
    )
    if timings:
        verdict = StudyVerdict.PARTIAL
        detail += (
            f" Timings depend on the machine and cannot be checked: {list_some(sorted(timings))}."
        )
    if len(matched | timings) < len(claimed):
        verdict = StudyVerdict.MISMATCH
    return StudyJudgement(verdict, detail, matched, timings)


def with_metrics_row(
    judgement: StudyJudgement, claimed: Metrics, row: ResultFile
) -> StudyJudgement:
    """Take back a mismatch if only dates or paths differ, or if the claim fits what varies."""
    if judgement.verdict is not StudyVerdict.MISMATCH:
        return judgement
    if row.status is ResultStatus.SAME:
        detail = f"{len(claimed)} of {len(claimed)} claimed metrics match."
        return StudyJudgement(StudyVerdict.REPRODUCED, detail, frozenset(claimed))
    if row.status in (ResultStatus.VARIES, ResultStatus.TIMINGS, ResultStatus.UNCLEAR):
        verdict = StudyVerdict.MISMATCH if row.contradicts_claim else StudyVerdict.PARTIAL
        return replace(judgement, verdict=verdict, detail=f"{judgement.detail} {row.detail}")
    return judgement


def judge_results(rows: Sequence[ResultFile], has_failed_steps: bool) -> StudyJudgement:
    """Judge a study with no metrics file. `conclude` adds what each row and cause means."""
    unchecked = (ResultStatus.NOT_REGENERATED, ResultStatus.NOT_COMPARED)
    if all(row.status in unchecked and not row.compared for row in rows):
        verdict = StudyVerdict.FAILED if has_failed_steps else StudyVerdict.PARTIAL
        return StudyJudgement(verdict, "No result could be compared.")
    same = sum(row.status is ResultStatus.SAME for row in rows)
    return StudyJudgement(StudyVerdict.REPRODUCED, f"{same} of {len(rows)} results are the same.")


def responding(claimed: Metrics, changed: Metrics, tolerance: Tolerance) -> set[str]:
    """Return the keys of the single values that a run on changed data moved off their claims."""
    return {
        key
        for key in claimed.keys() & changed.keys() - matching(claimed, changed, tolerance)
        if is_finite(changed[key]) or not is_finite(claimed[key])
    }


def not_from_data(
    claimed: Metrics, responded: Collection[str], written_out: Collection[str]
) -> list[str]:
    """Return the single values that keep a study from being shown to come from its data.

    One result that responds is usually enough, because a study also reports its settings. A count
    of rows or a checksum does not vouch for a fraction, and nothing vouches for a value that
    never moves and looks hard-coded. `written_out` has those that stand in the code or in a cache.
    """
    measured = [key for key, value in claimed.items() if is_measured(key, value)]
    numbers = [key for key, value in claimed.items() if is_finite(value)]
    expected = measured or numbers or list(claimed)
    moved = [key for key in numbers if key in responded and isinstance(claimed[key], float)]
    if not moved and not any(key in responded for key in expected):
        return expected
    return [
        key
        for key in numbers
        if key not in responded
        and looks_hard_coded(key, claimed[key], is_written_out=key in written_out)
    ]


def conclude(
    judgement: StudyJudgement, findings: OtherChecks, data_analysis: bool
) -> StudyJudgement:
    """Combine all the checks. The worst verdict wins, and every reason is given."""
    found = [(judgement.verdict, judgement.detail)]

    def add(verdict: StudyVerdict, opening: str, items: Sequence[str], most: int = 3) -> None:
        if items:
            found.append((verdict, f"{opening} {list_some(items, most).rstrip('.')}."))

    # One cause of each kind is enough here. The report has them all.
    causes = {cause.kind: cause.detail for cause in reversed(findings.causes)}
    found += [(StudyVerdict.PARTIAL, detail) for detail in reversed(causes.values())]
    for status, verdict, opening in _RESULT_REASONS:
        add(verdict, opening, [row.path for row in findings.results if row.status is status])
    outside = [row.path for row in findings.results if row.claim_in_spread is False]
    add(StudyVerdict.MISMATCH, "A claim lies far outside the spread of the runs in", outside)
    add(StudyVerdict.MISMATCH, "Untraced in the manuscript:", findings.untraced)
    add(StudyVerdict.PARTIAL, "Not shown to be a result:", findings.unconfirmed)
    add(StudyVerdict.MISMATCH, "The code does not write the figure", findings.undrawn[:1])
    add(StudyVerdict.FAILED, "The manuscript cannot be traced:", findings.unreadable[:1])
    add(StudyVerdict.PARTIAL, "A document was not checked:", findings.unread_documents, 1)
    problems = [p for p in findings.build_problems if p not in findings.unreadable]
    add(StudyVerdict.FAILED, "The manuscript does not build:", problems[:1])
    add(
        StudyVerdict.REPRODUCED,
        "The study's reproof.toml widens the tolerance of",
        findings.widened,
    )
    if findings.build_unchecked:
        found.append((StudyVerdict.REPRODUCED, "The manuscript's build was not checked."))
    match findings.data_response:
        case DataResponse.UNCHANGED | DataResponse.NO_DATA if data_analysis:
            found.append((StudyVerdict.FAILED, findings.data_detail))
        case DataResponse.UNCHANGED | DataResponse.UNKNOWN:
            found.append((StudyVerdict.PARTIAL, findings.data_detail))
    worst = max((verdict for verdict, _ in found), key=list(StudyVerdict).index)
    return replace(judgement, verdict=worst, detail=" ".join(reason for _, reason in found))


_RESULT_REASONS = (
    (ResultStatus.DIFFERENT, StudyVerdict.MISMATCH, "The run writes other values to"),
    (ResultStatus.NOT_REGENERATED, StudyVerdict.PARTIAL, "The run does not make afresh"),
    (ResultStatus.VARIES, StudyVerdict.PARTIAL, "The values vary from run to run in"),
    (ResultStatus.UNCLEAR, StudyVerdict.PARTIAL, "A person must judge what differs in"),
    (ResultStatus.TIMINGS, StudyVerdict.PARTIAL, "Timings, which cannot be checked, differ in"),
    (ResultStatus.NOT_COMPARED, StudyVerdict.PARTIAL, "The values could not be compared in"),
)


def list_some(items: Sequence[str], most: int = 3) -> str:
    more = len(items) - most
    return ", ".join(items[:most]) + (f" and {more} more" if more > 0 else "")
