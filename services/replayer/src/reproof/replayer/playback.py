"""One pass through a trajectory, which stops before each case so that its arms can branch off."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from reproof.replayer.drift import drift
from reproof.replayer.events import Leftover
from reproof.replayer.player import Player, Standing, begin, resume
from reproof.replayer.stage import Stage
from reproof.replayer.trajectory import Basis, Step, Trajectory
from reproof.replayer.transcript import Comparison, compare
from reproof.replayer.verdict import Divergence, Prefix, divergence, prefix_problem, tally
from reproof.shared.jobs.sandboxes import Sandboxes
from reproof.shared.sandbox.interface import Outcome, SandboxError, Snapshot


@dataclass(frozen=True)
class Played:
    """How a step compared with its recording."""

    step: Step
    divergence: Divergence | None
    diff: str | None
    comparison: Comparison

    @classmethod
    def of(cls, step: Step, run: Outcome | None, basis: Basis) -> "Played":
        diff = drift(step, run.text) if run else None
        found = divergence(step, run, basis, diff is not None)
        return cls(step, found, diff, compare(step, run, found, diff is not None))


@dataclass(frozen=True)
class Branch:
    """The moment before step k, which each arm gets afresh."""

    sandboxes: Sandboxes
    stage: Stage
    basis: Basis
    prefix: tuple[Step, ...]
    standing: Standing
    files: Snapshot | None
    """None where a snapshot would lose something."""

    @property
    def leftovers(self) -> tuple[Leftover, ...]:
        return self.standing.leftovers

    @contextmanager
    def fork(self, phase: str) -> Iterator[Player]:
        if self.files:
            with resume(self.sandboxes, self.stage, phase, self.files, self.standing) as player:
                yield player
            return
        with begin(self.sandboxes, self.stage, phase) as player:
            played = [Played.of(step, player.play(step), self.basis) for step in self.prefix]
            if problem := prefix_problem(tally([each.divergence for each in played])):
                raise SandboxError(f"the prefix did not replay again. {problem}")
            yield player


class Playback:
    def __init__(
        self, sandboxes: Sandboxes, player: Player, trajectory: Trajectory, limit: int | None
    ) -> None:
        self.played: list[Played] = []
        self._sandboxes = sandboxes
        self._player = player
        self._trajectory = trajectory
        self._limit = limit

    def advance(self, case: Step) -> Prefix:
        """Play on, to just before `case` or to the limit."""
        before = self._trajectory.before(case.step_id)
        wanted = before[: self._limit]
        for step in wanted[len(self.played) :]:
            self._play(step)
        drifted = [each.step.step_id for each in self.played if each.diff]
        return tally([each.divergence for each in self.played], drifted, len(before) - len(wanted))

    def branch(self) -> Branch:
        # In this order, since the files are at rest only once nothing is running.
        standing = self._player.standing()
        return Branch(
            self._sandboxes,
            self._player.stage,
            self._trajectory.basis,
            prefix=tuple(each.step for each in self.played),
            standing=standing,
            files=None if standing.leftovers else self._player.session.snapshot(),
        )

    @property
    def is_at_limit(self) -> bool:
        return self._limit is not None and len(self.played) >= self._limit

    def run_case(self, case: Step, branch: Branch | None) -> tuple[Outcome | None, Played]:
        """Arm A. Short of the limit it is the pass's next step, amid all that the prefix left."""
        if branch is None or not self.is_at_limit:
            return self._play(case), self.played[-1]
        with branch.fork(f"step-{case.step_id}") as fork:
            run = fork.play(case)
        return run, Played.of(case, run, self._trajectory.basis)

    def _play(self, step: Step) -> Outcome | None:
        run = self._player.play(step)
        self.played.append(Played.of(step, run, self._trajectory.basis))
        return run
