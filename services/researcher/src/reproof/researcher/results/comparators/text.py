"""Plain text, and the tables and macros that code writes as TeX."""

import re
from collections.abc import Mapping
from typing import Any

from reproof.researcher.results.comparators.cells import NUMBER, cell_value, number, pair_values
from reproof.researcher.results.comparators.lines import pair_lines, text_values
from reproof.researcher.results.comparators.protocol import Pairing
from reproof.researcher.results.comparison import MISSING
from reproof.shared.errors import InputError
from reproof.shared.text import decode

MAX_TEXT_BYTES = 16 << 20

_GROUP = r"\{(?:[^{}\n]|\{(?:[^{}\n]|\{[^{}\n]*\})*\})*\}"
_MACRO = re.compile(
    rf"\\(?:(?:new|renew|provide)command\*?|[gex]?def)[ \t]*\{{?(\\[A-Za-z@]+)\}}?[ \t]*({_GROUP})"
)
_TEX_LAYOUT = re.compile(
    rf"\\begin\{{(?:tabular|longtable|array)\}}(?:\[\w\])?(?:{_GROUP})?|\\(?:begin|end)\{{[\w*]+\}}"
    rf"|^\s*(?:[hv]line|column|row|cell|colspec)(?:{_GROUP})*=(?:{_GROUP})+,?\s*$"  # of tabularray
    rf"|\\multicolumn\{{\d+\}}{_GROUP}|\\multirow(?:\[\w\])?\{{\d+\}}{_GROUP}"
    r"|\\(?:cmidrule(?:\(\w*\))?|cline)\{[\d-]+\}|\\\\(?:\[[-\d.]+\w\w\])?"
    r"|\\(?:(?:top|mid|bottom)rule|hline|centering|text(?:bf|it|rm)|bfseries|emph|num|xspace)\b|[{}$]"
)


def read_text(path: str, content: bytes) -> str:
    if len(content) > MAX_TEXT_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB for text")
    return decode(content, path)


class PlainText:
    """Compared line by line. A row of a Markdown table is named by its first cell and heading."""

    kind = "text"
    suffixes = (".txt",)

    def values(self, path: str, content: bytes) -> Mapping[str, Any]:
        return text_values(read_text(path, content))

    def pair(self, path: str, shipped: bytes, fresh: bytes) -> Pairing:
        pairing = Pairing()
        pair_lines(pairing, read_text(path, shipped), read_text(path, fresh))
        return pairing


class TexFragment:
    """Macros are paired by name, and tables by cell. Comments, rules and fonts do not count."""

    kind = "TeX"
    suffixes = (".tex",)

    def values(self, path: str, content: bytes) -> Mapping[str, Any]:
        macros, rest = _read_tex(path, content)
        for name, body in list(macros.items()):
            if isinstance(body, str):
                found = NUMBER.findall(body)
                macros |= {f"{name}, number {n}": number(text) for n, text in enumerate(found, 1)}
        return macros | text_values(rest)

    def pair(self, path: str, shipped: bytes, fresh: bytes) -> Pairing:
        (old, old_rest), (new, new_rest) = _read_tex(path, shipped), _read_tex(path, fresh)
        pairing = Pairing()
        for name, claimed in old.items():
            pair_values(pairing, name, claimed, new.get(name, MISSING))
        pair_lines(pairing, old_rest, new_rest)
        return pairing


def _read_tex(path: str, content: bytes) -> tuple[dict[str, Any], str]:
    """Return the macros' values, and the remaining text with bars between a table's cells."""
    text = re.sub(r"(\\.)|%.*", lambda found: found[1] or "", read_text(path, content))
    macros: dict[str, Any] = {}
    for name, body in _MACRO.findall(text):
        again = f"{name}, definition {len(macros) + 1}"
        macros[again if name in macros else name] = cell_value(_printed(body).strip())
    # A rule must not part a table's rows from their heading, so an emptied line keeps a bar.
    lines = _MACRO.sub("", text).split("\n")
    return macros, "\n".join(_printed(line).strip() or "|" * ("\\" in line) for line in lines)


def _printed(tex: str) -> str:
    return re.sub(r"(?<!\\)&", " | ", _TEX_LAYOUT.sub("", tex)).replace("\\_", "_")
