"""One task a trajectory: prepare, replay it once, and fork and judge at each of its cases."""

from collections.abc import Iterator, Sequence

from reproof.replayer.arms import Arms, store_run, store_signature, store_text
from reproof.replayer.events import CaseEvent, CaseExcluded, CaseJudged, Exclusion, StoredAttempt
from reproof.replayer.request import ReplayRequest
from reproof.replayer.stage import Stage, prepare, working_directory
from reproof.replayer.trajectory import Step, Trajectory
from reproof.replayer.verdict import (
    RULE_VERSION,
    Divergence,
    Judgement,
    Prefix,
    Verdict,
    divergence,
    judge,
    tally,
)
from reproof.shared.blobs import Blobs
from reproof.shared.jobs.task import Task
from reproof.shared.sandbox.interface import ImageUnavailableError, Outcome, Snapshot
from reproof.shared.text import printable


def plan(request: ReplayRequest, blobs: Blobs) -> list[str]:
    for recording in request.trajectories:
        recording.load(blobs)
    return list(request.tasks)


def replay(task: Task[ReplayRequest]) -> Iterator[CaseEvent]:
    recording = task.request.tasks[task.key]
    trajectory = recording.load(task.blobs)
    cwd = working_directory(task.request, trajectory)

    cases = []
    for step in map(trajectory.step, recording.at):
        if cwd is None or step.returncode is None:
            reason = Exclusion.NO_RECORDED_RETURNCODE if cwd else Exclusion.CWD_UNDERIVABLE
            yield CaseExcluded(task=task.key, k=step.step_id, reason=reason)
        else:
            cases.append(step)
    if cwd is None or not cases:
        return

    task.note(f"Preparing {recording.id}")
    try:
        stage = prepare(task, trajectory, cwd)
    except ImageUnavailableError as error:
        unavailable = Judgement(Verdict.IMAGE_UNAVAILABLE, printable(str(error)))
        yield from (_judged(task, step, unavailable, Prefix()) for step in cases)
        return

    for step, prefix, before in _replay_up_to(cases, task, stage, trajectory):
        arms = Arms(task, stage, step, before)
        run = arms.run_step()
        judgement = judge(prefix, step, run)
        # Where the failure did not come back, any command at all would seem to cure it.
        attempts = list(arms.try_fixes()) if judgement.verdict is Verdict.REPRODUCED else []
        yield _judged(task, step, judgement, prefix, run, attempts)


def _replay_up_to(
    cases: Sequence[Step], task: Task[ReplayRequest], stage: Stage, trajectory: Trajectory
) -> Iterator[tuple[Step, Prefix, Snapshot]]:
    """One pass, which pauses before each case to give the prefix so far and its files."""
    done: list[Divergence | None] = []
    with task.sandboxes.open(stage.environment, "prefix") as session:
        for case in cases:
            task.note(f"Replaying the steps before step {case.step_id}")
            for step in trajectory.steps[len(done) : case.step_id - 1]:
                done.append(divergence(step, session.run(stage.command(step.action))))
            yield case, tally(done), session.snapshot()


def _judged(
    task: Task[ReplayRequest],
    step: Step,
    judgement: Judgement,
    prefix: Prefix,
    run: Outcome | None = None,
    attempts: Sequence[StoredAttempt] = (),
) -> CaseJudged:
    return CaseJudged(
        task=task.key,
        k=step.step_id,
        rule_version=RULE_VERSION,
        verdict=judgement.verdict,
        detail=judgement.detail,
        replayable=judgement.replayable,
        action=store_text(step.action, task.blobs),
        returncode=step.returncode,
        signature=store_signature(step.signature, task.blobs),
        prefix=prefix,
        replay=store_run(run, task.blobs) if run else None,
        attempts=tuple(attempts),
    )
