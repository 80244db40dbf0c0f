"""A report's readable form. Lanes build these blocks from plain text, and never write markup.

Escaping then happens in one place for each output: `terminal` and `markdown`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum


class Tone(StrEnum):
    GOOD = "good"
    BAD = "bad"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Badge:
    """A verdict or a status: a word that stands out."""

    text: str
    tone: Tone


@dataclass(frozen=True)
class Heading:
    text: str
    badge: Badge | None = None


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Facts:
    """Labelled values, one a line."""

    rows: Sequence[tuple[str, str | Badge]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str | Badge]]


@dataclass(frozen=True)
class Listing:
    """Code or output, shown as it is."""

    caption: str
    text: str


Block = Heading | Paragraph | Facts | Table | Listing
