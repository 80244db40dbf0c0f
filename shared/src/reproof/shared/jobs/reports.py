"""The keys that every report has, folded from the job's own events and nothing else."""

from collections.abc import Sequence
from datetime import datetime

from reproof.shared.jobs.events import (
    ImageResolved,
    JobEnded,
    JobResumed,
    JobSubmitted,
    Status,
    TaskClaimed,
    TaskFailed,
)
from reproof.shared.log.events import Event
from reproof.shared.sandbox.interface import Enforced, Limits
from reproof.shared.values import Value

FOLDED: tuple[type[Event], ...] = (
    JobSubmitted,
    JobEnded,
    JobResumed,
    TaskClaimed,
    TaskFailed,
    ImageResolved,
)


class SandboxUsed(Value):
    backend: str
    reason: str
    image: str
    digest: str
    limits: Limits
    enforced: Enforced


class Failure(Value):
    task: str
    reason: str


class Report(Value):
    job_id: str
    kind: str
    title: str
    status: Status
    cost_usd: float
    submitted_at: datetime
    ended_at: datetime | None
    failures: tuple[Failure, ...]
    sandboxes: tuple[SandboxUsed, ...]

    @property
    def passed(self) -> bool:
        """Whether a command that waited for this job exits 0. A kind that is a check narrows it."""
        return self.status is Status.COMPLETED


def fold(job_id: str, history: Sequence[tuple[datetime, Event]]) -> Report:
    submitted_at, submitted = history[0]
    assert isinstance(submitted, JobSubmitted)
    status, ended_at = Status.QUEUED, None
    failures: list[Failure] = []
    sandboxes: dict[SandboxUsed, None] = {}
    for at, event in history:
        match event:
            case TaskClaimed():
                status = Status.RUNNING
            case TaskFailed():
                failures.append(Failure(task=event.task, reason=event.reason))
            case ImageResolved():
                sandboxes[SandboxUsed(**event.model_dump(exclude={"task", "attempt"}))] = None
            case JobEnded():
                status, ended_at = event.status, at
            case JobResumed():
                status, ended_at, failures = Status.QUEUED, None, []
    return Report(
        job_id=job_id,
        kind=submitted.kind,
        title=submitted.title,
        status=status,
        cost_usd=0.0,  # only model calls cost money, and no lane makes one
        submitted_at=submitted_at,
        ended_at=ended_at,
        failures=tuple(failures),
        sandboxes=tuple(sandboxes),
    )
