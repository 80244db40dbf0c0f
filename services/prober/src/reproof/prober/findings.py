"""A finding is a claim that the change breaks something."""

from enum import StrEnum

from reproof.prober.request import Probe, ProbeRequest
from reproof.shared.text import printable
from reproof.shared.values import Value


class Source(StrEnum):
    GIVEN = "given"
    REVIEW = "review"
    SEARCH = "search"


class Intent(StrEnum):
    UNINTENDED = "unintended"
    INTENDED = "intended"
    UNJUDGED = "unjudged"


class Finding(Value):
    id: str
    """Unique in its job, and the same in every attempt."""
    file: str
    line: int | None
    message: str
    source: Source
    probe: Probe


def given_findings(request: ProbeRequest) -> list[Finding]:
    """Each test file claims that the change breaks it."""
    return [
        Finding(
            id=f"test-{number}",
            file=printable(probe.name),
            line=None,
            message=f"The change breaks a test in {printable(probe.name)}.",
            source=Source.GIVEN,
            probe=probe,
        )
        for number, probe in enumerate(request.tests, 1)
    ]
