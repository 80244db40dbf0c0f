"""The run with no faults, whose reports are the reference."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from tests.faults.api import Api
from tests.faults.cluster import Gateway
from tests.faults.evidence import outcome
from tests.faults.leftovers import Leftovers
from tests.support.deployments import Reproof
from tests.support.real_parts.servers import eventually


class CalmRun:
    """One process on SQLite, which shares nothing that the faults could harm."""

    def __init__(self, stack, folder, env, remote, make_kinds):
        gateway = Gateway(Reproof(env).using(REPROOF_HOME=folder, REPROOF_LEASE_SECONDS=600))
        stack.callback(Leftovers([folder / "cache"], env.get("DOCKER_HOST")).clear)
        stack.callback(gateway.kill)
        gateway.start()
        self._gateway = gateway
        self._api = stack.enter_context(closing(Api(gateway.port)))
        self._remote = remote
        self._kinds = make_kinds(self._api)
        self._in_turn = ThreadPoolExecutor(1)
        stack.callback(self._in_turn.shutdown, wait=False, cancel_futures=True)
        self._outcomes = {}

    def add(self, kind, variant):
        """Run a job of this variant in the background, unless one has run already."""
        if (kind, variant) not in self._outcomes:
            job = self._remote.new_job(kind, variant)
            self._remote.spared.add(job)
            self._outcomes[kind, variant] = self._in_turn.submit(self._run, job)

    def outcomes(self):
        return {variant: future.result() for variant, future in self._outcomes.items()}

    def _run(self, job):
        kind = self._kinds.of(job)
        if job.kind == "acceptance":
            kind.subject = self._outcomes["pull_request", "regression"].result().report
        self._gateway.signal(signal.SIGCONT)
        job_id = kind.submit(job)
        eventually(lambda: self._api.report(job_id)["ended_at"], f"the calm {job}", 1800, pause=1)
        result = outcome(self._api, job, job_id)
        self._gateway.signal(signal.SIGSTOP)  # or it would poll its log all through a long run
        return result
