"""What runs in place of step k, each time in a fresh fork of the moment before it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from reproof.replayer.events import Origin, StoredAttempt
from reproof.replayer.playback import Branch
from reproof.replayer.player import Player
from reproof.replayer.stage import DEFAULT_STEP_SECONDS
from reproof.replayer.storing import store_run, store_text
from reproof.replayer.vacuous import Fix, survey, was_hidden
from reproof.replayer.verdict import (
    Claim,
    FixVerdict,
    Prefix,
    Vacuity,
    Verdict,
    clears,
    judge,
    judge_fix,
)
from reproof.shared.blobs import Blobs
from reproof.shared.sandbox.interface import Command, SandboxError
from reproof.shared.text import printable


@dataclass(frozen=True)
class Arms:
    claim: Claim
    branch: Branch
    blobs: Blobs

    def try_given(self, commands: Iterable[str]) -> tuple[StoredAttempt, ...]:
        """In order, until one succeeds."""
        attempts: list[StoredAttempt] = []
        for number, command in enumerate(commands, 1):
            attempts.append(self.try_fix(command, Origin.GIVEN, number))
            if attempts[-1].verdict.succeeded:
                break
        return tuple(attempts)

    def try_fix(self, command: str, origin: Origin, number: int) -> StoredAttempt:
        phase = f"step-{self.claim.step.step_id}-{origin}-fix-{number}"
        try:
            attempt = self._try_fix(command, origin, phase)
            if self.branch.files and self._is_down_to_the_fork(attempt, phase):
                replaying = replace(self, branch=replace(self.branch, files=None))
                return replaying._try_fix(command, origin, f"{phase}-replayed")
            return attempt
        except SandboxError as error:
            # A fix that wrecks its sandbox must not cost the case its verdict.
            return StoredAttempt(
                command=store_text(command, self.blobs),
                origin=origin,
                verdict=FixVerdict.ERROR,
                error=printable(str(error)),
            )

    def _is_down_to_the_fork(self, attempt: StoredAttempt, phase: str) -> bool:
        """A snapshot is not quite the files: it splits hard links, and pins folders in place."""
        if attempt.verdict is FixVerdict.FLIPPED:
            with self.branch.fork(f"{phase}-control") as fork:
                unfixed = fork.play(self.claim.step)
            return judge(Prefix(), self.claim, unfixed).verdict is not Verdict.REPRODUCED
        outputs = (self.blobs.get(run.output) for run in (attempt.run, attempt.rerun) if run)
        return any(b"Invalid cross-device link" in output for output in outputs)

    def _try_fix(self, command: str, origin: Origin, phase: str) -> StoredAttempt:
        claim, step = self.claim, self.claim.step
        fix, vacuity, again = Fix(command, step), None, None
        paths = fix.endangered(self.branch.standing.directory)
        with self.branch.fork(phase) as fork:
            before = _survey(fork, paths)
            run = fork.type(command, step)
            if run.succeeded and fix.removed(paths, before, _survey(fork, paths)):
                vacuity = Vacuity.REMOVES_WHAT_FAILED
            elif clears(claim, run):
                again = fork.play(step)
        verdict = judge_fix(claim, run, again)
        if run.succeeded and not vacuity:
            vacuity = self._vacuity(fix, verdict is FixVerdict.FLIPPED, phase)
        return StoredAttempt(
            command=store_text(command, self.blobs),
            origin=origin,
            verdict=FixVerdict.VACUOUS if vacuity else verdict,
            vacuous=vacuity,
            run=store_run(run, self.blobs),
            rerun=store_run(again, self.blobs) if again else None,
        )

    def _vacuity(self, fix: Fix, flipped: bool, phase: str) -> Vacuity | None:
        if vacuity := fix.vacuity(flipped):
            return vacuity
        if (unmasked := fix.unmasked(flipped)) is None:
            return None
        with self.branch.fork(f"{phase}-unmasked") as fork:
            hidden = was_hidden(fork.type(unmasked, self.claim.step))
        return Vacuity.MASKS_STATUS if hidden else None


def _survey(fork: Player, paths: Sequence[str]) -> str:
    return fork.session.run(Command(survey(paths), DEFAULT_STEP_SECONDS)).text if paths else ""
