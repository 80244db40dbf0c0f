"""What ran and what the faults really did, as the log and the processes tell it."""

from collections import Counter

from tests.faults.evidence import cause_of
from tests.faults.injections import FAULTS
from tests.faults.workload.kinds import KINDS
from tests.faults.workload.trajectories import NO_IMAGE


def table(evidence):
    """The lines of a table with a column for each kind: what ran, and what each fault hit."""

    def per_kind(count):
        return [sum(count(o) for o in evidence.outcomes if o.job.kind == kind) for kind in KINDS]

    def events(name):
        return per_kind(lambda outcome: len(outcome.of(name)))

    rows = {
        "jobs": per_kind(lambda _: 1),
        "tasks": events("TaskQueued"),
        "  of them bulk cases": per_kind(
            lambda outcome: len(outcome.of("TaskQueued")) * (outcome.job.variant == "bulk")
        ),
        "  of those, without an image": per_kind(
            lambda o: sum(e["data"]["verdict"] == NO_IMAGE for e in o.of("CaseJudged"))
        ),
        "attempts": events("TaskClaimed"),
        "commands": events("CommandRan"),
        "model calls": events("ModelCallReserved"),
        "expired leases": events("LeaseExpired"),
        "resumptions": events("JobResumed"),
    }
    for name in (fault.__name__ for fault in FAULTS):
        label = f"hit by {name} ({evidence.injected[name]})"
        rows[label] = [evidence.hits[name, kind] for kind in KINDS]
    names = [*KINDS, "all"]
    widths = [max(len(name), 6) + 2 for name in names]
    yield " " * 30 + "".join(map(str.rjust, names, widths))
    for label, counts in rows.items():
        cells = (f"{count:,}" for count in (*counts, sum(counts)))
        yield label.ljust(30) + "".join(map(str.rjust, cells, widths))


def effects(evidence):
    outcomes = evidence.outcomes
    calls = [found for each in outcomes for found in each.calls().values()]
    reasons = [event["data"]["reason"] for each in outcomes for event in each.of("TaskFailed")]
    causes = Counter(cause_of(reason) or "something else" for reason in reasons)
    tight = [each for each in outcomes if each.job.variant == "tight"]
    fixes = [event["data"] for each in tight for event in each.of("ModelFixEnded")]
    conclusions = Counter(each.conclusion for each in evidence.conclusions)
    return {
        "events": sum(len(each.events) for each in outcomes),
        "stale attempts turned away": evidence.output.count("was cancelled or taken over"),
        "claims or appends that the database missed": evidence.output.count("to be sent again"),
        "replies that outlived their attempt": sum(map(_outlived, outcomes)),
        "calls repeated for want of a reply": sum(len(found) - 1 for found in calls),
        "fixes that a tight budget stopped": sum(
            fix["reason"] == "budget-exceeded" for fix in fixes
        ),
        **{f"tasks failed by {cause}": count for cause, count in sorted(causes.items())},
        **{f"checks concluded as {name}": count for name, count in sorted(conclusions.items())},
    }


def _outlived(outcome):
    """Count the replies whose task a later attempt completed without asking again."""
    completed = {e["data"]["task"]: e["data"]["attempt"] for e in outcome.of("TaskCompleted")}
    return sum(
        calls[-1].has_reply and calls[-1].reserved["data"]["attempt"] < completed.get(task, 0)
        for (task, *_), calls in outcome.calls().items()
    )
