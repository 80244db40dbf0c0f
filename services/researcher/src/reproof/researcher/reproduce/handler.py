"""A reproduction is one task: plan the study, build its environment, run it, and judge it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager

from reproof.researcher.reproduce.check import judge_study
from reproof.researcher.reproduce.events import ReproductionJudged, StudyPlanned
from reproof.researcher.reproduce.papers import store_documents
from reproof.researcher.reproduce.request import ReproduceRequest
from reproof.researcher.reproduce.result import Details
from reproof.researcher.results.metrics import MAX_METRICS_BYTES, parse_metrics
from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import StudyFiles, open_study
from reproof.researcher.study.plan import StudyPlan
from reproof.researcher.study.planning import PlannedStudy, choose_steps, plan_study
from reproof.researcher.study.proposals import propose_plan
from reproof.researcher.study.records import ModelProposal
from reproof.researcher.study.repairs import run_with_repairs
from reproof.shared.blobs import BlobStore
from reproof.shared.errors import about
from reproof.shared.jobs.context.task_context import TaskContext
from reproof.shared.text import tail

_MAX_NOTED = 20


@about("study")
def plan(request: ReproduceRequest, blobs: BlobStore) -> list[str]:
    """Refuse a study that cannot be planned, before it becomes a job."""
    if request.claimed:
        parse_metrics(blobs.get(request.claimed, MAX_METRICS_BYTES), "the claimed metrics file")
    with _open(request, blobs) as files:
        choose_steps(StudyCode(files), request, own_layout=bool(request.claimed))
    return ["reproduce"]


def reproduce(task: TaskContext[ReproduceRequest]) -> list[ReproductionJudged]:
    request = task.request
    with _open(request, task.blobs) as files:
        code = StudyCode(files)
        planned, proposals = _plan(task, code)
        documents, unread = dict(files.loose), list[str]()
        if request.documents and not request.claimed and not request.plan_only:
            documents, unread = store_documents(files, task.blobs)
        details = Details(plan=planned.plan, proposals=proposals).model_dump_json().encode()
        task.record(StudyPlanned(details=task.blobs.put(details), files=tuple(documents.values())))
        if request.plan_only:
            return []
        for line in _in_brief(planned.plan):
            task.note(line)

        ran = run_with_repairs(task, code, planned, request.study, own_layout=bool(request.claimed))
        known = Details(
            plan=planned.plan, environment=ran.environment, proposals=proposals + ran.proposals
        )
        left_out = (*request.left_out, *unread)
        result = judge_study(
            ran.study, ran.first, documents, "reproduce", known=known, left_out=left_out
        )
    return [ReproductionJudged(**dict(result))]


def _open(request: ReproduceRequest, blobs: BlobStore) -> AbstractContextManager[StudyFiles]:
    claimed = {request.metrics_file: request.claimed} if request.claimed else {}
    return open_study(blobs, request.study, request.shipped | request.paper | claimed)


def _plan(
    task: TaskContext[ReproduceRequest], code: StudyCode
) -> tuple[PlannedStudy, tuple[ModelProposal, ...]]:
    request, proposals = task.request, list[ModelProposal]()
    chosen = choose_steps(code, request, own_layout=bool(request.claimed))
    if task.model.name and chosen.is_a_guess:
        chosen, proposal = propose_plan(task, code, chosen)
        proposals.append(proposal)
    planned = plan_study(code, chosen, request, request.last_change, has_setup=bool(request.setup))
    return planned, tuple(proposals)


def _in_brief(plan: StudyPlan) -> Iterator[str]:
    yield f"Plan: {plan.reason}"
    for number, step in enumerate(plan.steps[:_MAX_NOTED], 1):
        place = "" if step.folder == "." else f" (in {step.folder})"
        yield f"  {number}. {tail(step.command, 1, 200)}{place}"
    if len(plan.steps) > _MAX_NOTED:
        yield f"  and {len(plan.steps) - _MAX_NOTED} more steps"
    if plan.candidates:
        yield f"Not chosen: {'; '.join(plan.candidates[:5])}"
    if (needed := plan.environment).packages:
        dated = f", as of {needed.date}" if needed.date else ""
        yield f"Packages from {', '.join(needed.sources) or 'the steps'}{dated}"
