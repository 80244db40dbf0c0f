"""Every kind of job. A kind that is added to the product must be added here, as a test checks."""

from tests.faults.workload.changes import Acceptance, Probe, PullRequest
from tests.faults.workload.studies import Reproduce, Research
from tests.faults.workload.trajectories import Bisect, Bulk, Replay

# The slow ones come first, so that faults aimed at later kinds hit them too.
KINDS = {
    kind.name: kind
    for kind in (Research, PullRequest, Acceptance, Probe, Reproduce, Bisect, Replay)
}


class Kinds:
    """One of each kind, for one gateway."""

    def __init__(self, api, remote, plan):
        self.named = {name: kind(api, remote) for name, kind in KINDS.items()}
        self._bulk = Bulk(api, remote, plan)

    def of(self, job):
        return self._bulk if job.variant == "bulk" else self.named[job.kind]
