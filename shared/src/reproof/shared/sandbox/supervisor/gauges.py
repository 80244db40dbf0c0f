"""Limits that no kernel holds, so the host measures them."""

import time
from collections.abc import Callable
from typing import Protocol

from reproof.shared.sandbox.interface import Limit

# A measurement waits this many times its own cost before the next.
_REST_FACTOR = 20


class Gauge(Protocol):
    def poll(self) -> Limit | None:
        """Called several times a second. A limit here ends every process in the sandbox."""

    def settle(self) -> Limit | None:
        """Called after each command, for what happened between two polls."""


class DiskGauge:
    """Counting a sandbox's files is slow, so the file system's free space says when to."""

    def __init__(
        self,
        limit_mb: int,
        *,
        used: Callable[[], int],
        free: Callable[[], int],
        rest: float,
        free_is_cheap: bool,
    ) -> None:
        """Unless `free_is_cheap`, `free` is asked only between commands."""
        self._limit = limit_mb << 20
        self._measure_used = used
        self._measure_free = free
        self._rest = rest
        self._free_is_cheap = free_is_cheap
        self._used = 0
        self._free = free() if free_is_cheap else None
        self._due = time.monotonic() + rest

    def poll(self) -> Limit | None:
        before = self._used
        self._update(self._measure_free() if self._free_is_cheap else self._free)
        # A sandbox that is full but not growing may still run the command that makes room.
        return Limit.DISK if self._used > max(self._limit, before) else None

    def settle(self) -> Limit | None:
        self._update(self._measure_free())
        return Limit.DISK if self._used > self._limit else None

    def _update(self, free: int | None) -> None:
        began = time.monotonic()
        if free is None or self._free is None:
            moved = free != self._free
        else:
            # In either direction, since others' deletions can hide this sandbox's writes.
            moved = free != self._free and abs(free - self._free) * 4 >= self._limit - self._used
        if moved or began >= self._due:
            self._free, self._used = free, self._measure_used()
            ended = time.monotonic()
            self._due = ended + max(self._rest, (ended - began) * _REST_FACTOR)
