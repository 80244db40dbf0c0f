"""A paper's files, followed from the main one and scanned."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from reproof.researcher.manuscript import CLASS_FILE, commands
from reproof.researcher.manuscript.layout import is_figure, main_file, resolve, text_of
from reproof.researcher.manuscript.macros import HEADER, MACROS, MACROS_FILE
from reproof.researcher.manuscript.scanner import Scan, group_end, scan

_NOT_TEXT = (".sty", ".cls", ".clo", ".bbl", ".bib", ".bst", ".cfg", ".def", ".fd", ".pgf")
_COMMENT = re.compile(r"(\\.)|%.*")


@dataclass(frozen=True)
class Source:
    path: str
    text: str
    scan: Scan

    def line(self, offset: int) -> int:
        return bisect_left(self._line_ends, offset) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [found.start() for found in re.finditer("\n", self.text)]


@dataclass(frozen=True)
class Paper:
    main: str
    sources: tuple[Source, ...]
    problems: tuple[str, ...]
    """Why a part of the text cannot be vouched for."""


def read_paper(contents: Mapping[str, bytes], also: Iterable[str] = ()) -> Paper:
    """`also` names files that TeX was seen to read. Raises `InputError` if there is no paper."""
    main = main_file(contents)
    texts, packages, problems = _follow(contents, main, also)
    uses_macros = MACROS_FILE in texts or resolve("reproof.cls", main) in packages
    if texts.get(MACROS_FILE, HEADER).startswith(HEADER):
        texts.pop(MACROS_FILE, None)
    styles = {p: text_of(contents, p) for p in packages if p in contents and p != CLASS_FILE}
    if uses_macros:
        problems += _redefinitions(texts | styles)

    redefined = {found["name"] for text in texts.values() for found in _definitions(text)}
    for text in texts.values():
        redefined.update(re.findall(r"newenvironment\s*\{(\w+)", _code(text)))
    used = {name for text in texts.values() for name in re.findall(r"\\([A-Za-z]+)", _code(text))}
    texts |= {path: _used_macros(text, used) for path, text in styles.items()}
    keyed = MACROS if uses_macros else frozenset()
    sources = (Source(p, text, scan(text, p, keyed, redefined)) for p, text in texts.items())
    return Paper(main, tuple(sources), tuple(problems))


def _follow(
    contents: Mapping[str, bytes], main: str, also: Iterable[str]
) -> tuple[dict[str, str], list[str], list[str]]:
    texts: dict[str, str] = {}
    packages = [path for path in also if path.endswith((".sty", ".cls"))]
    problems: list[str] = []
    pending = [main, *(p for p in also if not is_figure(p) and not p.endswith(_NOT_TEXT))]
    for path in pending:
        if path in texts:
            continue
        texts[path] = text_of(contents, path) if path in contents else HEADER
        if path == MACROS_FILE and texts[path].startswith(HEADER):
            continue
        source = Source(path, texts[path], scan(texts[path], path, frozenset(), frozenset()))
        for package in source.scan.packages:
            packages += (resolve(package.name + suffix, main) for suffix in (".sty", ".cls"))
        for mention in source.scan.inputs:
            names = [resolve(mention.name + end, base) for base in (main, path) for end in _ENDS]
            place = f"{path}:{source.line(mention.offset)}"
            if not mention.name:
                problems.append(f"{place}: the name of an input file is not written out")
            elif found := next((n for n in names if n in contents or n == MACROS_FILE), None):
                pending += [] if found.endswith((".bbl", ".pgf")) else [found]
            elif mention.name.removesuffix(".tex") not in _PART_OF_TEX:
                problems.append(f"{place}: {mention.name[:200]} is not among the paper's files")
        for found_at in re.finditer(r"\^\^|\\catcode|\\scantokens|\\openin", _code(source.text)):
            place = f"{path}:{source.line(found_at.start())}"
            problems.append(f"{place}: {found_at[0]} can hide text from this check")
    return texts, list(dict.fromkeys(packages)), problems


_ENDS = (".tex", "")
_PART_OF_TEX = ("glyphtounicode", "epsf", "xy")


def _redefinitions(texts: Mapping[str, str]) -> Iterator[str]:
    """A macro can only be changed by naming it without a key, or by naming its insides."""
    names = "|".join(sorted(MACROS))
    unkeyed = rf"\\(?:{names})(?![A-Za-z])(?!\s*(?:\[[^\]\n]*\])?\s*\{{)"
    by_name = rf"\\(?:csname|@namedef|cs[gex]?def|cslet\w*)\s*\{{?\s*(?:{names})\b"
    defined = rf"\\(?:{commands.DEFINING.pattern})\*?\s*\\(?:{names})(?![A-Za-z])"
    for path, text in texts.items():
        if found := re.search(f"{unkeyed}|{by_name}|{defined}|reproof@", _code(text)):
            line = text.count("\n", 0, found.start()) + 1
            yield f"{path}:{line}: the metric macros may be used, but not redefined"


def _definitions(text: str) -> Iterator[re.Match[str]]:
    return commands.DEFINITION.finditer(_code(text))


def _used_macros(style: str, used: set[str]) -> str:
    """A package, blank but for the macros that the text uses and that are not TeX's machinery."""
    kept = list(re.sub(r"[^\n]", " ", style))
    for found in _definitions(style):
        body = re.compile(r"[^{\n]{0,40}\{").match(style, found.end())
        end = group_end(style, body.end() - 1) if body and found["name"] in used else None
        if end and "@" not in style[found.start() : end]:
            kept[found.start() : end] = style[found.start() : end]
    return "".join(kept)


def _code(text: str) -> str:
    """With comments blanked, so that offsets stay."""
    return _COMMENT.sub(lambda found: found[1] or " " * len(found[0]), text)
