"""The real processes: PostgreSQL, Redis, a gateway, and hosts that run Celery workers."""

import os
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from sqlalchemy import text

from reproof.shared.log.database import Database, DatabaseError
from tests.faults.api import Api
from tests.faults.disks import own_disk
from tests.faults.leftovers import Leftovers
from tests.support.deployments import TOKEN, Reproof
from tests.support.real_parts.network_link import network_link
from tests.support.real_parts.servers import (
    Postgres,
    eventually,
    free_port,
    listening,
    running_redis,
)

_CLAIMS = """
    SELECT t.job_id, t.task, t.attempt,
        (SELECT split_part(e.body::json #>> '{data,worker}', ':', 2)::int FROM events e
            WHERE e.job_id = t.job_id AND e.type = 'TaskClaimed'
                AND e.body::json #>> '{data,task}' = t.task
            ORDER BY e.version DESC LIMIT 1),
        EXISTS (SELECT FROM model_calls c WHERE c.reply IS NOT NULL
            AND (c.job_id, c.task, c.attempt) = (t.job_id, t.task, t.attempt)),
        (SELECT kind FROM jobs j WHERE j.job_id = t.job_id)
    FROM tasks t WHERE t.state = 'running'
"""


class Claim(NamedTuple):
    job_id: str
    task: str
    attempt: int
    pid: int
    has_reply: bool
    kind: str


class Service:
    """One command, which can be killed and started again."""

    def __init__(self, reproof, *arguments):
        self.reproof = reproof
        self._arguments = arguments
        self._stack = ExitStack()
        self._lives = []

    def start(self):
        self.process = self._stack.enter_context(self.reproof.started(*self._arguments))
        self._lives.append(self.process)

    def kill(self):
        """SIGKILL to its process group, which holds no sandbox."""
        self._stack.close()

    def signal(self, number):
        os.killpg(self.process.pid, number)

    def owns(self, pid):
        with suppress(ProcessLookupError):
            return os.getpgid(pid) == self.process.pid
        return False

    def output(self):
        return "".join(life.output() for life in self._lives)


class Gateway(Service):
    def __init__(self, reproof):
        self.port = free_port()
        super().__init__(reproof.using(REPROOF_TOKEN=TOKEN), "serve", "--port", self.port)

    def start(self):
        super().start()
        eventually(lambda: listening(self.port) or self.process.poll() is not None, "serve", 180)
        assert self.process.poll() is None, self.output()


class Host:
    """A worker for each lane. They share a cache's disk, and a network link to the database."""

    def __init__(self, stack, operator, home, postgres, lanes):
        self.disk = stack.enter_context(own_disk(home / "cache"))
        self.link = stack.enter_context(network_link(postgres.port))
        url = operator.env["REPROOF_DATABASE_URL"].replace(
            f":{postgres.port}/", f":{self.link.port}/"
        )
        self.reproof = operator.using(REPROOF_HOME=home, REPROOF_DATABASE_URL=url)
        self.workers = [
            Service(self.reproof, "worker", lane, "--concurrency", processes)
            for lane, processes in lanes.items()
        ]

    def owns(self, pid):
        return any(worker.owns(pid) for worker in self.workers)


class Cluster:
    def __init__(self, stack, folder, env, hosts, lanes):
        """`lanes` gives the number of processes that each host has for each lane."""
        self.lanes = lanes
        # PostgreSQL's own user must be able to reach this folder.
        log_folder = Path(stack.enter_context(TemporaryDirectory(prefix="reproof-postgres-")))
        self.log_disk = stack.enter_context(own_disk(log_folder))
        self.blob_disk = stack.enter_context(own_disk(folder / "blobs"))
        self.postgres = Postgres(self.log_disk, detached=True)
        stack.callback(self.postgres.stop)
        self.postgres.start()
        self.redis = stack.enter_context(running_redis(detached=True))
        url = self.postgres.new_database()
        self.database = stack.enter_context(closing(Database(url)))
        self.operator = Reproof(env).using(
            REPROOF_HOME=folder / "gateway",
            REPROOF_DATABASE_URL=url,
            REPROOF_BROKER_URL=self.redis.url,
            REPROOF_BLOB_URL=self.blob_disk,
        )
        self.operator.run("migrate")
        self.hosts = [
            Host(stack, self.operator, folder / f"host-{number}", self.postgres, lanes)
            for number in range(hosts)
        ]
        self.workers = [worker for host in self.hosts for worker in host.workers]
        self.leftovers = Leftovers([host.disk for host in self.hosts], env.get("DOCKER_HOST"))
        stack.callback(self.leftovers.clear)
        self.gateway = Gateway(self.operator)
        for service in (*self.workers, self.gateway):
            stack.callback(service.kill)
            service.start()
        self.api = stack.enter_context(closing(Api(self.gateway.port)))

    def rows(self, query):
        def read():
            with suppress(DatabaseError), self.database.reading() as connection:
                return (connection.execute(text(query)).all(),)
            return None

        return eventually(read, "PostgreSQL", 120, pause=0.2)[0]

    def claims(self):
        return [Claim(*row) for row in self.rows(_CLAIMS)]

    def open_tasks(self):
        """The number of each job's tasks that wait or run."""
        query = (
            "SELECT job_id, count(*) FROM tasks WHERE state IN ('pending', 'running') GROUP BY 1"
        )
        return dict(self.rows(query))

    def kinds_of(self, job_ids):
        kinds = dict(self.rows("SELECT job_id, kind FROM jobs"))
        return [kinds[job_id] for job_id in job_ids]
