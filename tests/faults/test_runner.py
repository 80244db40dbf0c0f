"""The fault runner's short form, with each fault once, and proof that each check can fail."""

import copy
import os
import signal
from dataclasses import replace
from datetime import datetime

import pytest
from sqlalchemy import text

from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.sandbox.interface import Command, Limits
from reproof.shared.settings import Settings
from tests.faults import checks
from tests.faults.evidence import outcome
from tests.faults.leftovers import Leftovers
from tests.faults.plan import plan_for
from tests.faults.remote import Conclusion
from tests.faults.runner import started_run, verification
from tests.faults.workload.kinds import KINDS
from tests.faults.workload.trajectories import call_of
from tests.support.real_parts.servers import eventually
from tests.support.stand_ins.model_server import Refuses

pytestmark = [pytest.mark.exhaustive, pytest.mark.xdist_group("faults"), pytest.mark.timeout(2400)]


@pytest.fixture(scope="module")
def run(tmp_path_factory, bubblewrap_target):
    plan = plan_for("bubblewrap", tasks=1, seed=1)
    with started_run(tmp_path_factory.mktemp("faults"), plan, bubblewrap_target.env) as run:
        yield run


@pytest.fixture(scope="module")
def evidence(run):
    run.inject_all()
    run.finish()
    return run.evidence()


@pytest.mark.parametrize("check", checks.CHECKS)
def test_after_every_kind_of_fault(evidence, check):
    assert list(check(evidence)) == []


def test_every_fault_and_every_kind_of_job_was_hit(run, evidence):
    faults, kinds = map(set, zip(*evidence.hits, strict=True))

    assert run.missed == []
    assert faults == {fault.__name__ for fault in run.plan.faults}
    assert kinds == set(KINDS)
    assert sum(len(each.of("LeaseExpired")) for each in evidence.outcomes) >= 4


def first(evidence, kind):
    """For `replay`, a job with a model's fixes."""
    return next(o for o in evidence.outcomes if o.job.kind == kind and o.job.variant != "bulk")


def again(kind, name):
    def damage(evidence):
        job = first(evidence, kind)
        job.events.append(job.of(name)[-1] | {"position": 10**9})

    return damage


def without(kind, name):
    return lambda e: first(e, kind).events.remove(first(e, kind).of(name)[-1])


def report_has(kind, **values):
    return lambda evidence: first(evidence, kind).report.update(values)


def row_has(kind, rows, **values):
    return lambda evidence: first(evidence, kind).report[rows][0].update(values)


def fails_by_itself(evidence):
    failure = {"task": "probe", "attempt": 1, "reason": "a bug in Reproof: KeyError"}
    first(evidence, "probe").events.append({"type": "TaskFailed", "data": failure})


def reserves_too_much(evidence):
    first(evidence, "research").of("ModelCallReserved")[0]["data"]["micro_usd"] = 10**10


def is_billed_more(evidence):
    evidence.served[0] = evidence.served[0]._replace(micro_usd=10**9)


def calls_unreserved(evidence):
    evidence.served.append(evidence.served[0]._replace(messages=("another",), micro_usd=0))


def green_at(name, conclusion="success"):
    """The regression's check turns green as this event is appended, before any acceptance."""

    def damage(evidence):
        job = first(evidence, "pull_request")
        at = datetime.fromisoformat(job.of(name)[-1]["at"])
        evidence.conclusions.append(Conclusion(at, job.report["job_id"], conclusion))

    return damage


def acceptances_unrecorded(evidence):
    for each in evidence.outcomes:
        each.events[:] = [event for event in each.events if event["type"] != "FindingsAccepted"]


DAMAGE = {
    checks.every_accepted_job_has_finished_once: [
        report_has("replay", status="running"),
        lambda evidence: evidence.listed.append("a second job for one submission"),
        lambda evidence: evidence.listed.pop(),
    ],
    checks.no_task_is_lost_or_doubled: [
        *(again(kind, "TaskCompleted") for kind in KINDS),
        *(without(kind, "TaskCompleted") for kind in KINDS),
        again("replay", "CaseJudged"),
        again("bisect", "TrajectoryBisected"),
        again("probe", "FindingJudged"),
        again("acceptance", "CommentHandled"),
        again("reproduce", "ReproductionJudged"),
        again("research", "StageEnded"),
        fails_by_itself,
    ],
    checks.no_attempt_appended_without_its_lease: [again("replay", "CommandRan")],
    checks.reports_equal_those_of_a_calm_run: [
        row_has("replay", "cases", verdict="not_reproduced"),
        row_has("bisect", "trajectories", changed_at=9),
        row_has("probe", "findings", verdict="reproduced"),
        row_has("pull_request", "findings", verdict="not_reproduced"),
        report_has("acceptance", conclusion="failure"),
        report_has("reproduce", verdict="partial"),
        row_has("research", "hypotheses", outcome="refuted"),
        report_has("replay", cost_usd=9),
        lambda evidence: evidence.designed.update(a_variant=(["error"], ["reproduced"])),
    ],
    checks.no_recorded_model_call_was_made_again: [again("replay", "ModelCallReserved")],
    checks.no_budget_is_passed: [reserves_too_much, is_billed_more, calls_unreserved],
    checks.no_check_is_green_without_its_evidence: [
        green_at("ChangeFetched"),
        green_at("ChangeFetched", "neutral"),
        green_at("ResultPublished"),
        acceptances_unrecorded,
    ],
    checks.github_shows_each_result_once: [
        lambda evidence: evidence.checks.append(evidence.checks[0]),
        lambda evidence: evidence.checks[0].update(status="in_progress"),
        lambda evidence: evidence.checks[0].update(conclusion="cancelled"),
        lambda evidence: evidence.comments.append(evidence.comments[0]),
    ],
}


@pytest.mark.parametrize(("check", "damage"), [(c, d) for c in DAMAGE for d in DAMAGE[c]])
def test_a_check_fails_on_damaged_evidence(evidence, check, damage):
    damaged = copy.deepcopy(evidence)
    damage(damaged)
    assert list(check(damaged))


def test_the_chains_check_fails_on_an_altered_event(run, evidence):
    def rename(old, new):
        with run.cluster.database.writing() as connection:
            change = text("UPDATE events SET body = replace(body, :old, :new) WHERE position = 1")
            connection.execute(change, {"old": old, "new": new})

    rename("job-0", "job-X")
    altered = replace(evidence, verification=verification(run.cluster))
    rename("job-X", "job-0")
    assert list(checks.the_chain_verifies(altered))


def test_an_open_sandbox_counts_as_left(sandbox_target, tmp_path, monkeypatch):
    for name, value in sandbox_target.env.items():
        monkeypatch.setenv(name, value)
    leftovers = Leftovers([tmp_path / "cache"], sandbox_target.env.get("DOCKER_HOST"))
    backend = choose_backend(Settings(home=tmp_path)).backend
    sandbox = backend.start(backend.image(sandbox_target.image).root, Limits())
    try:
        assert sandbox.run(Command("echo > note", 60)).succeeded
        snapshot = sandbox.snapshot()
        kinds = {left.split()[0] for left in leftovers.find()}
    finally:
        sandbox.close()
    backend.discard(snapshot)

    of_bubblewrap = {"process", "folder", *["cgroup"] * (backend.enforced.memory == "kernel")}
    assert kinds == ({"container", "image"} if backend.name == "docker" else of_bubblewrap)
    assert leftovers.find() == []


def test_a_task_that_kills_its_worker_every_time_fails_alone(run, evidence):
    cluster, job = run.cluster, run.remote.new_job("replay", "one-shot")

    def fatal(body):
        """No command can reach its worker from a sandbox, so the model's server stands in."""
        if not call_of(body)[0].endswith("-1"):
            return run.remote.reply(body)
        cluster.leftovers.note_owners()
        for claim in cluster.claims():
            if claim.task == "trajectory-1" and any(w.owns(claim.pid) for w in cluster.workers):
                os.kill(claim.pid, signal.SIGKILL)
        return Refuses(503)

    def ended():
        eventually(lambda: not cluster.open_tasks(), "the job", 600, pause=0.5)
        return outcome(cluster.api, job, job_id)

    run.remote.model.script = fatal
    job_id = run.kinds.of(job).submit(job)
    failed = ended()

    assert failed.report["status"] == "failed"
    assert failed.report["failures"] == [
        {"task": "trajectory-1", "reason": "its worker died, froze or lost the database 3 times"}
    ]
    assert [e["data"]["task"] for e in failed.of("TaskClaimed")].count("trajectory-1") == 3
    assert failed.report["cases"][1]["fix"]["verdict"] == "flipped"
    eventually(lambda: not cluster.leftovers.find(), "idle workers to remove its sandboxes")

    run.remote.model.script = run.remote.reply
    cluster.api.call("POST", f"jobs/{job_id}/resume")
    assert ended().report["cases"][0]["fix"]["verdict"] == "flipped"
