"""What the faults really did, as the log and the processes tell it."""

from collections import Counter


def figures(evidence):
    outcomes = evidence.outcomes
    types = Counter(event["type"] for each in outcomes for event in each.events)
    calls = [found for each in outcomes for found in each.calls().values()]
    return {
        **dict(sorted(evidence.hits.items())),
        "jobs": len(outcomes),
        "tasks": types["TaskQueued"],
        "events": types.total(),
        "commands": types["CommandRan"],
        "model calls": sum(map(len, calls)),
        "expired leases": types["LeaseExpired"],
        "stale attempts turned away": evidence.output.count("was cancelled or taken over"),
        "claims or appends that the database missed": evidence.output.count(
            "is left to be sent again"
        ),
        "replies taken from the log": sum(map(_reused, outcomes)),
        "calls repeated for want of a reply": sum(len(found) - 1 for found in calls),
        "tasks hit three times, and resumed": types["TaskFailed"],
    }


def _reused(outcome):
    """Replies to an attempt that a later one used, since it was the later that recorded the fix."""
    claims = outcome.of("TaskClaimed")
    fixed_at = {
        (outcome.job.run_of(event["data"]["task"]), f"step-{event['data']['k']}"): event["position"]
        for event in outcome.of("ModelFixEnded")
    }
    return sum(
        any(
            claim["data"]["task"] == found[-1].reserved["data"]["task"]
            and found[-1].reserved["position"] < claim["position"] < fixed_at.get(key[:2], 0)
            for claim in claims
        )
        for key, found in outcome.calls().items()
    )
