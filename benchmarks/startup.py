"""`reproof --help` against a bare `python -c pass`. It exits 1 beyond 10 times as long.

python -m benchmarks.startup
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.environment import isolate
from benchmarks.measuring import in_turns

TARGET = 10


def main() -> int:
    isolate()
    commands = {
        "python -c pass": [sys.executable, "-c", "pass"],
        "reproof --help": [Path(sys.executable).with_name("reproof"), "--help"],
    }
    run = partial(subprocess.run, stdout=subprocess.DEVNULL, check=True)
    cost = in_turns({name: partial(run, command) for name, command in commands.items()}, 31)
    bare, ours = cost.values()
    for name, seconds in cost.items():
        print(f"{name}{seconds * 1000:7.1f} ms{seconds / bare:6.1f}x")
    return 0 if ours <= TARGET * bare else 1


if __name__ == "__main__":
    sys.exit(main())
