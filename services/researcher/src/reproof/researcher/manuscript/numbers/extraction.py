"""Finds the numbers in a scanned text, leaving out those that are clearly not results."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from reproof.researcher.manuscript.numbers.words import spelled_numbers
from reproof.researcher.manuscript.tex.cursor import Scan, TexMode
from reproof.researcher.manuscript.tex.scanner import SYMBOL

_TIMES = "\N{MULTIPLICATION SIGN}"
_DASH = "[-\N{EN DASH}]"
_DIGITS = r"(?:[1-9]\d{0,2}(?:[,\u2009]\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<![\w.])\.\d+"
_POWER = rf"[eE](?P<e>[-+]?\d{{1,3}})(?!\d)|\s*[{_TIMES}x*·]\s*10\^(?P<power>[-+]?\d+)"
_NUMBER = re.compile(
    rf"10\^(?P<alone>[-+]?\d{{1,3}})|(?P<digits>{_DIGITS})(?:{_POWER})?(?P<percent>\s{{0,3}}%)?"
)
# In "10 to 20%" or "(1.2 ± 0.1) x 10^3", the percent sign or the power applies to both numbers.
_PARTNER = rf"(?:\s*(?:{_DASH}+|±|to|and|,)\s*-?(?:{_DIGITS}))?\s*[)\]]?"
_SHARED_PERCENT = re.compile(rf"{_PARTNER}\s*(?:%|per ?cent|pp\b)")
_SHARED_POWER = re.compile(rf"(?:\s*±\s*(?:{_DIGITS}))?\s*\)\s*{_TIMES}\s*10\^([-+]?\d{{1,3}})")
_MAGNITUDES = {"k": 3, "K": 3, "thousand": 3, "M": 6, "million": 6, "B": 9, "billion": 9}
_MAGNITUDE = re.compile(rf"\s?({'|'.join(_MAGNITUDES)})\b")

MONTH = r"(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_ITEM = r"\(?(?:1?\d\.\d{1,2}|\d{1,3})[a-z]?\)?(?!\.?\d)"
_GAP = rf"[\s,;.:{SYMBOL}]{{0,9}}"
_NO_RESULT = re.compile(
    "|".join(
        (
            r"\b(?:https?://|www\.)\S+|\b10\.\d{4,9}/\S+|(?i:\barxiv)[:\s]+\d{4}\.\d{4,5}(?:v\d+)?",
            rf"\b\d{{4}}-\d\d-\d\d\b|\b{MONTH}\s+\d\d?\b(?!\.\d)|(?<![\d.])\d\d?\s+{MONTH}\b",
            rf"\b(?:19|20)\d\d{_DASH}{{1,2}}\d\d\b(?!\.\d)",
            # "Table 1", and "Tables 1 and 2".
            r"(?:\b(?:Table|Tab\.|Figure|Fig\.|Section|Sec\.|Chapter|Appendix|Equation|Eq\.|Theorem"
            rf"|Lemma|Corollary|Proposition|Definition|Algorithm|Listing|Column|Panel)|§)\s*{_ITEM}",
            r"\b(?:Hypothesis|Experiment|Study|Step|Stage|Phase|Part|Model|Case|Type|Question)"
            r"\s+\d\d?(?!\.?\d)",
            r"\b(?:(?:[Tt]able|[Ff]igure|[Ss]ection|[Ee]quation|Step|Column|[Ll]ine|[Pp]age)s|Figs\.|Eqs\."
            rf"|pp\.)\s*{_ITEM}(?:(?:\s*(?:,|,? and|to|{_DASH}+)\s*){_ITEM})*",
            r"\b(?:table|figure|section|equation|step|line|page|p\.)\s+\d{1,3}\b(?!\.\d)",
            # The key to a table's stars.
            rf"(?:[*+†]{{1,3}}{_GAP}[pP]{_GAP}[<≤]{_GAP}0?\.(?:10?|05|00?1)\b{_GAP}){{2,5}}",
            # Versions.
            r"(?<![\d.])\d+\.\d+(?:\.\d+)+",
            r"\b(?:[Vv]ersion|[Rr]elease|Python|PyTorch|TensorFlow|JAX|NumPy|SciPy|[Pp]andas|CUDA"
            r"|[Mm]atplotlib|scikit-learn|statsmodels|Julia|MATLAB|Java|GCC|Ubuntu|Debian|Windows"
            r"|macOS|Apache|CC[ -]BY|Llama|Claude|Gemini|ISO|IEEE|RFC)\s+\d+(?:\.\d+)*",
            # Names: F1, v1.2, ResNet-50, Llama-3.1-8B, top-5, 3D, 2nd.
            r"\b(?:v|[A-Z][A-Za-z]*)\d\.\d\d?(?!\d)(?:-\d+[A-Z])?",
            r"\b(?:[A-Z][A-Za-z\d]{0,30}|top)(?:[-/](?:\d\.\d|\d+)[A-Za-z]*(?!\.?\d))+",
            r"(?<=[^\W\d])\d+(?!\.?\d)|(?<![\d.])(?:\d-?D|\d+(?:st|nd|rd|th))\b",
            # The marks of a list in running text, and lengths.
            r"(?<=[a-z:;,.]\s)\(\d\)(?=\s[A-Za-z])|(?<![\d.])[\d.]{1,12}(?:em|ex)\b",
        )
    )
)
_LEVEL = re.compile(
    r"(?:90|95|99)\s?%[\s-]+(?:(?!(?:of|in|on|at|with|and|the)\b)[\w-]+\s+){0,2}"
    r"(?:confidence|credible|intervals?|prediction\s+band|CIs?)\b"
)
_YEAR = re.compile(r"1[6-9]\d\d|20[0-4]\d")
_COUNTED = re.compile(
    r"\s*(?!(?:was|is|has|as|its|this|thus|shows)\b)"
    r"(?:[a-z]+s|people|children|(?:wo)?men|mice|[km]?[gm]|[kM]?Hz|[kMG]B|USD)\b"
)
_AMOUNT = re.compile(r"\b(?:total|mean|median|average|size|count|sample) (?:of|is|was)\s+$")
_BEFORE_YEAR = re.compile(r"\b(?:[Ii]n|[Tt]he|[Ss]ince|until|before|after|al\.)\s$")
_IN_FORMULA = re.compile(rf"[-+/*(){_TIMES}{SYMBOL}A-Za-z]")
# "A drop of 3.2" and "3.2 lower" give the size of a result that is negative.
_FALL = r"(?:reduction|decrease|decline|drop)"
_FALL_BEFORE = re.compile(rf"\b(?:{_FALL} of|(?:{_FALL}[sd]?|falls?|fell) by)[\s$]*$")
_FALL_AFTER = re.compile(rf"[\s$]*(?:{_FALL}|lower|fewer)\b")
_MAX_DIGITS = 400
_SENTENCE_END = re.compile(r"(?<!\bal)(?<!\bvs)(?<!\b[a-z]\.[a-z])[.!?](?=\s)|\n[ \t]*\n")
_CONTEXT = 600


@dataclass(frozen=True)
class Reading:
    """One value that a printed number may stand for."""

    value: Decimal
    step: Decimal
    """The size of one unit in the last printed digit."""
    is_share: bool = False
    """It is a percentage, divided by 100."""


@dataclass(frozen=True)
class Number:
    """A number in a paper's text, with the words around it."""

    text: str
    offset: int
    readings: tuple[Reading, ...]
    """What it may stand for: 93% is 93 or 0.93."""
    before: str = ""
    after: str = ""
    """The rest of its sentence or table, on each side."""
    sentence: int = 0
    """The same for all the numbers of one sentence."""


def numbers(scan: Scan) -> Iterator[Number]:
    """Yield the numbers in digits and in words, in the order of the text."""
    text = "".join(scan.characters)
    ends = [0, *(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]
    found = sorted([*_in_digits(text, scan), *_in_words(text)], key=lambda each: each[0])
    for start, end, shown, readings in found:
        sentence = bisect_right(ends, start)
        before = text[max(ends[sentence - 1], start - _CONTEXT) : start]
        after = text[end : min(ends[sentence], end + _CONTEXT)]
        yield Number(shown[:80], scan.offsets[start], readings, before, after, sentence)


def _in_words(text: str) -> Iterator[tuple[int, int, str, tuple[Reading, ...]]]:
    for found in spelled_numbers(text):
        shown, step = (
            text[found.start : found.end],
            Decimal(1).scaleb(int(found.value.as_tuple().exponent)),
        )
        if found.percent and _LEVEL.match(f"{found.value}%{text[found.end : found.end + 80]}"):
            continue
        readings = [Reading(found.value, step)]
        if found.percent:
            readings.append(Reading(found.value.scaleb(-2), step.scaleb(-2), is_share=True))
        yield found.start, found.end, " ".join(shown.split()), tuple(readings)


def _in_digits(text: str, scan: Scan) -> Iterator[tuple[int, int, str, tuple[Reading, ...]]]:
    exempt = {place for found in _NO_RESULT.finditer(text) for place in range(*found.span())}
    for found in _NUMBER.finditer(text):
        start, end = found.span()
        before, after = text[max(0, start - 40) : start], text[end : end + 60]
        if _LEVEL.match(text, start) or (start in exempt and not found["percent"]):
            continue
        if found[0].isdecimal() and _is_label_or_year(found[0], before, after, scan.modes[start]):
            continue
        signs = _signs(before)
        if signs == (1,) and (_FALL_BEFORE.search(before) or _FALL_AFTER.match(after)):
            signs = (1, -1)
        shown = ("-" if signs == (-1,) else "") + "".join(found[0].split())
        yield start, end, shown, tuple(_readings(found, signs, after))


def _is_label_or_year(digits: str, before: str, after: str, mode: TexMode) -> bool:
    """Whether a whole number is an index, a year or a small part of a formula."""
    if _SHARED_PERCENT.match(after) or "±" in before[-3:] + after[:3]:
        return False
    if TexMode.LABEL in mode:
        return True
    if TexMode.MATH in mode:
        left, right = before.rstrip(" ")[-1:], after.lstrip(" ")[:1]
        stated = _signs(before) == (-1,) or (left in "=<>≤≥" and right == ")")
        # A gain or a factor that has the formula to itself: $+5$ points, $3\times$ faster.
        stated = stated or bool(re.search(r"[\u2009=] *\+ *$", before) and right == "\u2009")
        stated = stated or bool(re.match(rf" *{_TIMES} *\u2009", after))
        small = len(digits) == 1 and not stated and _IN_FORMULA.search(left + right)
        half = digits == "2" and before.endswith(f"{SYMBOL}1 ")  # \frac{1}{2}
        return digits in ("0", "1") or half or bool(small)
    if (
        not _YEAR.fullmatch(digits)
        or before.rstrip().endswith(("=", "≤", "≥"))
        or _signs(before) == (-1,)
    ):
        return False
    if _AMOUNT.search(before):
        return False
    if digits.endswith(("00", "48")):  # more often a size
        return not _COUNTED.match(after) and "&" not in before.rstrip()[-1:] + after.lstrip()[:1]
    return bool(_BEFORE_YEAR.search(before) or not _COUNTED.match(after))


def _signs(before: str) -> tuple[int, ...]:
    if before.endswith("---"):
        return (1,)
    if re.search(rf"[\d%]\u2009?{_DASH}{{1,2}}\u2009?$|[^\W\d]{{2}}{_DASH}{{1,2}}$", before):
        return (1,)  # a range, or a hyphen
    if re.search(rf"(?:[\d)\]{SYMBOL}%]|\b[^\W\d])\s*{_DASH}{{1,2}}\s*$| --? $", before):
        return (1, -1)  # a subtraction
    return (-1,) if re.search(rf"{_DASH}[ \u2009]?$", before) else (1,)


def _readings(found: re.Match[str], signs: tuple[int, ...], after: str) -> Iterator[Reading]:
    digits = re.sub(r"[,\s]", "", found["digits"] or "1")
    shared = _SHARED_POWER.match(after)
    power = found["alone"] or found["e"] or found["power"] or (shared[1] if shared else "0")
    if len(digits) > _MAX_DIGITS or len(power) > 4:
        return
    shifts = [0]
    if found["percent"] or _SHARED_PERCENT.match(after):
        shifts.append(-2)
    elif magnitude := _MAGNITUDE.match(after):
        shifts.append(_MAGNITUDES[magnitude[1]])
    decimals = len(digits.partition(".")[2])
    for shift in shifts:
        exponent = int(power) + shift
        for sign in signs:
            value = Decimal(f"{'-' if sign < 0 else ''}{digits}e{exponent}")
            yield Reading(value, Decimal(f"1e{exponent - decimals}"), is_share=shift == -2)
