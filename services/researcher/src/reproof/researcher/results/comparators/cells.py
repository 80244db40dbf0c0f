"""Pairs single values, and finds the numbers in a piece of text, without dates and addresses."""

import re
import unicodedata
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from reproof.researcher.results.comparators.protocol import Pairing
from reproof.researcher.results.comparison import MISSING, ValueDifference, is_number, name_words
from reproof.researcher.results.metrics import WrittenFloat

NUMBER = re.compile(r"([-+]?(?:\d{1,300}(?:\.\d{1,300})?|\.\d{1,300})(?:[eE][-+]?\d{1,3})?)")

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\.?"
)
_DAY, _YEAR = r"(?:[0-2]?\d|3[01])(?:st|nd|rd|th)?", r"(?:19|20)\d\d"
_HOUR = (
    r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:[.,]\d{3,9})?)?(?: ?[AP]M)?"
    r"(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,3}[SDE]T)\b)?"
)
_DATE = (
    rf"{_YEAR}[-/](?:0\d|1[0-2])[-/](?:[0-2]\d|3[01])|{_DAY}/{_DAY}/{_YEAR}|{_DAY}\.{_DAY}\.{_YEAR}"
    rf"|{_MONTH} +{_DAY}(?:,| {_HOUR})? {_YEAR}|{_DAY}[ -]{_MONTH},?[ -]{_YEAR}"
)
_INCIDENTAL = re.compile(
    rf"(?<![\w.])(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:{_DATE})"
    rf"(?:(?:[T_]|,? (?:- |at )?){_HOUR})?(?!\.?\d)"
    r"|(?<=\[)\d\d:\d\d:\d\d(?=\])"
    r"|\b\d\d:\d\d:\d\d(?:[.,]\d{3,6})?(?=[ |:\[-]{1,4}(?:INFO|DEBUG|WARNING|ERROR)\b)"
    r"|\b(?:https?|file)://[^\s\"'<>,;|)]+|(?<![\w.)\]])~?/(?:\.?[A-Za-z_][\w.@+-]*/)+[\w./@+-]*"
    r"|(?<![\w.)\]])/study\b|\b[A-Z]:[\\/][^\s\"',;|]+"
    r"|\b0x[0-9a-fA-F]{6,}|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)
_NOT_A_NUMBER = frozenset({"", "nan", "na", "n/a", "<na>"})
_MOMENTS = frozenset({"timestamp", "date", "created", "generated", "updated", "started"})
_STAMPS = _MOMENTS - {"date"} | {"run", "made", "finished", "modified", "built", "retrieved"}


def without_incidentals(text: str) -> str:
    """Replace dates, absolute paths and addresses, which are not results."""
    return _INCIDENTAL.sub("…", text.replace("\N{MINUS SIGN}", "-"))


def number(text: str) -> float:
    return int(text) if text.lstrip("+-").isdecimal() else WrittenFloat(text)


@lru_cache(maxsize=1 << 14)
def cell_value(cell: str, *, decimal_comma: bool = False) -> Any:
    """Return the cell's number, whose digits may stand in groups, or else its text."""
    if NUMBER.fullmatch(cell):
        return number(cell)
    plain = cell.replace("\N{MINUS SIGN}", "-")
    if decimal_comma and re.fullmatch(r"[-+]?\d+(?:[. ]\d{3})*,\d+(?:[eE][-+]?\d+)?", plain):
        plain = re.sub("[. ]", "", plain).replace(",", ".")
    elif re.fullmatch(r"[-+]?\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?", plain):
        plain = re.sub("[, ]", "", plain)
    elif plain.lower() in _NOT_A_NUMBER:
        return ""
    elif plain.lower() in ("true", "false", "inf", "-inf"):
        return plain.lower()
    return number(plain) if NUMBER.fullmatch(plain) else cell


def pair_values(pairing: Pairing, place: str, claimed: Any, produced: Any) -> None:
    """Pair two values, and any that they hold. Text such as `0.5 (0.1)` is paired by number."""
    if isinstance(claimed, list) and isinstance(produced, list):
        claimed, produced = dict(enumerate(claimed)), dict(enumerate(produced))
    if isinstance(claimed, dict) and isinstance(produced, dict):
        for key in claimed | produced:
            inner = f"{place}.{key}" if place else str(key)
            pair_values(pairing, inner, claimed.get(key, MISSING), produced.get(key, MISSING))
        return
    is_same_type = type(claimed) is type(produced) or (is_number(claimed) and is_number(produced))
    if is_same_type and claimed == produced:
        pairing.compared += 1
    elif isinstance(claimed, str) and isinstance(produced, str):
        _pair_texts(pairing, place, claimed, produced)
    elif not (_is_moment(place, claimed) and _is_moment(place, produced)):
        pairing.compared += 1
        pairing.unequal.append(ValueDifference(place, claimed, produced))


def _pair_texts(pairing: Pairing, place: str, claimed: str, produced: str) -> None:
    plain = (unicodedata.normalize("NFC", text).strip() for text in (claimed, produced))
    old, new = (NUMBER.split(without_incidentals(text)) for text in plain)
    if old == new or name_words(place)[-1:] == ["hostname"]:
        pairing.compared += old == new and "…" not in "".join(old)
        if _is_computed_date(place, produced.strip()) and claimed[:10] != produced[:10]:
            pairing.unclear.append(ValueDifference(place, claimed, produced))
        return
    is_name = any(part[-1:].isalpha() or part.endswith("_") for part in old[:-1:2])
    if old[::2] != new[::2] or is_name:
        pairing.compared += 1
        pairing.unequal.append(ValueDifference(place, claimed, produced))
        return
    for index, texts in enumerate(zip(old[1::2], new[1::2], strict=True), 1):
        pair_values(pairing, f"{place}, number {index}" if old[3:] else place, *map(number, texts))


def _is_computed_date(place: str, text: str) -> bool:
    """Whether the run wrote a date that no clock gave it, such as the day of a peak."""
    words = name_words(place.rpartition(", column ")[2])
    is_bare_key = place.rpartition(".")[2].lower() in ("date", "time", "at")
    if is_bare_key or not _STAMPS.isdisjoint(words):
        return False
    try:
        return abs((datetime.fromisoformat(text).date() - datetime.now(UTC).date()).days) > 2
    except ValueError:
        return False


def _is_moment(place: str, value: Any) -> bool:
    """Whether the value is a date, written as the seconds or milliseconds since 1970."""
    is_in_range = is_number(value) and (1e9 < value < 4e9 or 1e12 < value < 4e12)
    return is_in_range and not _MOMENTS.isdisjoint(name_words(place))
