"""Builds a study's environment and runs it there, repairing the environment while that helps."""

import copy
from dataclasses import dataclass, replace
from typing import Generic

from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.environment.building import (
    add_study,
    describe_environment,
    install_packages,
)
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.missing import with_older_packages, with_what_was_missing
from reproof.researcher.study.planning import PlannedStudy
from reproof.researcher.study.proposals import propose_repair
from reproof.researcher.study.records import BuiltEnvironment, CauseKind, ModelProposal
from reproof.researcher.study.runs.execution import Study
from reproof.researcher.study.runs.freshness import FreshRun, run_afresh, step_runs
from reproof.shared.blobs import Blob
from reproof.shared.jobs.context.installs import InstallError
from reproof.shared.jobs.context.task_context import RequestT, TaskContext

MAX_ADDITIONS = 4
MAX_PROPOSALS = 2
YEARS_EARLIER = (2, 5)

_REPAIRABLE = (CauseKind.MISSING_PACKAGE, CauseKind.MISSING_PROGRAM, CauseKind.CODE_ERROR)


@dataclass(frozen=True)
class FirstRun(Generic[RequestT]):
    """A study in its environment, and how it ran there."""

    study: Study[RequestT]
    environment: BuiltEnvironment
    first: FreshRun
    proposals: tuple[ModelProposal, ...] = ()


def run_with_repairs(
    task: TaskContext[RequestT],
    code: StudyCode,
    planned: PlannedStudy,
    archive: Blob,
    *,
    own_layout: bool,
) -> FirstRun[RequestT]:
    """Add what the run shows to be missing, and then the packages that a model proposes."""
    image = task.sandboxes.image()

    def run(needs: Needs, suffix: str) -> FirstRun[RequestT]:
        packages = install_packages(task, image, needs, f"packages{suffix}")
        setup = (*needs.own_installs, *planned.settings.setup, *task.request.setup)
        environment = add_study(task, packages, archive, setup, f"setup{suffix}")
        built = describe_environment(task, environment, needs, f"environment{suffix}")
        steps = planned.plan.steps
        study = Study(
            task,
            environment,
            code,
            steps,
            planned.shipped,
            planned.rules,
            own_layout,
            planned.settings,
            needs,
        )
        task.note(f"Running {steps[0].name if len(steps) == 1 else 'the study'}")
        return FirstRun(study, built, run_afresh(study, f"reproduce{suffix}"))

    def if_better(ran: FirstRun[RequestT], needs: Needs, suffix: str) -> FirstRun[RequestT]:
        try:
            repaired = run(needs, suffix)
        except InstallError:
            return ran
        return repaired if _progress(repaired.first) > _progress(ran.first) else ran

    ran = run(planned.needs, "")
    if own_layout and task.request.setup:
        return ran
    for number in range(MAX_ADDITIONS):
        if (needs := with_what_was_missing(ran.study, ran.first)) == ran.study.needs:
            break
        repaired = run(needs, f"-added-{number + 1}")
        if _progress(repaired.first) < _progress(ran.first):
            break
        ran = repaired

    for years in () if own_layout or planned.rules.date else YEARS_EARLIER:
        if older := with_older_packages(ran.study, ran.first, years):
            ran = if_better(ran, older, f"-{years}-years-earlier")

    proposals = []
    for number in range(MAX_PROPOSALS if task.model.name and not own_layout else 0):
        if not any(cause.kind in _REPAIRABLE for cause in ran.first.causes):
            break
        packages, proposal = propose_repair(
            task, planned.plan, ran.environment, step_runs(ran.first)
        )
        proposals.append(proposal)
        needs = copy.deepcopy(ran.study.needs)
        needs.add_packages(packages)
        if needs == ran.study.needs:
            break
        if (repaired := if_better(ran, needs, f"-proposed-{number + 1}")) is ran:
            break
        ran, proposals[-1] = repaired, proposal.model_copy(update={"is_used": True})
    return replace(ran, proposals=tuple(proposals))


def _progress(run: FreshRun) -> tuple[int, int]:
    """A repair is judged by how much runs, never by whether the results come out as claimed."""
    return -len(run.execution.failures), len(run.fresh)
