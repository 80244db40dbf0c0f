"""What one run of a probe showed, in terms that suit every test runner."""

from dataclasses import dataclass
from enum import StrEnum

from reproof.shared.sandbox.interface import Outcome
from reproof.shared.values import Value


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    """The test's own body raised."""
    SKIPPED = "skipped"
    """Or it is marked as expected to fail."""
    ERROR = "error"
    """What surrounds the test broke: a fixture, or a module that is not installed."""
    UNFINISHED = "unfinished"
    """The test left the process, or its turn never came."""


class Result(Value):
    test: str
    status: Status
    message: str = ""


class RunReport(Value):
    results: tuple[Result, ...]
    load_error: str | None = None
    interruption: str | None = None
    foreign: tuple[str, ...] = ()
    """The project's modules that were loaded from somewhere else, each with that place."""


@dataclass(frozen=True)
class Run:
    outcome: Outcome
    report: RunReport | None
    """None if the runner wrote none that can be read."""
