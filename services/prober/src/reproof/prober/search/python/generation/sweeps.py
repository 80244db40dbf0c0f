"""The systematic mutations that every promising case gets, in addition to random ones."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from reproof.prober.search.python.analysis.literals import Literal
from reproof.prober.search.python.calls.hints import UNKNOWN, Hint, kind_of
from reproof.prober.search.python.calls.terms import SEQUENCES, Tag, Term, literal
from reproof.prober.search.python.generation.mutations import FITS, Mutator, Place

_MAX_PLACES = 12
_MAX_LENGTH = 300
_LIKELIER = 5  # The weight of `None`, and the scale for the changed code's own literals.
_TEXTS = ("True", "1.5", "0", "é")


def sweep(case: Term, mutator: Mutator, near: Sequence[Literal]) -> Iterator[tuple[Term, int]]:
    """Yield mutated cases with their oddness, taking the places in the case in turn."""
    places = [place for place in mutator.places(case) if place.path]
    options = ((option, FITS) for option in mutator.options(case))
    for turn in zip_longest(
        *(_edges(case, place, mutator, near) for place in _sample(places)), options
    ):
        yield from filter(None, turn)


def sweep_value(
    value: Term, hint: Hint, mutator: Mutator, near: Sequence[Literal]
) -> Iterator[tuple[Term, int]]:
    """Like `sweep`, for a single argument."""
    places = _sample(mutator.places(value, hint))
    for turn in zip_longest(*(_edges(value, place, mutator, near) for place in places)):
        yield from filter(None, turn)


def _sample(places: list[Place]) -> list[Place]:
    places = sorted(places, key=lambda place: len(place.path))
    if len(places) > _MAX_PLACES:
        rest = places[_MAX_PLACES // 2 :]
        places[_MAX_PLACES // 2 :] = rest[:: len(rest) * 2 // _MAX_PLACES + 1]
    return places


def _edges(
    case: Term, place: Place, mutator: Mutator, near: Sequence[Literal]
) -> Iterator[tuple[Term, int]]:
    term, hint = place.term, place.hint
    if term.tag is Tag.METHOD or hint.kind == "subject":
        return
    # Few sweeps get to their end, so each takes its values in another order.
    weights = {_term(value): _LIKELIER / rank for rank, value in enumerate(_bounds(term, near), 2)}
    weights |= dict.fromkeys(map(_term, _alike(term)), 1) | {literal(None): _LIKELIER}
    for new in mutator.shuffled(weights):
        same = kind_of(new) == kind_of(term) and (hint is UNKNOWN or hint.option_for(new))
        if (oddness := FITS if same else mutator.oddness(place, new)) is not None:
            yield case.replaced(place.path, new), oddness


def _term(value: Term | Literal | bytes) -> Term:
    return value if isinstance(value, Term) else literal(value)


def _bounds(term: Term, near: Sequence[Literal]) -> Iterator[Term | Literal]:
    """Yield values and lengths around the code's own numbers, and texts with its own strings."""
    text = term.value if isinstance(term.value, str) else None
    for value in near:
        if isinstance(value, str):
            yield from () if text is None else (value, text + value, value + text)
            continue
        for number in (value, value + 1, value - 1):
            length = int(number) if 0 < number <= _MAX_LENGTH else 0
            if type(term.value) in (int, float):
                yield type(term.value)(number)
            elif text is not None:
                yield ((text or "a") * length)[:length]
            elif term.tag is Tag.LIST:
                yield term.with_parts((term.parts * length)[:length])


def _alike(term: Term) -> tuple[Term | str | bytes | float, ...]:
    match term.value:
        case bool(flag):
            return (not flag,)
        case int(n):
            return 0, -n, n + 1, n - 1, n + 0.5, 1
        case float(x):
            return 0.0, -x, x + 0.5, x // 1
        case str(text):
            edited = f"{text} ", "", f" {text}", text.swapcase(), *_TEXTS, f"{text}\n", text[:-1]
            return *edited, *_reversed_range(text)
        case bytes(data):
            return b"", data + b" ", data + b"\xff"
    if term.tag in (*SEQUENCES, Tag.DICT):
        parts = term.parts
        return tuple(map(term.with_parts, ((), parts[:1], parts + parts[:1], parts[::-1])))
    return ()


def _reversed_range(text: str) -> Iterator[str]:
    """Yield `9-5` for `5-9`, and likewise for a range of dates or versions."""
    for width in (1, 2, 3):
        size = (len(text) - width) // 2
        start, mark, end = text[:size], text[size : size + width], text[size + width :]
        if len(start) == len(end) and start[-1:].isdigit() and not any(map(str.isalnum, mark)):
            yield end + mark + start
