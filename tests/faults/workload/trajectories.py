"""The `replay` and `bisect` jobs. Their steps write files, so that a full disk would show."""

import json
import random
import re

from tests.faults.workload.job import Kind
from tests.replayer.support.replays import fresh_shells
from tests.support.stand_ins.model_server import MODEL, Says

FAILS, RECOVERS, PASSES = "reproduced", "not_reproduced", "no_failure"
NO_IMAGE = "image_unavailable"
_CASE = re.compile(r"key-(run-\d+-\d+)-(step-\d+)")
_FIXED = ((FAILS,), (FAILS, RECOVERS), (FAILS,))
_RUNS = {"one-shot": _FIXED, "tight": ((FAILS,),) * 4, "sampled": _FIXED, "loop": _FIXED}
_OPTIONS = {
    "loop": {"fix": "loop"},
    "sampled": {"fix_cases": 2},  # a task waits for the others, and then queues more
    "tight": {"budget_usd": 0.25},  # one long reply costs $0.16
}


class Replay(Kind):
    name, lane, calls_model = "replay", "replayer", True
    variants = {name: [v for run in runs for v in run] for name, runs in _RUNS.items()}  # noqa: RUF012

    def submit(self, job):
        trajectories = []
        for number, run in enumerate(_RUNS[job.variant], 1):
            name = f"run-{job.number:05}-{number}"
            steps = [(f"sleep 0.3; echo {job.name} > note; cat note", 0, f"{job.name}\n")]
            for k, verdict in enumerate(run, 2):
                path = f"key-{name}-step-{k}" if verdict == FAILS else "note"
                steps.append((f"test -s {path}", int(verdict != PASSES)))
            file = self.api.put(json.dumps(fresh_shells(*steps)).encode())
            trajectories.append({"id": name, "file": file, "at": list(range(2, len(steps) + 1))})
        options = {"model": MODEL, "fix": "one-shot", **_OPTIONS.get(job.variant, {})}
        if job.variant == "sampled":  # the draw depends on these
            trajectories = [each | {"id": f"run-{n}"} for n, each in enumerate(trajectories)]
        return self.send(job, trajectories=trajectories, **options)

    def verdicts(self, report):
        return [case["verdict"] for case in report["cases"]]

    @staticmethod
    def reply(job, body):
        """A fix, though for every third trajectory only at the second asking."""
        run, phase, ordinal = call_of(body)
        usage = {"output_tokens": body["max_tokens"]} if job.variant == "tight" else None
        if ordinal == 1 and int(run.rpartition("-")[2]) % 3 == 0:
            return Says({"command": "ls nothing"}, usage=usage)
        return Says({"command": f"sleep 0.3; echo > key-{run}-{phase}"}, usage=usage)


class Bulk(Replay):
    """The cheap cases that make up most of a run: one step each, and no model."""

    def __init__(self, api, remote, plan):
        super().__init__(api, remote)
        imageless = round(plan.bulk_size * plan.imageless)
        verdicts = [FAILS, RECOVERS, *[NO_IMAGE] * imageless, *[PASSES] * plan.bulk_size]
        del verdicts[plan.bulk_size :]
        random.Random(plan.seed).shuffle(verdicts)
        self.variants = {"bulk": verdicts}
        self._files = {}

    def submit(self, job):
        trajectories = [
            {"id": f"run-{number}", "file": self._file(verdict), "at": [1]}
            for number, verdict in enumerate(self.variants["bulk"], 1)
        ]
        return self.send(job, trajectories=trajectories)

    def _file(self, verdict):
        if verdict not in self._files:
            script = f"echo > note; test -s {'key' if verdict == FAILS else 'note'}"
            # A recording may not name a local image, so such a case is judged without a sandbox.
            settings = {"image": "dir:/nowhere"} if verdict == NO_IMAGE else {}
            document = fresh_shells((script, int(verdict != PASSES)), **settings)
            self._files[verdict] = self.api.put(json.dumps(document).encode())
        return self._files[verdict]


class Bisect(Kind):
    name, lane = "bisect", "replayer"
    variants = {"two runs": ["solved", "lost_solution"]}  # noqa: RUF012

    def submit(self, job):
        wait, solve, undo = ("sleep 1", 0), ("echo > done", 0), ("rm done", 0)
        runs = (wait, solve), (solve, undo)
        files = [self.api.put(json.dumps(fresh_shells(*run)).encode()) for run in runs]
        trajectories = [{"id": f"run-{n}", "file": file} for n, file in enumerate(files, 1)]
        return self.send(job, trajectories=trajectories, check="test -s done")

    def verdicts(self, report):
        return [each["cause"] for each in report["trajectories"]]


def call_of(body):
    """The trajectory, phase and ordinal that a request for a fix is for."""
    prompt = str(body["messages"]).rpartition("# The step that failed")[2]
    return (*_CASE.search(prompt).groups(), prompt.count("# Your attempt") + 1)
