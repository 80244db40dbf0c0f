"""What a second job sends to a gateway and stores there, after a one-line change.

    python -m benchmarks.storage

It exits 1 if either is more than 2% of the tree's size.
"""

import os
import random
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.environment import isolate
from reproof.shared.archives import store_archive, walk
from reproof.shared.blobs import BlobStore
from tests.support.deployments import Reproof
from tests.support.metered_client import MeteredClient

TARGET = 0.02
MIB = 2**20


def study(folder: Path) -> Path:
    """Write 500 MB of data that cannot be compressed, and return the script."""
    noise = random.Random(1).randbytes
    (folder / "data").mkdir()
    for number in range(50):
        (folder / f"data/{number}.bin").write_bytes(noise(10_000_000))
    (script := folder / "analysis.py").write_text("print(1)\n")
    return script


def repository(folder: Path) -> Path:
    """Write 20,000 different files of about 2.5 KB, and return one in the middle."""
    noise = random.Random(2).randbytes
    for number in range(20_000):
        if number % 100 == 0:
            (package := folder / f"package{number // 100}").mkdir()
        lines = noise(1200).hex("\n", 30)
        (package / f"module{number}.py").write_text(lines)
    return folder / "package100/module10050.py"


def measure(make: Callable[[Path], Path]) -> bool:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        (folder := Path(name, "tree")).mkdir()
        edited, blobs = make(folder), BlobStore(Path(name, "blobs"))
        user = stack.enter_context(Reproof({"REPROOF_HOME": name}).serving(Path(name, "user")))
        client = stack.enter_context(closing(MeteredClient(user)))
        print(make.__name__)

        def store(label: str) -> float:
            before, client.sent = _bytes_on_disk(Path(name, "blobs")), 0
            blob = store_archive(walk(folder), client)
            blobs.check(blob)
            added, size = _bytes_on_disk(Path(name, "blobs")) - before, blobs.size(blob)
            figures = f"sent {client.sent / MIB:6.2f}, stored {added / MIB:6.2f}"
            print(f"  {label:<24}{figures} of {size / MIB:.1f} MiB", flush=True)
            return max(client.sent, added) / size

        store("first job")
        edited.write_text(f"# One more line.\n{edited.read_text()}")
        shares = [store("one line changed")]
        for path in folder.rglob("*"):
            os.utime(path)
        shares.append(store("every file's time new"))
        return max(shares) <= TARGET


def _bytes_on_disk(folder: Path) -> int:
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


if __name__ == "__main__":
    isolate()
    sys.exit(0 if all([measure(study), measure(repository)]) else 1)
