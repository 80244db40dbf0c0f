"""Formats numbers, times and text for pages."""

import re
from datetime import UTC, datetime


def code_spans(text: str) -> list[str]:
    """Split a sentence so that every second part is code, which stood between backticks.

    Backticks inside a word or a value, as in a shell's error or a template literal, stay as text.
    """
    return re.split(r"(?<!\S)`([^`\n]+)`(?=[.,;:]?(?:\s|$))", text)


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes, rest = divmod(round(seconds), 60)
    parts = ((minutes // 60, "h"), (minutes % 60, "min"), (rest * (minutes < 60), "s"))
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


def size(count: int) -> str:
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift:
            return f"{count / (1 << shift):.1f} {unit}"
    return f"{count} B"


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def share(part: float, whole: float = 1) -> str:
    """Return a length in a chart as a CSS percentage, clamped between 0% and 100%."""
    return f"{min(max(part / whole, 0), 1) if whole else 0:.2%}"


def words(name: str) -> str:
    return name.replace("_", " ")
