"""A unified diff as rows that a page can number and colour."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")


class Row(NamedTuple):
    kind: Literal["note", "added", "removed", "same"]
    old: int | None
    new: int | None
    text: str


def diff_rows(diff: str) -> Iterator[Row]:
    old = new = 0
    inside = False
    for line in diff.rstrip("\n").split("\n"):
        if hunk := _HUNK.match(line):
            old, new, inside = int(hunk[1]), int(hunk[2]), True
        sign = line[:1] if inside else ""
        if sign == "+":
            yield Row("added", None, new, line)
        elif sign == "-":
            yield Row("removed", old, None, line)
        else:
            yield Row("same", old, new, line) if sign == " " else Row("note", None, None, line)
        old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
