"""The fault runner: `python -m tests.faults --tasks 1000 --seed 1`. See docs/faults.md."""

import argparse
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.conftest import pytest_configure
from tests.faults.checks import CHECKS
from tests.faults.figures import figures
from tests.faults.runner import started_run


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults")
    parser.add_argument("--tasks", type=int, default=1000, help="at least so many")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.tasks < 1:
        parser.error("--tasks must be at least 1")
    pytest_configure()  # clears the developer's own settings and model account

    folder, began = Path(tempfile.mkdtemp(prefix="reproof-faults-")), time.monotonic()
    print(f"Unless all checks pass, the processes' output stays in {folder}", file=sys.stderr)
    with started_run(folder, options.seed) as run:
        run.inject_all(options.tasks, partial(print, file=sys.stderr))
        run.finish()
        seconds = round(time.monotonic() - began)
        evidence = run.evidence()

    for name, count in {**figures(evidence), "seconds under faults": seconds}.items():
        print(f"{count:>7,}  {name}")
    results = {check.__name__.replace("_", " "): list(check(evidence)) for check in CHECKS}
    for name, violations in results.items():
        print(f"{'FAILED' if violations else 'ok':>7}  {name}", *violations[:10], sep="\n\t")
    if any(results.values()):
        sys.exit(1)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
