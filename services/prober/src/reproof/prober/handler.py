"""A change is one task: prepare both sides, then try, judge and record each finding."""

from reproof.prober.events import FindingJudged, SidesPrepared
from reproof.prober.findings import Finding, given_findings
from reproof.prober.request import MAX_PROBE_BYTES, ProbeRequest
from reproof.prober.runners import Runner
from reproof.prober.runners.choice import runner_for
from reproof.prober.sides import SideError
from reproof.prober.trees import Tree
from reproof.prober.trial import Trial
from reproof.prober.verdict import RULE_VERSION, Verdict
from reproof.shared.blobs import Blobs
from reproof.shared.errors import InputError
from reproof.shared.jobs.task import Task
from reproof.shared.log.events import Event
from reproof.shared.text import printable


def plan(request: ProbeRequest, blobs: Blobs) -> list[str]:
    if not request.tests:
        raise InputError("there is nothing to probe: `tests` is empty")
    for test in request.tests:
        blobs.get(test.content, MAX_PROBE_BYTES)
    for revision in (request.base, request.head):
        Tree(revision.tree, blobs)
    return ["probe"]


def probe(task: Task[ProbeRequest]) -> list[Event]:
    base, head = (Tree(side.tree, task.blobs) for side in (task.request.base, task.request.head))
    for runner, findings in _unjudged(task, head).items():
        try:
            sides = runner.prepare(task, base, head)
        except SideError as error:
            task.record(*(_inconclusive(finding, error) for finding in findings))
            continue
        task.record(SidesPrepared(notes=tuple(map(printable, sides.notes))))

        for finding in findings:
            task.note(f"Running {finding.probe.name} on both sides")
            task.record(Trial(task, runner, sides, finding).hold())
    return []


def _unjudged(task: Task[ProbeRequest], head: Tree) -> dict[Runner, list[Finding]]:
    """What earlier attempts left to do, by runner."""
    judged = {event.finding for event in task.history(FindingJudged)}
    left: dict[Runner, list[Finding]] = {}
    for finding in given_findings(task.request):
        if finding.id not in judged:
            text = task.blobs.get(finding.probe.content).decode(errors="replace")
            left.setdefault(runner_for(finding.probe.name, head, text), []).append(finding)
    return left


def _inconclusive(finding: Finding, error: SideError) -> FindingJudged:
    return FindingJudged(
        finding=finding.id,
        rule_version=RULE_VERSION,
        verdict=Verdict.INCONCLUSIVE,
        detail=printable(str(error)),
    )
