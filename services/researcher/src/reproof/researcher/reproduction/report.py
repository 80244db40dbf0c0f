"""The `reproduce` report."""

from collections.abc import Sequence

from pydantic import JsonValue

from reproof.researcher.reproduction.events import ReproductionJudged
from reproof.researcher.reproduction.metrics import parse_metrics, reportable
from reproof.researcher.reproduction.request import SCRIPT, ReproduceRequest
from reproof.researcher.reproduction.verdict import Verdict
from reproof.shared.blobs import Blobs
from reproof.shared.jobs.reports import Report
from reproof.shared.log.events import Event
from reproof.shared.text import tail
from reproof.shared.values import Value


class Metric(Value):
    key: str
    claimed: JsonValue
    reproduced: JsonValue
    missing: bool
    """The run gave no value, which `reproduced: null` alone would not tell."""
    match: bool


class ReproduceReport(Report):
    verdict: Verdict | None
    """None while the job is open, and after a cancellation."""
    detail: str
    metrics: tuple[Metric, ...]
    unclaimed: tuple[str, ...]
    """Metrics that the run wrote and the study does not claim. They affect no verdict."""
    output: str
    command: str
    setup: tuple[str, ...]
    rtol: float
    atol: float

    @property
    def passed(self) -> bool:
        return super().passed and self.verdict is Verdict.REPRODUCED


def project(
    common: Report, request: ReproduceRequest, events: Sequence[Event], blobs: Blobs
) -> ReproduceReport:
    judged = next((event for event in events if isinstance(event, ReproductionJudged)), None)
    claimed = parse_metrics(blobs.get(request.claimed), "claimed")
    produced = (
        parse_metrics(blobs.get(judged.produced), "run") if judged and judged.produced else {}
    )
    matched = set(judged.matched if judged else ())
    unjudged = Verdict.FAILED if common.failures else None
    return ReproduceReport(
        **dict(common),
        verdict=judged.verdict if judged else unjudged,
        detail=judged.detail if judged else "The study has not been run to its end.",
        metrics=tuple(
            Metric(
                key=reportable(key),
                claimed=reportable(value),
                reproduced=reportable(produced.get(key)),
                missing=key not in produced,
                match=place in matched,
            )
            for place, (key, value) in enumerate(claimed.items())
        ),
        unclaimed=tuple(reportable(key) for key in produced if key not in claimed),
        output=tail(blobs.text(judged.output)) if judged else "",
        command=request.command or SCRIPT,
        setup=request.setup,
        rtol=request.rtol,
        atol=request.atol,
    )
