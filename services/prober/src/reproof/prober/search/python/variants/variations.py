"""The ways to change one thing in a scenario: a value, its type, an option or a repetition."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple

from reproof.prober.search.python.calls.hints import UNKNOWN, Hint, kind_of
from reproof.prober.search.python.calls.public_api import DeclaredParameter
from reproof.prober.search.python.calls.source_writer import SourceWriter
from reproof.prober.search.python.calls.terms import Tag, Term, is_name, literal, read
from reproof.prober.search.python.generation.inputs import Inputs
from reproof.prober.search.python.generation.mutations import FAR_FETCHED, FITS, UNUSUAL, Mutator
from reproof.prober.search.python.generation.sweeps import sweep_value
from reproof.prober.search.python.variants.answers import ScenarioAnswer
from reproof.prober.search.python.variants.sites import Argument, Sites
from reproof.prober.search.python.variants.sources import mentioned

_KEYWORD = re.compile(
    r"""[(,]\s*(\w+)=("[^"\n]{1,60}"|'[^'\n]{1,60}'|-?\d+(?:\.\d+)?)\s*(?=[,)])"""
)
_CONVERSIONS = ("isinstance", "str", "bytes", "float", "encode", "decode", "fspath", "Path")
_MAX_KNOWN = 12
_MAX_RANDOM = 200
_NEAR_THE_EDIT = 6.0
_DIRECT = 9.0


class Variation(NamedTuple):
    text: str  # The whole scenario.
    oddness: int
    note: str  # What was changed, for the finding's message.


@dataclass
class VariationChoice:
    """The variations at one place. Its weight is its share of the attempts."""

    variations: Iterator[Variation]
    weight: float
    is_tried: bool = False


def keyword_values(texts: Iterable[str]) -> dict[str, list[Term]]:
    """Return the numbers and strings that the texts pass for each keyword, commonest first."""
    counts = Counter(found for text in texts for found in _KEYWORD.findall(text))
    values: dict[str, list[Term]] = defaultdict(list)
    for (name, source), _ in counts.most_common():
        if len(values[name]) < _MAX_KNOWN and (term := read(source, ())):
            values[name].append(term)
    return values


@dataclass(frozen=True)
class Material:
    """What the variations of all scenarios draw on."""

    inputs: Inputs
    keywords: Mapping[str, list[Term]]
    product: Container[str]  # The project's files that are not tests.
    nearness: Mapping[str, float]
    """For each name, how directly a call to it leads to the change. The most is 1."""


class Variations:
    """The variations of one scenario. `run` is the base's answer to `Sites.reporting`."""

    def __init__(self, sites: Sites, run: ScenarioAnswer, material: Material) -> None:
        self._sites, self._run, self._material = sites, run, material
        self._inputs, self._mutator = material.inputs, Mutator(material.inputs)
        self._callees = {call: run.callees.get(n) for n, call in enumerate(sites.calls)}
        self._taken = {n.id for s in sites.body for n in ast.walk(s) if isinstance(n, ast.Name)}

    def choices(self, lines: Iterable[tuple[str, int]]) -> Iterator[VariationChoice]:
        """`lines` are the changed lines that the scenario runs, whose literals are worth trying."""
        near = self._inputs.literals.near(lines)
        for number, argument in enumerate(self._sites.arguments):
            if not (seen := self._run.arguments.get(number)):
                continue
            weight = self._weight(declared.name) if (declared := self._declared(argument)) else 1
            weight *= self._directness(argument.call)
            yield VariationChoice(self._retyped(argument, seen.type), 2 * weight)
            yield VariationChoice(self._swapped(argument, seen.type), weight)
            if (term := read(seen.value, ())) and term.tag is not Tag.NAME:
                size = min(len([*term.walk()]), 6)
                yield VariationChoice(self._values(argument, term, near), (2 + size) * weight)
        for call, callee in self._callees.items():
            given = {keyword.arg for keyword in call.keywords}
            is_product = callee and callee.file in self._material.product
            options = [
                option
                for at, option in enumerate(callee.parameters if callee and is_product else ())
                if self._inputs.api.parameter(option).is_option and option.name not in given
                if is_name(option.name) and (at >= len(call.args) or option.kind == "KEYWORD_ONLY")
            ]
            for option in options:
                share = min(1, 6 / len(options)) * self._directness(call)
                yield VariationChoice(self._added(call, option), share * self._weight(option.name))
            yield VariationChoice(self._dropped(call), self._directness(call))
        yield VariationChoice(self._repeated(), 1)

    def _weight(self, name: str) -> float:
        words = self._inputs.literals.words
        return 1 if name not in words else _NEAR_THE_EDIT * (2 if words[name] else 1)

    def _directness(self, call: ast.Call | None) -> float:
        """Favour what is passed to the changed function or class over a test's other inputs."""
        names = (name.lstrip(".") for name in mentioned(call.func)) if call else ()
        return 1 + _DIRECT * max((self._material.nearness.get(n, 0) for n in names), default=0)

    def _declared(self, argument: Argument) -> DeclaredParameter | None:
        callee = self._callees.get(argument.call) if argument.call else None
        if not callee or argument.parameter is None:
            return None
        if isinstance(argument.parameter, int):
            placed = [p for p in callee.parameters if "POSITIONAL" in p.kind]
            return placed[min(argument.parameter, len(placed) - 1)] if placed else None
        named = (p for p in callee.parameters if argument.parameter == p.name)
        return next(chain(named, (p for p in callee.parameters if p.kind == "VAR_KEYWORD")), None)

    def _hint(self, argument: Argument) -> Hint | None:
        """Return None if it is not known which other types the argument may have."""
        if argument.call is None:
            return UNKNOWN
        callee, declared = self._callees.get(argument.call), self._declared(argument)
        if not (callee and declared and callee.file in self._material.product):
            return None
        hint = self._inputs.api.parameter(declared).hint
        return None if declared.hint and hint is UNKNOWN else hint

    def _values(
        self, argument: Argument, term: Term, near: list[str | float]
    ) -> Iterator[Variation]:
        hint, declared = self._hint(argument), self._declared(argument)
        known = self._material.keywords.get(declared.name if declared else "", [])
        alike = ((value, FITS) for value in known if kind_of(value) == kind_of(term))
        swept = sweep_value(term, hint or UNKNOWN, self._mutator, near)
        random = (self._mutator.of_value(term, hint or UNKNOWN) for _ in range(_MAX_RANDOM))
        is_open = hint is not None and (hint is UNKNOWN and not (declared and declared.hint))
        for value, oddness in filter(None, chain(*zip_longest(swept, alike, random))):
            if value != term and (oddness != UNUSUAL or is_open) and (hint or oddness == FITS):
                writer = SourceWriter(self._taken)
                yield self._with(argument, writer.expression(value), oddness, writer.imports())

    def _retyped(self, argument: Argument, kind: str) -> Iterator[Variation]:
        """Pass the same value as another type that the callee's hint allows, or does not forbid."""
        if (hint := self._hint(argument)) is None:
            return
        source = self._sites.source(argument.node)
        kinds = {option.kind for option in hint.options()}
        is_open = hint is UNKNOWN or "any" in kinds
        # Bytes or a path in place of text is reasonable only if the edit deals with types.
        converts = any(map(self._inputs.literals.words.get, _CONVERSIONS))
        for types, template, accepting, oddness in (
            ("list tuple set", "iter({})", {"iterable", "iterator"}, UNUSUAL),
            ("list", "tuple({})", {"iterable", "sequence", "tuple"}, UNUSUAL),
            ("tuple", "list({})", {"iterable", "sequence", "list"}, UNUSUAL),
            ("str", "({}).encode()", {"bytes"}, FAR_FETCHED),
            ("str", "pathlib.Path({})", {"pathlib:Path"}, FAR_FETCHED),
            ("str int list dict", f"type('Subclass', ({kind},), {{{{}}}})({{}})", {kind}, UNUSUAL),
            ("int", "float({})", {"float"}, FAR_FETCHED),
            ("float", "float('nan')", {"float"}, UNUSUAL),
        ):
            is_plausible = is_open and (oddness < FAR_FETCHED or converts)
            if kind in types.split() and (is_plausible or kinds & accepting):
                allowed = kinds & accepting and "nan" not in template
                imports = ["import pathlib"] * template.startswith("pathlib")
                yield self._with(
                    argument, template.format(source), FITS if allowed else oddness, imports
                )

    def _swapped(self, argument: Argument, kind: str) -> Iterator[Variation]:
        """Pass another object from the same test. Its type may differ if any value will do."""
        callee = self._callees.get(argument.call) if argument.call else None
        declared, hint = self._declared(argument), self._hint(argument)
        is_local = callee and callee.file and callee.file not in self._material.product
        is_spread = hint is UNKNOWN and declared and declared.kind.startswith("VAR")
        takes_any = is_local or is_spread or (hint and hint.kind == "any")
        for number, other in enumerate(self._sites.arguments):
            seen = self._run.arguments.get(number)
            if not seen or other is argument or other.node.lineno > argument.node.lineno:
                continue
            if seen.type == kind:
                yield self._with(argument, self._sites.source(other.node), FITS)
            elif takes_any and seen.value is None and isinstance(other.node, ast.Call):
                yield self._with(argument, self._sites.source(other.node), FAR_FETCHED)

    def _added(self, call: ast.Call, option: DeclaredParameter) -> Iterator[Variation]:
        parameter = self._inputs.api.parameter(option)
        default, hint = parameter.default, parameter.hint
        values: Iterable[Term]
        if default and type(default.value) is bool:
            values = [literal(not default.value)]
        else:
            seen = self._material.keywords.get(option.name, [])
            known = [value for value in seen if hint is UNKNOWN or hint.option_for(value)]
            is_typed = hint is not UNKNOWN or (default and default.text != "None")
            made = (self._inputs.argument("", parameter) for _ in range(8 if is_typed else 0))
            values = chain(known[:4], made, known[4:])
        for value in values:
            if value != default and (value.text != "None" or hint.option_for(value)):
                writer = SourceWriter(self._taken)
                added = f"{option.name}={writer.expression(value)}"
                comma = ", " * bool(call.args or call.keywords)
                new = f"{self._sites.source(call)[:-1]}{comma}{added})"
                note = f"`{_short(added)}` passed to `{_short(self._sites.source(call.func))}`"
                yield Variation(self._sites.replaced(call, new, writer.imports()), FITS, note)

    def _dropped(self, call: ast.Call) -> Iterator[Variation]:
        for keyword in call.keywords:
            new = ast.Call(call.func, call.args, [k for k in call.keywords if k is not keyword])
            note = f"`{_short(ast.unparse(keyword))}` left out"
            yield Variation(self._sites.replaced(call, ast.unparse(new), []), FITS, note)

    def _repeated(self) -> Iterator[Variation]:
        for statement in self._sites.body:
            match statement:
                case (
                    ast.Expr(ast.Call(args=[ast.Call() as call]))
                    | ast.Assign(value=ast.Call() as call)
                ):
                    source = self._sites.source(call)
                    new = f"{source}; {self._sites.source(statement)}"
                    note = f"`{_short(source)}` called twice"
                    yield Variation(self._sites.replaced(statement, new, []), FITS, note)

    def _with(
        self, argument: Argument, new: str, oddness: int, imports: list[str] | None = None
    ) -> Variation:
        note = f"`{_short(new)}` in place of `{_short(self._sites.source(argument.node))}`"
        return Variation(self._sites.replaced(argument.node, new, imports or []), oddness, note)


def _short(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:119]}…"
