"""How one shipped result compares with what the runs wrote, in the form that is stored."""

from enum import StrEnum

from reproof.shared.blobs import Blob
from reproof.shared.values import FrozenModel

MAX_RUNS = 3
"""A result that differs is judged on this many runs, the first one included."""


class ResultStatus(StrEnum):
    SAME = "same"
    """Every value and figure matches."""
    DIFFERENT = "different"
    """A value differs from the claim, and in the same way in every run that was made."""
    VARIES = "varies"
    """The values that differ from the claim also differ from run to run."""
    TIMINGS = "timings"
    """Only timings differ. They depend on the machine, so they are no match and no mismatch."""
    UNCLEAR = "unclear"
    """A person must decide: a layout or a wording differs, or the values match only within a wide
    tolerance that the study itself sets."""
    NOT_REGENERATED = "not_regenerated"
    """The run did not make it afresh."""
    NOT_COMPARED = "not_compared"
    """The file is too large or cannot be read, or it holds nothing to compare."""


_WORTH_REPEATING = (ResultStatus.DIFFERENT, ResultStatus.TIMINGS, ResultStatus.UNCLEAR)


class ClaimPosition(StrEnum):
    """Where a claim lies among the values of several runs."""

    WITHIN = "within"
    """It lies in the range of the runs."""
    NEAR = "near"
    """It is outside the range of these few runs, but another run could well give it."""
    OUTSIDE = "outside"
    """It lies beyond the 99% prediction interval of the runs."""


class Spread(FrozenModel):
    """The range of a number that varies from run to run."""

    low: float
    """The smallest value that a run gave."""
    high: float
    """The largest value that a run gave."""
    claim: ClaimPosition
    """Where the shipped value lies."""


class DifferingValue(FrozenModel):
    """One value that is not as claimed. `reproduced` is from the first run in which it differs."""

    place: str
    """Where the value is in its file, such as a key, a cell or a line."""
    claimed: str
    """The shipped value, as text."""
    reproduced: str
    """The run's value, as text."""
    by: float | None = None
    """The reproduced number minus the claimed one. It is null unless both are finite numbers."""
    allowed: float | None = None
    """The largest difference that would have matched."""
    varies: bool = False
    """Whether the runs also disagree with each other."""
    spread: Spread | None = None
    """The range over the runs, for a number that varies."""


class PicturePair(FrozenModel):
    """A shipped figure beside the one that the run drew. Each blob is a PNG that Reproof made."""

    place: str
    """Where the figure is in its file."""
    same: bool
    """Whether the two pictures match."""
    shipped: Blob
    """The blob of the shipped figure, as a PNG."""
    reproduced: Blob
    """The blob of the figure that the run drew, as a PNG."""
    difference: Blob
    """The blob of a PNG that marks where they differ."""


class ResultFile(FrozenModel):
    """How a shipped result compares with what the runs wrote."""

    path: str
    """The file's path from the study's top folder."""
    status: ResultStatus
    """Whether it came back."""
    kind: str = ""
    """What it was compared as, such as `table` or `figure`."""
    detail: str = ""
    """A sentence that explains the status."""
    runs: int = 0
    """How many runs it was compared with."""
    rtol: float | None = None
    """The relative tolerance that it was held to."""
    atol: float | None = None
    """The absolute tolerance that it was held to."""
    compared: int = 0
    """How many values and figures were compared. An identical file counts as one."""
    differing: int = 0
    """How many of them differ or vary."""
    differences: tuple[DifferingValue, ...] = ()
    """The first 20 values that differ."""
    timings: tuple[DifferingValue, ...] = ()
    """The first 20 timings that differ. They are shown and not judged."""
    claim_in_spread: bool | None = None
    """For numbers that vary, false if over 2% of the claims are far outside the runs' values.
    Otherwise null."""
    pictures: tuple[PicturePair, ...] = ()
    """At most six figures whose bytes differ, each beside the run's."""

    @property
    def needs_another_run(self) -> bool:
        """Whether one more run could change the status or narrow the spread."""
        if self.status is ResultStatus.VARIES:
            return self.runs < MAX_RUNS
        return self.status in _WORTH_REPEATING and self.runs < 2

    @property
    def contradicts_claim(self) -> bool:
        """Whether this result makes the study a mismatch."""
        return self.status is ResultStatus.DIFFERENT or self.claim_in_spread is False
