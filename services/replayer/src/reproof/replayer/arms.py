"""What runs at step k, each time in a fresh fork of the files as they were just before it."""

from collections.abc import Iterator
from dataclasses import dataclass

from reproof.replayer.events import StoredAttempt, StoredRun
from reproof.replayer.request import ReplayRequest
from reproof.replayer.signatures import Signature, find_signature
from reproof.replayer.stage import Stage
from reproof.replayer.trajectory import Step
from reproof.replayer.verdict import FixVerdict, clears, judge_fix
from reproof.shared.blobs import Blob, Blobs
from reproof.shared.jobs.task import Task
from reproof.shared.sandbox.interface import Outcome, SandboxError, Snapshot
from reproof.shared.text import printable


@dataclass(frozen=True)
class Arms:
    task: Task[ReplayRequest]
    stage: Stage
    step: Step
    before: Snapshot

    def run_step(self) -> Outcome:
        """Arm A."""
        self.task.note(f"Running step {self.step.step_id}")
        with self.task.sandboxes.open(self.before, f"step-{self.step.step_id}") as fork:
            return fork.run(self.stage.command(self.step.action))

    def try_fixes(self) -> Iterator[StoredAttempt]:
        """Arm B, until a fix succeeds."""
        for number, command in enumerate(self.task.request.fix_commands, 1):
            self.task.note(f"Trying fix {number} at step {self.step.step_id}")
            attempt = self._try_fix(command, f"step-{self.step.step_id}-fix-{number}")
            yield attempt
            if attempt.verdict.succeeded:
                return

    def _try_fix(self, command: str, phase: str) -> StoredAttempt:
        blobs, step = self.task.blobs, self.step
        stored = store_text(command, blobs)
        try:
            with self.task.sandboxes.open(self.before, phase) as fork:
                fix = fork.run(self.stage.command(command))
                again = fork.run(self.stage.command(step.action)) if clears(step, fix) else None
        except SandboxError as error:
            # A fix that wrecks its sandbox must not cost the case its verdict.
            reason = printable(str(error))
            return StoredAttempt(command=stored, verdict=FixVerdict.ERROR, error=reason)
        return StoredAttempt(
            command=stored,
            verdict=judge_fix(step, fix, again),
            run=store_run(fix, blobs),
            rerun=store_run(again, blobs) if again else None,
        )


def store_run(run: Outcome, blobs: Blobs) -> StoredRun:
    return StoredRun(
        returncode=run.exit_code,
        limit=run.limit,
        signature=store_signature(find_signature(run.text, run.exit_code), blobs),
        output=blobs.put(run.output),
    )


def store_signature(signature: Signature | None, blobs: Blobs) -> Blob | None:
    return store_text(signature.text, blobs) if signature else None


def store_text(text: str, blobs: Blobs) -> Blob:
    return blobs.put(text.encode(errors="replace"))
