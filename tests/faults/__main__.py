"""The fault runner: `python -m tests.faults --tasks 1000 --seed 1`. See docs/faults.md."""

import argparse
import multiprocessing
import pickle
import shutil
import signal
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.conftest import pytest_configure
from tests.faults.checks import CHECKS
from tests.faults.disks import CAN_MOUNT
from tests.faults.figures import effects, table
from tests.faults.plan import DOCKER_SHARE, LEASE_SECONDS, plan_for
from tests.faults.runner import started_run
from tests.faults.workload.kinds import KINDS
from tests.support.real_parts.docker_engine import private_engine
from tests.support.real_parts.rootfs import debian_rootfs
from tests.support.real_parts.sandboxes import target_on


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults")
    parser.add_argument("--tasks", type=int, default=1000, help="at least so many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--backend", choices=["bubblewrap", "docker"], help="only this one")
    parser.add_argument(
        "--lease", type=float, default=LEASE_SECONDS, help="in seconds; raise it on a busy machine"
    )
    parser.add_argument("--hosts", type=int, choices=range(1, 9), metavar="N")
    parser.add_argument(
        "--kinds", nargs="+", choices=KINDS, default=KINDS, help="aim only at these, in this order"
    )
    parser.add_argument(
        "--imageless",
        type=float,
        default=0,
        metavar="SHARE",
        help="of the bulk cases, from 0 to 1, that start no sandbox; it saves time",
    )
    options = parser.parse_args()
    if not 0 <= options.imageless <= 1:
        parser.error("--imageless must be from 0 to 1")
    if "acceptance" in options.kinds and "pull_request" not in options.kinds:
        parser.error("an acceptance needs a pull_request")
    if options.tasks < 1:
        parser.error("--tasks must be at least 1")
    if not CAN_MOUNT:
        if options.backend == "docker":
            parser.error("only root can start the private Docker engine")
        print("Docker and the full disks are left out, because they need root.")
        options.backend = "bubblewrap"
    pytest_configure()  # clears the developer's own settings and model account

    on_docker = max(1, round(options.tasks * DOCKER_SHARE))
    shares = {"bubblewrap": max(1, options.tasks - on_docker), "docker": on_docker}
    if options.backend:
        shares = {options.backend: options.tasks}
    folder = Path(tempfile.mkdtemp(prefix="reproof-faults-"))
    print(f"Unless all checks pass, the output and the evidence stay in {folder}", file=sys.stderr)
    choices = options.seed, options.lease, options.hosts, options.kinds, options.imageless
    plans = [plan_for(name, tasks, *choices) for name, tasks in shares.items()]
    # Side by side, since each spends much of its time waiting for leases or for the engine.
    fork = multiprocessing.get_context("fork")
    runs = [fork.Process(target=_run, args=(plan, folder / plan.backend)) for plan in plans]
    for run in runs:
        run.start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the runs too
    for run in runs:
        run.join()
    if any(run.exitcode for run in runs):
        sys.exit(1)
    shutil.rmtree(folder)


def _run(plan, folder):
    """Print the figures and the checks, and exit 1 unless all of those held."""
    began = time.monotonic()

    def say(line):
        print(f"{time.monotonic() - began:5.0f} s  {plan.backend} {line}", file=sys.stderr)

    with _sandbox_env(plan.backend) as env, started_run(folder, plan, env) as run:
        try:
            run.inject_all(say)
            stopped = []
        except (AssertionError, TimeoutError) as error:  # the evidence may say why
            stopped = [str(error)]
        except KeyboardInterrupt:
            say("is finishing the jobs that it has begun; interrupt again to stop at once")
            stopped = ["the run was interrupted"]
        run.finish()
        seconds = round(time.monotonic() - began)
        evidence = run.evidence()
    (folder / "evidence.pickle").write_bytes(pickle.dumps(evidence))

    lines = ["", f"On {plan.backend}, with seed {plan.seed}:", *table(evidence), ""]
    for name, count in {**effects(evidence), "seconds under faults": seconds}.items():
        lines.append(f"{count:>7,}  {name}")
    results = {"every fault was injected": run.missed + stopped}
    results |= {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}
    for name, violations in results.items():
        lines.append(f"{'FAILED' if violations else 'ok':>7}  {name}")
        lines += (f"\t{violation}" for violation in violations[:10])
    print("\n".join(lines), flush=True)
    sys.exit(int(any(results.values())))


@contextmanager
def _sandbox_env(backend):
    if backend == "bubblewrap":
        yield {"REPROOF_SANDBOX": backend}
        return
    with private_engine() as engine, target_on(engine, debian_rootfs()) as target:
        yield {**target.env, "REPROOF_DEFAULT_IMAGE": target.image}


if __name__ == "__main__":
    main()
