"""Whether the agent's task gets done: the rest of the recording, then the task's check."""

from collections.abc import Sequence

from reproof.replayer.arms import Arms
from reproof.replayer.events import StoredAttempt, StoredCheck
from reproof.replayer.request import Check
from reproof.replayer.storing import store_run
from reproof.replayer.trajectory import Step
from reproof.replayer.verdict import FixVerdict
from reproof.shared.sandbox.interface import SandboxError
from reproof.shared.text import printable


def run_check(
    check: Check, arms: Arms, steps: Sequence[Step], fix: StoredAttempt | None
) -> StoredCheck:
    """A fix that flipped step k goes before it. One that is only substituted takes its place."""
    case = arms.claim.step
    rest = [step for step in steps if step.step_id > case.step_id]
    if fix is None or fix.verdict is FixVerdict.FLIPPED:
        rest.insert(0, case)
    phase = f"step-{case.step_id}-check-{'with' if fix else 'without'}-fix"
    try:
        with arms.branch.fork(phase) as fork:
            if fix:
                fork.type(arms.blobs.text(fix.command), case)
            for step in rest:
                fork.play(step)
            # Last, so that no step can have altered the tests.
            if check.files:
                fork.session.unpack(check.files, fork.stage.cwd)
            run = fork.session.run(fork.stage.check(check.command))
    except SandboxError as error:
        return StoredCheck(passed=None, error=printable(str(error)))
    return StoredCheck(passed=run.succeeded, run=store_run(run, arms.blobs))
