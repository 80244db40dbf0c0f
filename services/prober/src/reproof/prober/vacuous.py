"""Tests that look at source text or a version string. They prove nothing of behaviour."""

import ast
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from reproof.prober.runners.choice import Language, language_of

_SOURCE, _VERSION = "source text", "a version string"
_PATTERNS = {
    _SOURCE: re.compile(
        r"\bgetsource(?:lines)?\b|\blinecache\b|\b__code__\b|\bdis\.\w+\(|\.__doc__\b"
        r"|\bopen\([\w.]+\.__file__|\w\.__file__\)\.(?:read_|open)"
        r"|\bFunction\.prototype\.toString|\breadFile\w*\(\s*require\.resolve\([^()]*(?<!json.)\)"
    ),
    _VERSION: re.compile(
        r"\b__version(?:_tuple|_info)?__\b|\bmetadata\.(?:version|distribution)\b"
        r"|\bget_distribution\(|from importlib[._]metadata import"
        r"|\bpackage['\"`]\)\.version|(?:require\(|from )\s*['\"`][./]*/package\.json['\"`]"
    ),
}
_READS_FILES = re.compile(r"\b(?:open|read_text|read_bytes|readFile\w*)\(|['\"`](?:cat|grep)\b")
_JAVASCRIPT_TEST = re.compile(r"""\b(?:test|it)(?:\.\w+)*\(\s*(["'`])(.*?)\1""")
_NAME = re.compile(r"""(?:(?<![\w$.'"])|(?<=self\.))[\w$]+""")
_BINDING = re.compile(r"\b(?:const|let|var|import|function)\s+(\{[^{}]*\}|[\w$]+)")


def vacuous_tests(
    name: str, text: str, tests: Collection[str], changed: Collection[str]
) -> dict[str, str]:
    """What each such test of the file reads. `changed` are the files that differ."""
    sources = {PurePosixPath(file).name for file in changed if language_of(file)}
    is_python = language_of(name) is Language.PYTHON
    parts = [*(_python_parts(text) if is_python else _javascript_parts(text))]
    imported = "|".join(re.escape(n) for names, code in parts if _imports(code) for n in names)

    def reads(code: str) -> str | None:
        files = re.findall(r"""([\w.-]+)['"`]""", code)
        if _READS_FILES.search(code) and sources.intersection(files):
            return _SOURCE
        if imported and re.search(rf"\b(?:{imported})(?:\.\w+)?\.toString\(\)", code):
            return _SOURCE
        return next((what for what, pattern in _PATTERNS.items() if pattern.search(code)), None)

    found = {test: reads(_with_what_it_uses(test, parts) or text) for test in tests}
    return {test: what for test, what in found.items() if what}


_Part = tuple[list[str], str]
"""A piece of a file, with the names that it defines. A test's is its title."""


def _with_what_it_uses(test: str, parts: list[_Part]) -> str:
    """The test's own code, and that of the helpers and constants that it names."""
    title = test.partition("[")[0].rpartition("::")[2]
    used = [part for part in parts if title in part[0]]
    used = used or [part for part in parts if any(n and test.endswith(n) for n in part[0])]
    for _, code in used:  # grows as it goes
        words = set(_NAME.findall(code))
        used += [part for part in parts if part not in used and words.intersection(part[0])]
    return "\n".join(code for _, code in used)


def _python_parts(text: str) -> Iterator[_Part]:
    try:
        pending: list[ast.AST] = [*ast.parse(text).body]
        for node in pending:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    # A test may well be skipped by a dependency's version.
                    marks = [d for d in node.decorator_list if "skip" not in ast.unparse(d)]
                    yield [node.name], "\n".join(map(ast.unparse, [*marks, node.args, *node.body]))
                case ast.Import() | ast.ImportFrom():
                    for alias in [*node.names]:
                        node.names = [alias]
                        yield [alias.asname or alias.name], ast.unparse(node)
                case ast.ClassDef() | ast.If() | ast.Try():
                    pending += node.body
                case _:
                    names = [n for n in ast.walk(node) if isinstance(n, ast.Name)]
                    yield [n.id for n in names if isinstance(n.ctx, ast.Store)], ast.unparse(node)
    except (SyntaxError, ValueError, RecursionError):
        return  # newer than this Python; the whole text then counts for each test


def _javascript_parts(text: str) -> Iterator[_Part]:
    """A piece runs from a test or an unindented declaration to the next one."""
    starts = [(m.start(), [m[2]]) for m in _JAVASCRIPT_TEST.finditer(text)]
    first_test = starts[0][0] if starts else len(text)
    for match in _BINDING.finditer(text):
        if match.start() < first_test or text[match.start() - 1] == "\n":
            starts.append((match.start(), re.findall(r"[\w$]+", match[1])))
    starts.sort()
    for (start, names), (end, _) in zip(starts, [*starts[1:], (len(text), [])], strict=False):
        yield names, text[start:end]


def _imports(code: str) -> bool:
    return bool(re.match(r"""[^\n;]*(?:require\(|from )\s*['"`]\.""", code))
