"""All that one check of a study found, small enough to sit in an event."""

from enum import StrEnum

from reproof.researcher.manuscript.build import Build
from reproof.researcher.manuscript.tracing import Tracing
from reproof.researcher.reproduction.verdict import Verdict
from reproof.shared.blobs import Blob
from reproof.shared.values import Value


class Figure(Value):
    file: str
    regenerated: bool
    """The build used the one that the re-execution wrote, not the study's own."""


class ManuscriptCheck(Value):
    tracing: Tracing
    build: Build
    figures: tuple[Figure, ...] = ()


class DataUse(StrEnum):
    NEEDED = "needed"
    """With `data/` empty, the claimed metrics do not all come back."""
    SAME_METRICS = "same_metrics"
    NOT_RUN = "not_run"


class WithoutData(Value):
    outcome: DataUse
    detail: str
    unchanged: tuple[str, ...] = ()
    """The first claimed metrics that came back with `data/` empty."""


class Result(Value):
    rule_version: int
    verdict: Verdict
    detail: str
    matched: tuple[int, ...]
    """The places, among the claimed metrics, of those that match."""
    produced: Blob | None
    """The metrics file that the run wrote, if it could be read."""
    output: Blob
    claimed: Blob | None = None
    manuscript: ManuscriptCheck | None = None
    without_data: WithoutData | None = None
