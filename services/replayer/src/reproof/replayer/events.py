"""What the replayer appends. Each case ends in exactly one of these."""

from enum import StrEnum

from reproof.replayer.verdict import FixVerdict, Prefix, Verdict
from reproof.shared.blobs import Blob
from reproof.shared.log.events import Event
from reproof.shared.sandbox.interface import Limit
from reproof.shared.values import Value


class Exclusion(StrEnum):
    CWD_UNDERIVABLE = "cwd-underivable"
    NO_RECORDED_RETURNCODE = "no-recorded-returncode-at-k"


class StoredRun(Value):
    returncode: int | None
    limit: Limit | None
    signature: Blob | None
    output: Blob


class StoredAttempt(Value):
    command: Blob
    verdict: FixVerdict
    run: StoredRun | None = None
    rerun: StoredRun | None = None
    error: str | None = None


class CaseEvent(Event):
    task: str
    k: int


class CaseExcluded(CaseEvent):
    reason: Exclusion


class CaseJudged(CaseEvent):
    rule_version: int
    verdict: Verdict
    detail: str
    replayable: bool
    action: Blob
    returncode: int | None
    signature: Blob | None
    prefix: Prefix
    replay: StoredRun | None
    attempts: tuple[StoredAttempt, ...]
