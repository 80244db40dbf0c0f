"""The numbers and words that changed code mentions: its boundaries are likely to be among them."""

import ast
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from reproof.prober.search.changes import Change
from reproof.prober.search.definitions import Definition, own_nodes

_MAX_TEXT = 40
_MAX_NUMBER = 10**40


@dataclass
class Literals:
    """The nearer to an edit, the more often each is listed."""

    numbers: list[float] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    minds_none: bool = False
    """Whether the base tests for `None` where the head is edited."""
    minds_infinity: bool = False

    def add(self, nodes: Iterable[ast.AST], times: int) -> None:
        for node in nodes:
            if (number := _number(node)) is not None:
                self.numbers += [number] * times
            elif isinstance(node, ast.Constant) and isinstance(text := node.value, str | bytes):
                text = text if isinstance(text, str) else text.decode("latin-1")
                words = re.findall(r"(?<!\\)[A-Za-z]{2,}", text[:2000])[:12]
                if len(text) <= _MAX_TEXT:
                    self.texts += [text] * times
                if "|" in text or "(?" in text:  # a regular expression
                    self.texts += words
                self.numbers += map(int, re.findall(r"(?<=[{,])\d{1,3}(?=[,}])", text))


def literals(changes: Sequence[Change], related: Sequence[Definition]) -> Literals:
    """`related` are both sides' definitions, of which those that the changes use count."""
    found, used = Literals(), set()
    for change in changes:
        old, new = change.base or change.head, change.head
        edited = {*old.shapes} ^ {*new.shapes}
        for definition in (old, new):
            used |= {name.lstrip(".") for name in definition.uses}
            for statement in definition.statements:
                if not isinstance(statement.node, ast.Raise):
                    found.add(own_nodes(statement.node), 4 if statement.shape in edited else 1)
        gone = "".join(shape for shape in old.shapes if shape in edited)
        found.minds_none |= bool(re.search(r"Is(Not)?\(\)\],\[Constant\(None", gone))
        found.minds_infinity |= bool(re.search(r"'(is)?(nan|inf|finite)'", "".join(old.shapes)))
    for definition in related:
        if definition.short_name in used:
            found.add(_nodes(definition), 1 if definition.is_function else 2)
    return found


def _nodes(definition: Definition) -> Iterator[ast.AST]:
    statements = (s.node for s in definition.statements if not isinstance(s.node, ast.Raise))
    return (node for statement in statements for node in own_nodes(statement))


def _number(node: ast.AST, depth: int = 0) -> float | None:
    """Also of `1 << 20` and `24 * 60`."""
    value: float | None = None
    match node:
        case ast.Constant(value=int() | float() as constant) if not isinstance(constant, bool):
            value = constant
        case ast.BinOp() if depth < 4:
            left, right = _number(node.left, depth + 1), _number(node.right, depth + 1)
            if left is not None and right is not None:
                with suppress(ArithmeticError):
                    if isinstance(node.op, ast.Mult):
                        value = left * right
                    elif isinstance(node.op, ast.Pow | ast.LShift) and right < 130:
                        value = left**right if isinstance(node.op, ast.Pow) else left * 2**right
    return (
        value if value is not None and abs(value) < _MAX_NUMBER and math.isfinite(value) else None
    )
