"""A shell script, as bash's grammar reads it. No I/O."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())
_SEQUENCES = {"program", "list", "subshell", "compound_statement", "redirected_statement"}
_JOINS = {"&&", "||", ";", "&"}
_SETTINGS = {"variable_assignment", "declaration_command", "unset_command", "function_definition"}
_WRAPPERS = {"sudo", "command", "builtin", "env", "time"}
_NO_FILES = ("/dev/null", "/dev/stdout", "/dev/stderr")


@dataclass(frozen=True)
class Call:
    """One simple command, with its quotes removed."""

    program: str
    """Without its folder."""
    words: tuple[str, ...]
    """The program as it was written, then its arguments."""

    @property
    def operands(self) -> tuple[str, ...]:
        return tuple(word for word in self.words[1:] if not word.startswith("-"))


@dataclass(frozen=True)
class Write:
    path: str
    appends: bool
    start: int


@dataclass(frozen=True)
class Link:
    """One of the statements that a script runs in turn."""

    join: str
    """The operator before it. A new line is `;`."""
    call: Call | None
    """None unless it is a simple command."""
    start: int


class Script:
    def __init__(self, text: str) -> None:
        self._bytes = text.encode(errors="replace")
        self._root = Parser(_BASH).parse(self._bytes).root_node

    @cached_property
    def calls(self) -> list[Call]:
        """Those in pipes, branches and substitutions too."""
        return [call for node in self._nodes if (call := _call(node))]

    @cached_property
    def writes(self) -> list[Write]:
        writes = []
        for node in self._of("file_redirect"):
            operator = next((child.type for child in node.children if not child.is_named), "")
            target = node.child_by_field_name("destination")
            if target and operator in (">", ">>", ">|", "&>", "&>>"):
                writes.append(Write(_word(target), operator.endswith(">>"), node.start_byte))
        return [write for write in writes if write.path not in _NO_FILES]

    @cached_property
    def links(self) -> list[Link]:
        links, join, pending = [], ";", [self._root]
        while pending:
            node = pending.pop()
            if node.type in _JOINS:
                join = node.type
            elif node.type in _SEQUENCES or node.type == "heredoc_redirect":
                pending += reversed(node.children)
            elif node.is_named and not node.type.startswith(("comment", "here", "file_")):
                links.append(Link(join, _call(node), node.start_byte))
                join = ";"
        return links

    @property
    def heredocs(self) -> list[str]:
        return [_text(node) for node in self._of("heredoc_body")]

    @property
    def has_pipe(self) -> bool:
        return bool(self._of("pipeline"))

    @property
    def sets_state(self) -> bool:
        """Whether it sets a variable or defines a function."""
        return bool(self._of(*_SETTINGS))

    @property
    def is_understood(self) -> bool:
        return not self._root.has_error

    def with_text_before(self, link: Link, text: str) -> str:
        return (self._bytes[: link.start] + text.encode() + self._bytes[link.start :]).decode()

    def _of(self, *types: str) -> list[Node]:
        return [node for node in self._nodes if node.type in types]

    @cached_property
    def _nodes(self) -> list[Node]:
        return list(_walk(self._root))


def _walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def _call(node: Node) -> Call | None:
    if node.type == "test_command":
        return Call(node.children[0].type, tuple(map(_word, node.children)))
    name = node.child_by_field_name("name") if node.type == "command" else None
    if name is None:
        return None
    words = [_word(each) for each in (name, *node.children_by_field_name("argument"))]
    while len(words) > 1 and words[0] in _WRAPPERS:
        words.pop(0)
    return Call(PurePosixPath(words[0]).name, tuple(words))


def _word(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
