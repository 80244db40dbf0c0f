from reproof.prober.verdict import Verdict
from reproof.shared.blobs import Blob
from reproof.shared.log.events import Event


class SidesPrepared(Event):
    notes: tuple[str, ...]
    """What a reader of the verdicts should know about the two environments."""


class FindingJudged(Event):
    finding: str
    rule_version: int
    verdict: Verdict
    detail: str
    tests: tuple[str, ...] = ()
    base_output: Blob | None = None
    head_output: Blob | None = None
    reports: tuple[Blob | None, ...] = ()
    """The runner's report for each run, in the order of the finding's `CommandRan` events."""
