"""What a run leaves for the checks."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from tests.faults.workload import Job


@dataclass
class Call:
    """A reservation, and its settlement if it has one."""

    reserved: dict
    settled: dict | None

    @property
    def has_reply(self):
        return self.settled is not None and self.settled["data"]["reply"] is not None


@dataclass
class Outcome:
    job: Job
    report: dict
    events: list

    def of(self, *types):
        return [event for event in self.events if event["type"] in types]

    def calls(self):
        """In the log's order, by trajectory, phase and ordinal."""
        settled = {event["data"]["call"]: event for event in self.of("ModelCallSettled")}
        calls = defaultdict(list)
        for event in self.of("ModelCallReserved"):
            data = event["data"]
            key = self.job.run_of(data["task"]), data["phase"], data["ordinal"]
            calls[key].append(Call(event, settled.get(data["call"])))
        return calls


@dataclass
class Evidence:
    outcomes: list[Outcome]
    calm: list[Outcome]
    listed: list[str]
    """The title of each job in the log."""
    received: Counter
    """The calls that reached the model's server."""
    verification: dict
    leftovers: list[str]
    output: str
    """All that the gateway and the workers printed."""
    hits: Counter


def outcome(api, job, job_id):
    return Outcome(job, api.report(job_id), api.events(job_id))
