"""Pairs the numbers of two texts. Lines are aligned by their words, so one more shifts nothing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from reproof.researcher.results.comparators.cells import (
    NUMBER,
    number,
    pair_values,
    without_incidentals,
)
from reproof.researcher.results.comparators.printed_tables import in_shipped_column_order
from reproof.researcher.results.comparators.protocol import Pairing
from reproof.researcher.results.comparison import MISSING, ValueDifference
from reproof.shared.text import printable

Wording = Literal["result", "unclear", "ignored"]
"""What it means when the words of two texts differ. Their numbers always count."""

_MAX_ALIGNED = 3000
"""Aligning takes quadratic time, so longer stretches are paired in their order."""
_VALUE = re.compile(rf"{NUMBER.pattern[:-1]}|\b(?:True|False|TRUE|FALSE|nan|NaN|NA|-?[iI]nf)\b)")
_CLOCK_LINE = re.compile(
    r"CPU times: user|Wall time: |.*per loop \(mean|\d+ loops?, best of"
    r"|Time difference of \S+ (?:secs|mins|hours)"
    r"|.*\[\d[\d:]+(?:<[\d:?]+)?, +[\d.?]+ ?(?:\w+/s|s/\w+)\]$|.*Parallel\(n_jobs="
    r"|[\d.]+ sec elapsed$|(?:real|user|sys)\s+\d+m[\d.]+s$"
)
_REPRESENTATIONS = (
    # NumPy 2 names a scalar's type, and statsmodels and Keras print the time beside results.
    (re.compile(r"\bnp\.(?:float|int|uint|str_)\d*\(([^()]*)\)"), r"\1"),
    (re.compile(r"\bnp\.(True|False)_"), r"\1"),
    (re.compile(r"\b(Time:[\s|&]+)\d\d:\d\d:\d\d\b"), r"\1…"),
    (re.compile(r"\b\d+m?s \d+[mu]?s/step"), "…"),
    (re.compile(r"(?:Name: [^,\n]*, )?(?:Length: (\d+), )?dtype(?:: |=)\w+(?:\[\w+\])?"), r"\1"),
    (re.compile(r"\b((?:[Vv]ersion:?|Python|v(?:er)?\.?) ?)\d+\.\d+[.-]\d+\b"), r"\1…"),
    # A printed figure shows its size, and statsmodels once headed its intervals another way.
    (re.compile(r"\b(?:Figure|Axes\w*)\([\d.,;]+x[\d.]+\)"), "…"),
    (re.compile(r"\[95\.0% Conf\. Int\.\]"), "[0.025 0.975]"),
    (re.compile(r"(?m)^\[\d\] (?=[A-Z][a-z]+ )"), ""),  # the number of one of its footnotes
    (re.compile(r"(?<=\w)~(?= |$)", re.M), "…"),  # where a tibble cuts a word short
)
_GROUPED = re.compile(r"(?<![^\s|$(-])\d{1,3}(?:,\d{3})+(?!,?\d)")
_LAYOUT = re.compile(r"[\s|]+|[-=_:]{3,}|(?<=#)\.")
# Some versions of pandoc make punctuation typographic, and R does where the locale allows it.
_AS_TYPED = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2013": "--", "\u2014": "---"}
    | {"…": "...", "\u00d7": "x", "\u2139": "i", "\u2500": "-"}
)
_IN_A_NAME = re.compile(r"(?<=[A-Za-z_])")
_UNIT = re.compile(r" ?([mun]?s|secs?|seconds|mins?|minutes)\b")


@dataclass(frozen=True)
class _Line:
    text: str
    place: str
    words: str
    """The line without its spacing, and with a mark in place of each value."""
    values: tuple[str, ...]
    heading: Sequence[str]
    """For a row of a table whose cells are parted by bars, the cells of the first row."""

    def places(self) -> Iterator[str]:
        cells = self.text.strip("|").split("|")
        is_row = len(cells) == len(self.heading) > 1
        for index, found in enumerate(_VALUE.finditer(self.text), 1):
            before = self.text[max(0, found.start() - 40) : found.start()]
            label = " ".join(_VALUE.split(before)[-1].split()).lstrip(",;) ")
            if not any(map(str.isalpha, label)):
                label = " ".join(_VALUE.split(self.text[:40])[0].split())
            if is_row:
                column = self.text[: found.start()].lstrip("|").count("|")
                label = f"{cells[0].strip()[:40]}, {self.heading[column].strip()[:40]}"
            unit = _UNIT.match(self.text, found.end())
            label = f"{label.strip(' ,:=|([')} … {unit[1]}" if unit else label.strip(" ,:=|([")
            position = f"{self.place}, number {index}" if self.values[1:] else self.place
            yield f"{position} ({label.strip()})" if label else position


def text_values(text: str, prefix: str = "") -> dict[str, Any]:
    """Return each number by its place, and each line that has none. `mean_16` is not a number."""
    found: dict[str, Any] = {}
    for line in _lines(text, prefix)[0]:
        numbers = {
            place: _value(value[0])
            for place, value in zip(line.places(), _VALUE.finditer(line.text), strict=True)
            if not (value[0].isdecimal() and _IN_A_NAME.match(line.text, value.start()))
        }
        found |= numbers or {line.place: line.text}
    return found


def pair_lines(
    pairing: Pairing, shipped: str, fresh: str, prefix: str = "", wording: Wording = "result"
) -> None:
    fresh = in_shipped_column_order(shipped, fresh)
    (old, old_clock), (new, new_clock) = _lines(shipped, prefix), _lines(fresh, prefix)
    pairing.clock_readings += (
        ValueDifference(claimed.place, claimed.text, produced.text)
        for claimed, produced in zip(old_clock, new_clock, strict=False)
    )
    if wording == "unclear" and _is_rearranged(old, new):
        moved = ((a, b) for a, b in zip(old, new, strict=False) if a.text != b.text)
        pairing.unclear += (ValueDifference(a.place, a.text, b.text) for a, b in moved)
        pairing.compared += len(old)
        return
    for old_block, new_block in _blocks(old, new):
        if "".join(line.words for line in old_block) == "".join(line.words for line in new_block):
            _pair_numbers(pairing, old_block, new_block)  # the same words, however they are wrapped
        elif wording != "ignored":
            _pair_reworded(pairing, old_block, new_block, wording)


def _is_rearranged(old: Sequence[_Line], new: Sequence[_Line]) -> bool:
    """Whether the same numbers are there, but they or their labels stand in another order."""
    claimed, produced = ([value for line in side for value in line.values] for side in (old, new))
    old_words, new_words = ([line.words for line in side] for side in (old, new))
    if claimed == produced:
        return old_words != new_words and sorted(old_words) == sorted(new_words)
    if old_words == new_words:
        return sorted(line.text for line in old) == sorted(line.text for line in new)
    return sorted(claimed) == sorted(produced)


def _lines(text: str, prefix: str) -> tuple[list[_Line], list[_Line]]:
    """Return the lines that may hold results, and those in which a tool reports its speed."""
    results: list[_Line] = []
    clock: list[_Line] = []
    heading: Sequence[str] = ()
    text = without_incidentals(printable(text))
    for pattern, plain in _REPRESENTATIONS:
        text = pattern.sub(plain, text)
    for count, raw in enumerate(map(str.strip, text.split("\n")), 1):
        heading = (heading or raw.strip("|").split("|")) if "|" in raw else ()
        if " " in raw:  # without a space, the commas more likely part a list
            raw = _GROUPED.sub(lambda found: found[0].replace(",", ""), raw)
        parts = _VALUE.split(raw)
        marked = "#".join(part.replace("#", "") for part in parts[::2])
        if words := _LAYOUT.sub("", marked.translate(_AS_TYPED)):
            line = _Line(raw, f"{prefix}line {count}", words, tuple(parts[1::2]), heading)
            follows_r_header = bool(clock) and clock[-1].place == f"{prefix}line {count - 1}"
            is_r_time = follows_r_header and clock[-1].words == "usersystemelapsed"
            is_clock = is_r_time or words == "usersystemelapsed" or _CLOCK_LINE.match(raw[:300])
            (clock if is_clock else results).append(line)
    return results, clock


def _blocks(old: list[_Line], new: list[_Line]) -> Iterator[tuple[list[_Line], list[_Line]]]:
    """Yield stretches that correspond. Identical lines anchor them, and then equal words do."""
    if [line.words for line in old] == [line.words for line in new]:
        yield old, new
        return
    for outer in _aligned(old, new, "text"):
        is_wrapped = len({"".join(line.words for line in side) for side in outer}) == 1
        yield from [outer] if is_wrapped else _aligned(*outer, "words")


def _aligned(
    old: list[_Line], new: list[_Line], key: str
) -> Iterator[tuple[list[_Line], list[_Line]]]:
    if max(len(old), len(new)) > _MAX_ALIGNED:
        yield from (([a] if a else [], [b] if b else []) for a, b in zip_longest(old, new))
        return
    keys = [[getattr(line, key) for line in side] for side in (old, new)]
    for _, a, b, c, d in SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_opcodes():
        yield old[a:b], new[c:d]


def _pair_numbers(pairing: Pairing, old: Sequence[_Line], new: Sequence[_Line]) -> None:
    fresh = (value for line in new for value in line.values)
    for line in old:
        produced = tuple(next(fresh) for _ in line.values)
        if produced == line.values:
            pairing.compared += len(produced) or line.words != "…"
            continue
        for place, *texts in zip(line.places(), line.values, produced, strict=True):
            pair_values(pairing, place, *map(_value, texts))


def _pair_reworded(
    pairing: Pairing, old: Sequence[_Line], new: Sequence[_Line], wording: Wording
) -> None:
    claimed, produced = ([value for line in side for value in line.values] for side in (old, new))
    if wording == "unclear" and not old and not produced:
        return  # the run printed some more words, and no claim is among them
    differences = pairing.unequal
    if wording == "unclear":
        if len(claimed) == len(produced):
            _pair_numbers(pairing, old, new)
        # A claim is contradicted only if other numbers stand in its place.
        is_replaced = produced and not set(map(_value, claimed)) <= set(map(_value, produced))
        if len(claimed) == len(produced) or not is_replaced:
            differences = pairing.unclear
    for a, b in zip_longest(old, new):
        pairing.compared += 1
        place = a.place if a else f"{b.place} of the run's"
        differences.append(
            ValueDifference(place, a.text if a else MISSING, b.text if b else MISSING)
        )


def _value(text: str) -> Any:
    return number(text) if NUMBER.fullmatch(text) else text.lower()
