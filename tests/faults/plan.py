"""How a run's tasks are divided between the back ends, and which fault is aimed at which kind."""

import random
from dataclasses import dataclass

from tests.faults.disks import CAN_MOUNT
from tests.faults.injections import FAULTS, NEED_ROOT, can_hit
from tests.faults.workload.kinds import KINDS

_TASKS_A_ROUND = {"bubblewrap": 1500, "docker": 100}
LEASE_SECONDS = 6
DOCKER_SHARE = 0.005
"""A task costs about ten times as much on Docker."""


@dataclass(frozen=True)
class Plan:
    backend: str
    tasks: int
    """Cheap replay cases are added until the run has at least so many tasks."""
    seed: int
    kinds: tuple[str, ...]
    faults: tuple
    lease: float
    hosts: int
    imageless: float
    """The share of the bulk cases that need no sandbox, because their image is unavailable."""

    @property
    def shots(self):
        """Each fault with the kind that it is aimed at, in order.

        A round has every fault once, and seven rounds aim each at every kind that it can hit.
        One kind's faults come together, so that several can hit the same slow job.
        """
        dice, rounds = random.Random(self.seed), -(-self.tasks // _TASKS_A_ROUND[self.backend])
        shots = []
        for offset, fault in enumerate(dice.sample(self.faults, len(self.faults))):
            kinds = [kind for kind in self.kinds if can_hit(fault, kind)]
            shots += [(fault, kinds[(offset + n) % len(kinds)]) for n in range(rounds) if kinds]
        dice.shuffle(shots)
        return sorted(shots, key=lambda shot: self.kinds.index(shot[1]))

    @property
    def bulk_size(self):
        """The cases in one bulk job. At least two jobs are submitted for each fault."""
        return max(3, self.tasks // (2 * len(self.shots) + 4))

    @property
    def lanes(self):
        """The processes that each host has for each lane."""
        lanes = {KINDS[kind].lane: max(1, 2 // self.hosts) for kind in self.kinds}
        return lanes | {"replayer": 2}


def plan_for(backend, tasks, seed, lease=LEASE_SECONDS, hosts=None, kinds=KINDS, imageless=0):
    # A study needs TeX, which the image that the tests build for Docker does not have.
    kinds = tuple(kind for kind in kinds if (backend, kind) != ("docker", "research"))
    faults = tuple(fault for fault in FAULTS if CAN_MOUNT or fault not in NEED_ROOT)
    # Each host installs the probed project for itself, which is slow on Docker.
    hosts = hosts or (2 if backend == "bubblewrap" else 1)
    return Plan(backend, tasks, seed, kinds, faults, lease, hosts, imageless)
