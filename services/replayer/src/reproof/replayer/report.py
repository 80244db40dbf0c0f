"""The `replay` report."""

from collections.abc import Sequence
from typing import Literal

from reproof.replayer.events import (
    CaseEvent,
    CaseExcluded,
    CaseJudged,
    Exclusion,
    StoredAttempt,
    StoredRun,
)
from reproof.replayer.rates import Rate, rate
from reproof.replayer.request import Recording, ReplayRequest
from reproof.replayer.verdict import FixVerdict, Prefix, Verdict
from reproof.shared.blobs import Blobs
from reproof.shared.jobs.reports import Report
from reproof.shared.log.events import Event
from reproof.shared.sandbox.interface import Limit
from reproof.shared.text import tail
from reproof.shared.values import Value


class Run(Value):
    returncode: int | None
    limit: Limit | None
    signature: str | None
    output: str
    """Its end. The log has all that the sandbox kept."""


class Attempt(Value):
    command: str
    verdict: FixVerdict
    run: Run | None
    rerun: Run | None
    """Step k after the fix, if the fix exited 0 without the signature."""
    error: str | None


class Fix(Value):
    command: str
    verdict: FixVerdict
    attempts: tuple[Attempt, ...]


class Case(Value):
    corpus: str | None
    id: str
    k: int
    basis: Literal["returncode"] = "returncode"
    verdict: Verdict | None
    """None while the case is open, and after a cancellation."""
    detail: str
    replayable: bool = False
    action: str | None = None
    returncode: int | None = None
    signature: str | None = None
    prefix: Prefix = Prefix()
    replay: Run | None = None
    fix: Fix | None = None


class Excluded(Value):
    corpus: str | None
    id: str
    k: int
    reason: Exclusion


class Headline(Value):
    replayability: Rate
    signature_strict: Rate
    fix_flip: Rate
    fix_flip_strict: Rate


class ReplayReport(Report):
    cases: tuple[Case, ...]
    excluded: tuple[Excluded, ...]
    headline: Headline


def project(
    common: Report, request: ReplayRequest, events: Sequence[Event], blobs: Blobs
) -> ReplayReport:
    endings = {(event.task, event.k): event for event in events if isinstance(event, CaseEvent)}
    failures = {failure.task: failure.reason for failure in common.failures}
    cases, excluded = [], []
    for task, recording in request.tasks.items():
        for k in recording.at:
            match endings.get((task, k)):
                case CaseExcluded(reason=reason):
                    corpus = recording.corpus
                    excluded.append(Excluded(corpus=corpus, id=recording.id, k=k, reason=reason))
                case CaseJudged() as judged:
                    cases.append(_judged(recording, judged, blobs))
                case _:
                    cases.append(_unjudged(recording, k, failures.get(task)))
    return ReplayReport(
        **dict(common), cases=tuple(cases), excluded=tuple(excluded), headline=_headline(cases)
    )


def _headline(cases: Sequence[Case]) -> Headline:
    fixes = [case.fix.verdict for case in cases if case.fix]
    return Headline(
        replayability=rate([case.replayable for case in cases]),
        signature_strict=rate([case.verdict is Verdict.REPRODUCED for case in cases]),
        fix_flip=rate([verdict.succeeded for verdict in fixes]),
        fix_flip_strict=rate([verdict is FixVerdict.FLIPPED for verdict in fixes]),
    )


def _unjudged(recording: Recording, k: int, failure: str | None) -> Case:
    return Case(
        corpus=recording.corpus,
        id=recording.id,
        k=k,
        verdict=None if failure is None else Verdict.ERROR,
        detail=failure or "It has not been replayed to its end.",
    )


def _judged(recording: Recording, judged: CaseJudged, blobs: Blobs) -> Case:
    attempts = tuple(_attempt(attempt, blobs) for attempt in judged.attempts)
    last = attempts[-1] if attempts else None
    return Case(
        corpus=recording.corpus,
        id=recording.id,
        k=judged.k,
        verdict=judged.verdict,
        detail=judged.detail,
        replayable=judged.replayable,
        action=blobs.text(judged.action),
        returncode=judged.returncode,
        signature=blobs.text(judged.signature) if judged.signature else None,
        prefix=judged.prefix,
        replay=_run(judged.replay, blobs),
        fix=Fix(command=last.command, verdict=last.verdict, attempts=attempts) if last else None,
    )


def _attempt(attempt: StoredAttempt, blobs: Blobs) -> Attempt:
    return Attempt(
        command=blobs.text(attempt.command),
        verdict=attempt.verdict,
        run=_run(attempt.run, blobs),
        rerun=_run(attempt.rerun, blobs),
        error=attempt.error,
    )


def _run(run: StoredRun | None, blobs: Blobs) -> Run | None:
    if run is None:
        return None
    return Run(
        returncode=run.returncode,
        limit=run.limit,
        signature=blobs.text(run.signature) if run.signature else None,
        output=tail(blobs.text(run.output)),
    )
