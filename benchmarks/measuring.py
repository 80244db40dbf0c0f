"""Timing, in ways that a busy moment spoils as little as possible."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial


@dataclass(frozen=True)
class Finished:
    seconds: float
    megabytes: float
    output: bytes


def reproof(*arguments: object, **env: object) -> Finished:
    """The whole command, from its start to its end."""
    command: Sequence[str] = [sys.executable, "-m", "reproof.cli", *map(str, arguments)]
    variables = {**os.environ, **{name: str(value) for name, value in env.items()}}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        began = time.perf_counter()
        process = subprocess.Popen(command, env=variables, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(
                f"reproof {arguments[0]} exited {process.returncode}: {errors.read()[-2000:]!r}"
            )
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Finished(seconds, peak_bytes / 1e6, output.read())


def medians(
    ways: Mapping[str, Callable[[], float]],
    rounds: int,
    show: Callable[[dict[str, float]], object] = lambda _: None,
) -> dict[str, float]:
    """Of the figure that each way gives. They take turns, so a busy moment falls on all alike."""
    figures = []
    for _ in range(rounds):
        figures.append({name: way() for name, way in ways.items()})
        show(figures[-1])
    return {name: statistics.median(each[name] for each in figures) for name in ways}


def in_turns(ways: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each one's median time."""
    return medians({name: partial(_seconds, way) for name, way in ways.items()}, rounds)


def _seconds(way: Callable[[], object]) -> float:
    began = time.perf_counter()
    way()
    return time.perf_counter() - began
