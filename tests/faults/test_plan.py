"""The fault runner's reach, checked without running it."""

from reproof.cli.lanes import LANES
from tests.faults.injections import can_hit
from tests.faults.plan import DOCKER_SHARE, plan_for
from tests.faults.workload.kinds import KINDS


def test_the_runner_has_every_kind_of_job():
    offered = {(lane.name, job_type.name) for lane in LANES for job_type in lane.job_types}

    assert {(kind.lane, name) for name, kind in KINDS.items()} == offered


def test_ten_thousand_tasks_aim_every_fault_at_every_kind_that_it_can_hit():
    plan = plan_for("bubblewrap", round(10_000 * (1 - DOCKER_SHARE)), seed=1)

    assert set(plan.shots) == {(f, kind) for f in plan.faults for kind in KINDS if can_hit(f, kind)}
