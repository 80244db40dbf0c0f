"""A recorded agent run, in one shape whatever format it came in."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from reproof.replayer.signatures import Signature, find_signature

MAX_STEPS = 10_000
MAX_STEP_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Step:
    """One action that was executed. A turn that the agent's harness turned away is no step."""

    step_id: int
    """Counts executed steps, from 1."""
    place: int
    """The index, in the file, of the message that asked for it."""
    action: str
    returncode: int | None = None
    output: str = ""
    truncated: bool = False
    """The recording kept only the output's head and tail."""
    timed_out: bool = False
    submits: bool = False

    @cached_property
    def signature(self) -> Signature | None:
        return find_signature(self.output, self.returncode)


@dataclass(frozen=True)
class Trajectory:
    format: str
    image: str | None
    cwd: str | None
    env: Mapping[str, str]
    shell: tuple[str, ...]
    timeout: float | None
    steps: tuple[Step, ...]

    def step(self, step_id: int) -> Step:
        return self.steps[step_id - 1]
