"""Runs jobs on one back end under a seeded series of faults, and gathers the evidence."""

import copy
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial

from tests.faults.calm import CalmRun
from tests.faults.cluster import Cluster
from tests.faults.evidence import Evidence, cause_of, outcome
from tests.faults.injections import Aim
from tests.faults.remote import Remote
from tests.faults.workload.kinds import Kinds
from tests.support.real_parts.servers import eventually

_PATIENCE_SECONDS = 600
_AIMING_SECONDS = 240


class Run:
    def __init__(self, plan, cluster, remote, kinds, calm):
        self.plan = plan
        self.cluster = cluster
        self.remote = remote
        self.hits = Counter()
        """The number of tasks that were hit, by fault and kind."""
        self.injected = Counter()
        self.missed = []
        """A sentence for each fault that never hit the kind at which it was aimed."""
        self.kinds = kinds
        self._calm = calm
        self._callers = ThreadPoolExecutor(4)
        self._submissions = {}
        self._broken = set()

    def submit(self, kind, variant):
        job = self.remote.new_job(kind, variant)
        self._submissions[job] = self._callers.submit(self.kinds.of(job).submit, job)
        self._calm.add(kind, variant)
        return self._submissions[job]

    def accepted(self):
        return {job: answer.result() for job, answer in self._submissions.items()}

    def inject_all(self, say=lambda _: None):
        shots = self.plan.shots
        for number, (fault, kind) in enumerate(shots, 1):
            self._add_bulk(self.plan.tasks * number // (len(shots) + 1))
            hit = self.inject(fault, kind, random.Random(f"{self.plan.seed}/fault/{number}"))
            say(
                f"{number}/{len(shots)} {fault.__name__}, aimed at {kind}, hit {dict(Counter(hit))}"
            )
        self._add_bulk(self.plan.tasks)

    def inject(self, fault, kind, dice):
        """Try the fault until it hits a task of that kind, with a new job whenever none is open."""
        meanwhile, hit = partial(self.submit, "replay", "bulk"), []
        if kind == "acceptance" and not self.kinds.named[kind].subject:
            self.kinds.named[kind].subject = self._probed_regression()

        deadline = time.monotonic() + _AIMING_SECONDS
        while kind not in hit and time.monotonic() < deadline:
            job_id = self._open_job(kind)
            if fault.__name__.endswith("_redis"):  # more tasks than processes, so that some queue
                for _ in range(self.plan.hosts + 2 - len(self._open_bulk())):
                    meanwhile()
            now = fault(Aim(self.cluster, self.remote, dice, kind, job_id.__eq__, meanwhile))
            self.injected[fault.__name__] += bool(now)
            hit.extend(now)
            time.sleep(0.2)
        if kind not in hit:
            self.missed.append(f"{fault.__name__} never hit {kind}")
        self.hits.update((fault.__name__, each) for each in hit)
        return hit

    def finish(self):
        """Wait for the jobs. If they stop making progress, the checks name those that are open."""
        with suppress(TimeoutError):
            self._wait(lambda: not self._open())

    def evidence(self):
        cluster, github = self.cluster, self.remote.github
        # A thawed attempt may still be on its way out.
        with suppress(AssertionError):
            eventually(lambda: not cluster.leftovers.find(), "the last sandboxes", 90, pause=0.5)
        jobs, calm = self.accepted(), self._calm.outcomes()
        # The stand-ins serve the calm run too.
        ids, pulls = set(jobs.values()), {job.number for job in jobs}
        return Evidence(
            leftovers=cluster.leftovers.find(),
            outcomes=[outcome(cluster.api, *each) for each in jobs.items()],
            listed=[job_id for (job_id,) in cluster.rows("SELECT job_id FROM jobs")],
            verification=verification(cluster),
            output="".join(service.output() for service in (cluster.gateway, *cluster.workers)),
            served=[call for call in self.remote.served if call.job in jobs],
            conclusions=[each for each in self.remote.conclusions if each.job_id in ids],
            checks=copy.deepcopy([c for c in github.checks.values() if c["external_id"] in ids]),
            comments=copy.deepcopy([c for c in github.comments.values() if c["number"] in pulls]),
            hits=self.hits,
            injected=self.injected,
            calm=calm,
            designed={
                variant: (kind.verdicts(each.report), kind.variants[each.job.variant])
                for variant, each in calm.items()
                for kind in [self.kinds.of(each.job)]
            },
        )

    def close(self):
        self._callers.shutdown(wait=False, cancel_futures=True)

    def _open(self):
        """Resume the jobs that a fault has failed, as an operator would. Return the open ones."""
        jobs = {job_id: job for job, job_id in self.accepted().items()}
        query = "SELECT job_id, status FROM jobs WHERE status IN ('queued', 'running', 'failed')"
        unfinished = dict(self.cluster.rows(query))
        for job_id in [
            j for j in unfinished if unfinished[j] == "failed" and j not in self._broken
        ]:
            reasons = [each["reason"] for each in self.cluster.api.report(job_id)["failures"]]
            if all(map(cause_of, reasons)):
                self.cluster.api.call("POST", f"jobs/{job_id}/resume")
            else:
                self._broken.add(job_id)
        return {j: jobs[j] for j in unfinished if j in jobs and j not in self._broken}

    def _open_bulk(self):
        return [job_id for job_id, job in self._open().items() if job.variant == "bulk"]

    def _open_job(self, kind):
        for job_id, job in self._open().items():
            if job.kind == kind and job.variant != "bulk":
                return job_id
        variants = list(self.kinds.named[kind].variants)
        earlier = sum(job.kind == kind and job.variant != "bulk" for job in self._submissions)
        return self.submit(kind, variants[earlier % len(variants)]).result()

    def _probed_regression(self):
        jobs = self.accepted()
        earlier = (jobs[j] for j in jobs if (j.kind, j.variant) == ("pull_request", "regression"))
        job_id = next(earlier, None) or self.submit("pull_request", "regression").result()
        self._wait(lambda: job_id not in self._open())
        return self.cluster.api.report(job_id)

    def _add_bulk(self, tasks):
        """Submit bulk jobs until the run has so many tasks, and let all but the last few end."""
        while True:
            self._wait(lambda: len(self._open_bulk()) <= 2)
            if self.cluster.rows("SELECT count(*) FROM tasks")[0][0] >= tasks:
                return
            self.submit("replay", "bulk")

    def _wait(self, condition):
        seen, since = None, time.monotonic()
        while not condition():
            if (now := self.cluster.open_tasks()) != seen:
                seen, since = now, time.monotonic()
            if time.monotonic() - since > _PATIENCE_SECONDS:
                raise TimeoutError(f"no task has ended for {_PATIENCE_SECONDS} s: {seen} are open")
            time.sleep(0.5)


def verification(cluster):
    try:
        return cluster.operator.json("audit", "verify")
    except AssertionError as error:
        return {"ok": False, "output": str(error)}


@contextmanager
def started_run(folder, plan, sandbox_env):
    """`sandbox_env` has the settings that choose the back end and its image."""
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        remote = Remote(stack, folder)
        waits = {"REPROOF_LEASE_SECONDS": str(plan.lease), "REPROOF_MODEL_RETRY_SECONDS": "3"}
        env = {**remote.env, **sandbox_env, **waits}
        cluster = Cluster(stack, folder, env, plan.hosts, plan.lanes)
        kinds = partial(Kinds, remote=remote, plan=plan)
        calm = CalmRun(stack, folder / "calm", env, remote, kinds)
        yield stack.enter_context(closing(Run(plan, cluster, remote, kinds(cluster.api), calm)))
