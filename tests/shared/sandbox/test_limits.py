"""The contract: each limit that a back end claims."""

import pytest

from reproof.shared.sandbox.interface import Enforcement, Limit
from tests.shared.sandbox.steps import output, run, sleepers

HOG = "python -c 'import time; held = b\"x\" * (300 << 20); time.sleep(30)'"


def test_memory_is_limited_even_if_the_parent_would_exit_0(start):
    sandbox = start(memory_mb=100)
    assert output(sandbox, "python -c 'print(len(b\"x\" * (30 << 20)))'") == f"{30 << 20}\n"
    outcome = run(sandbox, f"{HOG}; exit 0")
    assert outcome.limit is Limit.MEMORY
    assert not outcome.succeeded
    assert output(sandbox, "echo next") == "next\n"


def test_a_background_process_that_runs_out_of_memory_is_reported(start):
    sandbox = start(memory_mb=100)
    first = run(sandbox, f"{HOG} & echo $! >/pid")
    second = run(sandbox, "while kill -0 $(</pid); do sleep 0.05; done")
    assert Limit.MEMORY in (first.limit, second.limit)


def test_processes_are_limited_and_the_sandbox_recovers(start):
    sandbox = start(processes=40)
    output(sandbox, "for n in {1..10}; do sleep 0.2 & done; wait")
    for script in ("for n in {1..60}; do sleep 50 & done; wait", "f() { f | f & }; f; sleep 50"):
        assert run(sandbox, script).limit is Limit.PROCESSES
        assert sleepers(sandbox) == []


def test_a_quick_command_that_overfills_the_disk_is_caught(start):
    sandbox = start(disk_mb=20)
    output(sandbox, "head -c 5M /dev/zero >/tmp/small")
    assert run(sandbox, "fallocate -l 30M /tmp/big").limit is Limit.DISK
    output(sandbox, "rm /tmp/big")


def test_a_command_that_keeps_writing_is_stopped(start):
    script = "mkdir /shut; exec >/shut/log; chmod 0 /shut; "
    script += "while sleep 0.02; do head -c 1M /dev/zero; done"
    outcome = run(start(disk_mb=10), script, timeout=30)
    assert (outcome.limit, outcome.exit_code) == (Limit.DISK, None)


def test_the_kernel_throttles_a_busy_command(start, backend):
    if backend.enforced.cpu is Enforcement.NONE:
        pytest.skip("this user has no CPU control group, and the back end says so")
    counters = "cat /sys/fs/cgroup/{,cpu/}cpu.stat /dev/.cgroup/{,cpu/}cpu.stat 2>/dev/null"
    spin = f"until {counters} | grep -q 'nr_throttled [1-9]'; do :; done"
    sandbox = start(cpus=0.2)
    assert run(sandbox, spin).succeeded
    quota = "cat {/sys/fs/cgroup,/dev/.cgroup}/{cpu.max,cpu/cpu.cfs_quota_us} 2>/dev/null"
    assert run(sandbox, quota).text.split()[0] == "20000"
