"""What R Markdown, Quarto and table libraries render: HTML, Markdown and Word."""

import base64
import binascii
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from defusedxml import ElementTree

from reproof.researcher.results.comparators.charts import chart_sources, pair_charts
from reproof.researcher.results.comparators.figures import pair_figures, vector_pictures
from reproof.researcher.results.comparators.lines import pair_lines, text_values
from reproof.researcher.results.comparators.protocol import A_FIGURE, Pairing
from reproof.researcher.results.comparators.text import read_text
from reproof.researcher.results.pictures import Picture
from reproof.shared.errors import InputError
from reproof.shared.text import decode

PRINTED = "printed output, "
"""Starts the place of a value that a chunk of code printed."""

_MAX_UNPACKED_BYTES = 128 << 20
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_BLOCKS = ("p", "div", "li", "tr", "pre", "br", "caption", "h1", "h2", "h3", "h4", "h5", "h6")
_SOURCE_CLASSES = {
    "pre": {"sourceCode", "r", "python"},
    "code": {"r", "language-r", "language-python"},
}
_OUTPUT_CLASSES = ("cell-output", "cell-output-display")
_MAX_CACHED_CHARACTERS = 128 << 10
_EMBEDDED = re.compile(r"data:image/(png|jpeg|gif|svg)[\w+]*;base64,(.*)", re.S)
# R describes its session, and its packages as they load. Those lines are about the machine.
_ABOUT_R = re.compile(
    r"^R version \d(?:(?!^R version \d).){0,8000}?loaded via a namespace[^\n]*\n"
    r"(?: *\[\d+\][^\n]*(?:\n|\Z))+"
    r"|^\W*Session info \W{3}.*?(?:^\W{20,}\Z|^ *\[\d\] (?:/|[A-Z]:)[^\n]*)"
    r"|^The following objects? (?:is|are) masked from[^\n]*\n\s*\n[^\n]*(?:\n {4}[^\n]*)*"
    r"|^(?:Loading required package|Attaching package|Registered S3 method|here\(\) starts)[^\n]*"
    r"|^(?:\W+ (?:Attaching (?:core|packages)|Conflicts)"
    r"|[✔✓✖vx] \w+(?: +\d+\.\d+\.\d|::\w+\(\)))[^\n]*"
    r"|^. Use the conflicted package[^\n]*|^Warning: package [^\n]* was built under[^\n]*"
    r"|^.(?:stat_bin|geom_smooth|summarise)\(\). (?:using|has grouped)[^\n]*",
    re.M | re.S,
)


@dataclass(frozen=True)
class Rendering:
    """What a reader sees: the text, with bars between a table's cells, and the figures."""

    text: str
    pictures: tuple[Picture, ...] = ()
    printed: str = ""
    """The part of the text that chunks of code printed."""
    charts: tuple[str, ...] = ()
    """The source of each chart that a browser draws."""


class RenderedDocument:
    kind = "document"
    suffixes = (".html", ".htm", ".md", ".markdown", ".docx")

    def values(self, path: str, content: bytes) -> Mapping[str, Any]:
        rendering = _read(path, content)
        figures = {f"figure {n + 1}": A_FIGURE for n in range(len(rendering.pictures))}
        return text_values(rendering.printed, PRINTED) | text_values(rendering.text) | figures

    def pair(self, path: str, shipped: bytes, fresh: bytes) -> Pairing:
        pairing, old, new = Pairing(), _read(path, shipped), _read(path, fresh)
        pair_lines(pairing, old.text, new.text, wording="unclear")
        pair_figures(pairing, "", old.pictures, new.pictures)
        pair_charts(pairing, "", old.charts, new.charts)
        return pairing


def _read(path: str, content: bytes) -> Rendering:
    suffix = PurePosixPath(path).suffix.lower()
    if suffix == ".docx":
        rendering = read_word(path, content)
    elif suffix in (".md", ".markdown"):
        from markdown_it import MarkdownIt  # only a worker needs it

        html = MarkdownIt("commonmark").enable("table").render(read_text(path, content))
        rendering = read_html(path, html)
    else:
        rendering = read_html(path, decode(content, path))
    text, printed = map(without_r_messages, (rendering.text, rendering.printed))
    return replace(rendering, text=text, printed=printed)


def without_r_messages(text: str) -> str:
    return _ABOUT_R.sub("", re.sub(r"(?m)^ *(?:##|#>) ?", "", text))


def read_html(path: str, html: str) -> Rendering:
    """Scripts are left out, except for the data of an interactive table or chart."""
    read = _read_html if len(html) <= _MAX_CACHED_CHARACTERS else _read_html.__wrapped__
    return read(path, html)


@lru_cache(maxsize=256)
def _read_html(path: str, html: str) -> Rendering:
    """Parsing is slow, and a notebook has the same tables in the shipped file and in each run."""
    from bs4 import BeautifulSoup  # slow to import

    page = BeautifulSoup(f"<div>{html}</div>", "html.parser")
    for hidden in page.find_all(_is_no_result):
        hidden.extract()
    drawn = _tags(page, "script", "svg")
    charts = chart_sources(map(str, drawn))
    for script in (tag for tag in drawn if tag.name == "script"):
        is_data = script.has_attr("data-for") or script.has_attr("data-pagedtable-source")
        script.replace_with(script.get_text() if is_data else "")
    pictures = tuple(_embedded(path, page))
    for wrapped in [each for each in page.strings if "\n" in each]:
        if not any(parent.name == "pre" for parent in wrapped.parents):
            wrapped.replace_with(type(wrapped)(wrapped.replace("\n", " ")))
    for cell in _tags(page, "td", "th"):
        span = re.fullmatch(r"\d\d?", cell.get("colspan", ""))
        cell.string = f" {' '.join(cell.get_text(' ').split())} |" * max(
            1, int(span[0]) if span else 1
        )
    for block in _tags(page, *_BLOCKS):
        block.insert(0, "\n")
        if block.name != "tr":
            block.append("\n")
    outputs = [tag for tag in page.find_all() if _has_class(tag, _OUTPUT_CLASSES)]
    outputs += (
        pre for pre in _tags(page, "pre") if pre.get_text().lstrip().startswith(("##", "#>"))
    )
    text, printed = page.get_text(), "".join(output.get_text() for output in outputs)
    return Rendering(re.sub(r"\n[ \t]+\n", "\n", text), pictures, printed, charts)


def _tags(page: Any, *names: str) -> list[Any]:
    """This is several times faster than a CSS selector, or than `find_all` with a list."""
    return [tag for tag in page.find_all() if tag.name in names]


def _has_class(tag: Any, names: Iterable[str]) -> bool:
    return any(name in tag.get("class", ()) for name in names)


def _is_no_result(tag: Any) -> bool:
    is_aside = tag.name in ("head", "style", "nav") or tag.get("id") == "TOC"
    return is_aside or _has_class(tag, _SOURCE_CLASSES.get(tag.name, ()))


def _embedded(path: str, page: Any) -> Iterator[Picture]:
    for image in _tags(page, "img"):
        if found := _EMBEDDED.match(image.get("src", "")):
            yield from decoded_picture(path, found[1], found[2])


def decoded_picture(path: str, form: str, encoded: str) -> tuple[Picture, ...]:
    try:
        content = base64.b64decode(encoded)
    except (binascii.Error, ValueError):
        raise InputError(f"{path} holds a damaged picture") from None
    return vector_pictures("a picture.svg", content) if form == "svg" else (Picture(content),)


def read_word(path: str, content: bytes) -> Rendering:
    """Give each paragraph and each row of a table a line."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED_BYTES:
                raise InputError(f"{path} unpacks to more than {_MAX_UNPACKED_BYTES >> 20} MiB")
            text = "\n".join(_word_lines(ElementTree.fromstring(archive.read("word/document.xml"))))
            media = [n for n in archive.namelist() if re.match(r"word/media/.*\.(png|jpe?g)$", n)]
            media.sort(key=lambda name: (len(name), name))
            return Rendering(text, tuple(Picture(archive.read(name)) for name in media))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, SyntaxError):
        raise InputError(f"{path} cannot be read as a Word document") from None


def _word_lines(element: Any) -> Iterator[str]:
    if element.tag == f"{_WORD}tr":
        yield " | ".join(" ".join(_word_lines(cell)) for cell in element.findall(f"{_WORD}tc"))
    elif element.tag == f"{_WORD}p":
        parts = (part for part in element.iter() if part.tag.endswith(("}t", "}br")))
        yield "".join("\n" if part.tag.endswith("}br") else part.text or "" for part in parts)
    else:
        for child in element:
            yield from _word_lines(child)
