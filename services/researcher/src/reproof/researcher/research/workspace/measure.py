"""Runs inside a sandbox that has no memory cgroup: runs a script, and notes its largest process."""

import resource
import subprocess
import sys

if __name__ == "__main__":
    status = subprocess.call(["bash", "-c", sys.argv[2]])
    with open(sys.argv[1], "a") as peaks:  # noqa: PTH123 - pathlib is slow to import
        print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024, file=peaks)
    sys.exit(status if status >= 0 else 128 - status)
