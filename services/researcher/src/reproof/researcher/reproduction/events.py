from reproof.researcher.reproduction.verdict import Verdict
from reproof.shared.blobs import Blob
from reproof.shared.log.events import Event


class ReproductionJudged(Event):
    rule_version: int
    verdict: Verdict
    detail: str
    matched: tuple[int, ...]
    """The places, among the claimed metrics, of those that match."""
    produced: Blob | None
    """The metrics file that the run wrote, if it could be read."""
    output: Blob
