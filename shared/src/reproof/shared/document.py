"""The blocks from which a report's description is built.

A job type describes its report once, as blocks of plain text, and never writes markup. The
terminal, Markdown and the web page each render those blocks, and each escapes the text itself.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal

from reproof.shared.text import tail

MAX_PLAIN_ROWS = 40
MAX_PLAIN_LINES = 30


class Tone(StrEnum):
    """Whether a badge or a notice is good news, bad news or neither."""

    GOOD = "good"
    BAD = "bad"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Badge:
    """A verdict or a status, shown as a word that stands out."""

    text: str
    tone: Tone


class Code(str):
    """A name, path or command. The page sets it in a fixed-width font."""


class ImagePath(str):
    """The path of a picture among a report's artifacts. Markdown shows the picture itself."""


Cell = str | Badge


@dataclass(frozen=True)
class Heading:
    text: str
    badge: Badge | None = None


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["lead", "aside"] | None = None
    """The page shows a lead larger than other text, and an aside smaller."""


@dataclass(frozen=True)
class Facts:
    """Labelled values, one on each line. A row with no value is left out."""

    rows: Sequence[tuple[str, Cell | None]]


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    """A name that starts with `#` marks a column of numbers. The `#` is not shown."""
    rows: Sequence[Sequence[Cell]]
    name: str | None = None
    """Name a table that can be long. The page then shows it in pages, and plain text cuts it."""


@dataclass(frozen=True)
class Listing:
    """Code or output, shown as it is."""

    caption: str
    text: str
    note: Cell | None = None
    keep: Literal["all", "start", "end"] = "all"
    """The part of a long text that plain output keeps. The page shows all of it."""
    is_diff: bool = False


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss, with any details below its title."""

    title: str
    details: str = ""
    tone: Tone = Tone.BAD
    is_output: bool = False
    """Whether the details may quote a command's output, which needs a fixed-width font."""


@dataclass(frozen=True)
class Section:
    """Blocks under a title. Plain output shows the title as a heading."""

    title: str
    blocks: Sequence["Block"]
    badge: Badge | None = None
    note: str = ""
    """A remark beside the title, on the page only."""
    anchor: str | None = None
    card: Literal["fixed", "open", "closed"] | None = None
    """Whether the page frames the blocks, and whether the reader can fold the frame."""


@dataclass(frozen=True)
class SideBySide:
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Paged:
    """Blocks of one sort, which may be many. The page shows a few at a time."""

    name: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Download:
    """A link to one of the job's files. Only the gateway's page shows it."""

    label: str
    path: str


@dataclass(frozen=True)
class PageOnly:
    """Blocks that are too detailed for plain output."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class PlainOnly:
    """Blocks that the page leaves out, because it shows the same in another form."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Widget:
    """A part of the page that has a template of its own, such as a chart."""

    template: str
    """The template's path inside the `reproof` package."""
    values: Mapping[str, object] = field(default_factory=dict)
    """The template reads these from `values`."""
    plain: Sequence["Block"] = ()
    """What plain output shows in its place."""


PlainBlock = Heading | Paragraph | Facts | Table | Listing
Block = (
    PlainBlock | Notice | Section | SideBySide | Paged | Download | PageOnly | PlainOnly | Widget
)


def flatten(blocks: Iterable[Block]) -> Iterator[PlainBlock]:
    """Reduce a description to what a terminal or Markdown can show, cutting what is long."""
    for block in blocks:
        match block:
            case Section():
                if block.title:
                    yield Heading(block.title, block.badge)
                yield from flatten(block.blocks)
            case SideBySide(inner) | PlainOnly(inner) | Paged(_, inner) | Widget(plain=inner):
                yield from flatten(inner)
            case Notice(title, details):
                yield Listing(title, details) if details else Paragraph(title)
            case Facts(rows):
                yield Facts([(label, value) for label, value in rows if value])
            case Table(columns, rows, name):
                shown = rows[:MAX_PLAIN_ROWS] if name else rows
                yield Table([column.removeprefix("#") for column in columns], shown)
                if omitted := len(rows) - len(shown):
                    yield Paragraph(f"The JSON report has {omitted:,} more.")
            case Listing():
                yield _shortened(block)
            case Heading() | Paragraph():
                yield block


def _shortened(listing: Listing) -> Listing:
    note = listing.note.text if isinstance(listing.note, Badge) else listing.note
    caption = f"{listing.caption} ({note})" if note else listing.caption
    lines = listing.text.rstrip("\n").split("\n")
    text = listing.text
    if listing.keep == "start" and lines[MAX_PLAIN_LINES:]:
        text = "\n".join([*lines[:MAX_PLAIN_LINES], "…"])
    elif listing.keep == "end":
        text = "…\n" * (len(lines) > MAX_PLAIN_LINES) + tail(text, MAX_PLAIN_LINES)
    return replace(listing, caption=caption, text=text, note=None, keep="all")
