"""Whether each number that a paper prints is a metric. Pure rules, which need no TeX.

    tracing = trace(Contents(files, blobs), parse_metrics(metrics_file, name))

A number that is no result is declared in a comment, anywhere in the paper, with its reason:

    % constant 0.05: the significance level, fixed in the plan
"""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from decimal import Decimal, localcontext

from reproof.researcher.manuscript.macros import as_decimal, tex_key, values
from reproof.researcher.manuscript.numbers import Number, Reading, numbers
from reproof.researcher.manuscript.paper import Paper, read_paper
from reproof.researcher.manuscript.scanner import scan
from reproof.researcher.reproduction.metrics import Metrics
from reproof.shared.errors import InputError
from reproof.shared.text import printable
from reproof.shared.values import Value

MAX_LISTED = 1000
_DECLARATION = re.compile(r"%+\s*constant\s+(?P<value>[-+$.\d][^:]*)(?::(?P<reason>.*))?", re.I)


class Untraced(Value):
    text: str
    file: str
    line: int


class Constant(Value):
    text: str
    reason: str
    file: str
    line: int


class Tracing(Value):
    untraced: tuple[Untraced, ...] = ()
    """The first `MAX_LISTED`."""
    constants: tuple[Constant, ...] = ()
    problems: tuple[str, ...] = ()
    """What keeps the text from being vouched for, such as a redefined macro. Each fails."""


def trace(contents: Mapping[str, bytes], metrics: Metrics, read: Sequence[str] = ()) -> Tracing:
    """`read` has the files that a whole build read. A bad paper is a problem, not an error."""
    try:
        paper = read_paper(contents, read)
    except InputError as error:
        return Tracing(problems=(printable(str(error)),))
    constants, declared, problems = _constants(paper)
    known = sorted(n for *_, value in values(metrics) if (n := as_decimal(value)) is not None)
    keys = {tex_key(key) for _, key, _ in values(metrics)}
    problems += (
        f"{source.path}:{source.line(key.offset)}: there is no metric {key.name[:200]!r}"
        for source in paper.sources
        for key in source.scan.keys
        if key.name not in keys
    )
    untraced = [
        Untraced(text=number.text, file=source.path, line=source.line(number.offset))
        for source in paper.sources
        for number in numbers(source.scan)
        if not any(r.value in declared or _rounds_from(r, known) for r in number.readings)
    ]
    return Tracing(
        untraced=tuple(untraced[:MAX_LISTED]),
        constants=tuple(constants),
        problems=tuple(map(printable, (*paper.problems, *problems)))[:MAX_LISTED],
    )


def _rounds_from(reading: Reading, known: Sequence[Decimal]) -> bool:
    """A tie may have been rounded either way."""
    with localcontext(prec=500):
        low, high = reading.value - reading.step / 2, reading.value + reading.step / 2
    place = bisect_left(known, low)
    return place < len(known) and known[place] <= high


def _constants(paper: Paper) -> tuple[list[Constant], set[Decimal], list[str]]:
    constants: list[Constant] = []
    declared: set[Decimal] = set()
    problems = []
    for source in paper.sources:
        for comment in source.scan.comments:
            if not (found := _DECLARATION.fullmatch(comment.name)):
                continue
            line, reason = source.line(comment.offset), (found["reason"] or "").strip()
            number = _only_number(found["value"])
            if number and reason and len(constants) < MAX_LISTED:
                reason = printable(reason[:300])
                constants.append(
                    Constant(text=number.text, reason=reason, file=source.path, line=line)
                )
                declared.update(reading.value for reading in number.readings)
            else:
                problems.append(f"{source.path}:{line}: write `% constant NUMBER: its reason`")
    return constants, declared, problems


def _only_number(text: str) -> Number | None:
    # Counted, so that it is not passed over as a year.
    typed = re.sub(r"\\?%", r"\\%", text.replace("$", "").strip()[:100]) + " items"
    found = list(numbers(scan(typed, "a constant", frozenset(), frozenset())))
    return found[0] if len(found) == 1 else None
