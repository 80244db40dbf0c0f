"""Pairs the columns of printed tables by heading, as versions of Python and pandas reorder them."""

import re
from itertools import takewhile

_TABLE = re.compile(r"(?m)^[^|\n]*\|.*(?:\n[^|\n]*\|.*)+")
_MAX_HEADING_ROWS = 3

_Heading = tuple[tuple[str, ...], ...]
"""For each column, its cell in each row of the heading."""


def in_shipped_column_order(shipped: str, fresh: str) -> str:
    """Return `fresh` with each table's columns in the order of the shipped one that has them."""
    known = {heading for table in _TABLE.findall(shipped) for heading in _headings(table)}
    orders = {tuple(sorted(heading)): heading for heading in sorted(known)}

    def reordered(table: re.Match[str]) -> str:
        heading = next((each for each in _headings(table[0]) if _is_distinct(each)), None)
        wanted = heading and orders.get(tuple(sorted(heading)))
        if not heading or not wanted or heading in known:
            return table[0]
        order = [heading.index(name) if any(name) else n for n, name in enumerate(wanted)]
        if sorted(order) != list(range(len(order))):
            return table[0]
        return "\n".join(_in_order(row, order) for row in table[0].split("\n"))

    return _TABLE.sub(reordered, fresh) if known else fresh


def _headings(table: str) -> list[_Heading]:
    """Return the first row as a heading, then the first two, and so on."""
    lines = table.split("\n", _MAX_HEADING_ROWS)[:_MAX_HEADING_ROWS]
    first, *rest = ([cell.strip() for cell in line.split("|")] for line in lines)
    rows = [first, *takewhile(lambda row: len(row) == len(first), rest)]
    return [tuple(zip(*rows[: n + 1], strict=True)) for n in range(len(rows))]


def _is_distinct(heading: _Heading) -> bool:
    named = [name for name in heading if any(name)]
    return len(set(named)) == len(named)


def _in_order(row: str, order: list[int]) -> str:
    """A row lacks its first cells where a label of the row above spans them."""
    cells = row.split("|")
    lacking = len(order) - len(cells)
    if lacking < 0 or order[:lacking] != list(range(lacking)):
        return row
    return "|".join(cells[n - lacking] for n in order[lacking:])
