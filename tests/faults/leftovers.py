"""What remains of the sandboxes that were made from some caches, and of no others."""

from contextlib import suppress
from pathlib import Path

from reproof.shared.sandbox.bubblewrap.backend import BubblewrapBackend
from reproof.shared.sandbox.bubblewrap.cgroups import writable_cgroups
from reproof.shared.settings import Settings


class Leftovers:
    def __init__(self, caches):
        self._caches = caches
        self._owners = set()

    def note_owners(self):
        """Call it before a kill: a control group is named for its owner, whom a sweep forgets."""
        self._owners |= {path.name for cache in self._caches for path in cache.glob("owners/*")}

    def find(self):
        self.note_owners()
        patterns = ("bubblewrap/scratch/*", "bubblewrap/holds/*.snapshot-*")
        folders = [path for cache in self._caches for p in patterns for path in cache.glob(p)]
        groups = [
            group
            for parent in set(writable_cgroups().folders.values())
            for group in parent.glob("reproof-*")
            if group.stem.removeprefix("reproof-") in self._owners
        ]
        return [
            *(f"process {pid}" for pid in self._processes()),
            *(f"folder {path}" for path in folders),
            *(f"cgroup {path}" for path in groups),
        ]

    def clear(self):
        """For a run that ends with its workers at work."""
        for cache in filter(Path.exists, self._caches):
            BubblewrapBackend(Settings(home=cache.parent)).sweep()

    def _processes(self):
        """Bubblewrap has its folder among its arguments, and all inside it among their mounts."""
        marks = [f"{cache}/bubblewrap/scratch/" for cache in self._caches]
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                seen = (process / "cmdline").read_bytes() + (process / "mountinfo").read_bytes()
                if any(mark.encode() in seen for mark in marks):
                    yield process.name
