"""Which of a study's files are documents, and their text as TeX that the scanner can read."""

import html
import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from reproof.researcher.manuscript.layout import MAX_TEXT_BYTES, is_tex_paper
from reproof.researcher.results.isolation import read_isolated
from reproof.shared.errors import InputError

MARKDOWN = (".md", ".markdown", ".qmd", ".rmd")
_ALWAYS = (".tex", ".docx", ".doc", ".odt", ".rtf", ".rst", ".org", ".typ", ".adoc", *MARKDOWN)
_IF_NAMED = (".txt", ".html", ".htm")
_PAPER = re.compile(
    r"paper|manuscript|article|preprint|thesis|supplement|appendix|abstract|report|draft", re.I
)
_NOTES = re.compile(
    r"readme|licen[cs]e|copying|change(s|log)|news|history|contribut|code.of.conduct|authors|notes?\b"
    r"|citation|install|usage|todo|security|agents\b|claude\b"
    r"|.*(code.?book|dictionary|questionnaire|consent|instructions|metadata|read.?me)",
    re.I,
)
_FIGURES = re.compile(r"fig(ure)?s?|plots?|images?|imgs?|graphics|results?|outputs?", re.I)
_FINDINGS = re.compile(
    r"^[#\d. ]*(?:abstract|(?:key |main )?(?:results|findings)|conclusions?|discussion):?\s*$",
    re.I | re.M,
)
_ASIDE = re.compile(r"suppl|appendi|letter|response|rebuttal|slides|poster|template", re.I)
_OTHER_CLASS = re.compile(rb"\\documentclass[^{]{0,200}\{(?:beamer|letter|\w*poster)")
_RAW_TEX = re.compile(r"^\\begin\{([a-z]+\*?)\}.{0,20000}?\\end\{\1\}", re.M | re.S)
_MATH = re.compile(r"(\$\$.+?\$\$|\$(?=\S)[^$\n]*?(?<=\S)\$(?!\d))", re.S)


def is_document(path: str) -> bool:
    file = PurePosixPath(path)
    suffix = file.suffix.lower()
    if file.parts[0] == "data" and not is_named_a_paper(file.name):
        return False  # a study may have documents as its data
    if file.name.lower() in ("readme", "readme.txt"):
        return True
    if suffix == ".pdf":
        return is_named_a_paper(file.name) or not any(map(_FIGURES.fullmatch, file.parts[:-1]))
    if suffix in _IF_NAMED:
        # A script's `results/report.txt` is a result, and `data/articles/1.txt` is data.
        folders = file.parts[:-1]
        elsewhere = {"code", "data", "input"} & set(folders) or any(
            map(_FIGURES.fullmatch, folders)
        )
        return is_named_a_paper(path) and not elsewhere
    return suffix in _ALWAYS


def is_named_a_paper(path: str) -> bool:
    return bool(_PAPER.search(path))


def is_note(path: str) -> bool:
    """Whether the document describes the study's files, so that few of its numbers are results."""
    file = PurePosixPath(path)
    if is_named_a_paper(file.name) or file.suffix.lower() == ".tex":
        return False
    return bool(_NOTES.match(file.name)) or file.parts[0] in ("code", "data")


def reads_like_a_paper(path: str, text: str) -> bool:
    """Whether plain Markdown or text reports findings, and does not just explain the files."""
    return is_named_a_paper(path) or bool(_FINDINGS.search(f"{PurePosixPath(path).stem}\n{text}"))


def main_tex_paper(contents: Mapping[str, bytes]) -> str | None:
    """Choose the paper among whole TeX documents: not slides, a letter or a supplement."""

    def rank(path: str) -> tuple[bool, bool, int]:
        is_aside = _ASIDE.search(PurePosixPath(path).name) or _OTHER_CLASS.search(contents[path])
        return not is_aside, is_named_a_paper(path), len(contents[path])

    papers = (path for path in contents if is_document(path) and is_tex_paper(contents, path))
    return max(papers, key=rank, default=None)


def markdown_as_tex(text: str) -> str:
    """Keep the prose and the tables, each on its own line. Code and link targets are dropped."""
    from markdown_it import MarkdownIt  # only a worker needs it

    def without_settings(front: re.Match[str]) -> str:
        """Keep the title and the abstract of the front matter, and the number of its lines."""
        entries = re.split(r"(?m)^(?=[\w-]+:|---)", front[0])
        kept = (
            e if re.match("(sub)?title:|abstract:", e) else "\n" * e.count("\n") for e in entries
        )
        return re.sub(r"(?m)^[ \t]+", "", "".join(kept))

    text = re.sub(r"(?s)\A---\n.*?\n---\n", without_settings, text)
    # Quarto's divisions, shortcodes and attributes, and R Markdown's references.
    text = re.sub(
        r"(?m)^:{3,}.*|\{\{<.*?>\}\}|(?<=[)\]])\{[^{}\n]*=[^{}\n]*\}|\\@ref\(.*?\)", "", text
    )
    lines, first, ending = [""] * (text.count("\n") + 2), 0, ""
    for raw in _RAW_TEX.finditer(text):  # pandoc passes these to TeX as they are
        start = text.count("\n", 0, raw.start())
        lines[start : start + raw[0].count("\n") + 1] = raw[0].split("\n")
    text = _RAW_TEX.sub(lambda raw: "\n" * raw[0].count("\n"), text)
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        first = token.map[0] if token.map else first
        if token.type.endswith("_open"):
            ending = " & " if token.tag in ("td", "th") else " . "
        if token.type == "thead_close":
            lines[first + 1] = "&"  # an empty line would part the rows from their headings
        if token.type == "html_block":
            printed = _without_tags(token.content)
        elif token.type == "inline":
            printed = "".join(
                "\n" if child.type.endswith("break") else child.content
                for child in token.children or ()
                if child.type in ("text", "softbreak", "hardbreak", "image")
                or (child.type == "code_inline" and re.fullmatch(r"[-\d.,%e*]+", child.content))
            )
        else:
            continue
        if token.markup == "" and text.split("\n", first + 1)[first].startswith("#"):
            printed = re.sub(r"^\d+(\.\d+)*\.?\s", "", printed)  # the number of a heading
        for number, line in enumerate((plain_as_tex(printed) + ending).split("\n"), first):
            lines[min(number, len(lines) - 1)] += line
    for found in re.finditer(r"<!--\s*(constant\s[^\n]*?)\s*-->", text):
        lines[text.count("\n", 0, found.start())] += f" % {found[1]}"
    return "\n".join(lines)


def html_as_tex(text: str) -> str:
    return plain_as_tex(_without_tags(text))


def plain_as_tex(text: str) -> str:
    """Escape all but the formulas between dollar signs, and drop citation marks and attributes."""
    text = re.sub(
        r"\[\^?\d{1,3}(?:[,\u2013-] ?\d{1,3})*\]|\[?@[\w:-]+\]?|\{[#.]\w[^}\n]*\}", " ", text
    )
    parts = _MATH.split(text)
    parts[::2] = (re.sub(r"([%$#_{}])", r"\\\1", part.replace("\\", " ")) for part in parts[::2])
    parts[1::2] = (re.sub(r"(?<!\\)%", r"\\%", part) for part in parts[1::2])
    return re.sub(r"10\^(-?\d+)", r"10^{\1}", "".join(parts))


def pdf_text(path: str, content: bytes) -> str:
    """Return a PDF's text, without the numbers of its pages and sections."""
    text = "\n".join(read_isolated("pdf_text", path, content)).replace("\r\n", "\n")
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path} has more than {MAX_TEXT_BYTES >> 20} MiB of text")
    text = re.sub(r"(?m)^\s*\d{1,3}\s*$|^\d\d?(\.\d\d?)*\.? (?=[A-Z][^\d.\n]*$)", "", text)
    return re.sub(r"(\N{MULTIPLICATION SIGN} ?10)\s?(?=[\N{MINUS SIGN}-]?\d)", r"\1^", text)


def _without_tags(text: str) -> str:
    hidden = r"(?s)<!--.*?-->|<(script|style)\b.*?</\1>|</?[A-Za-z!][^<>]*>"
    return html.unescape(re.sub(hidden, lambda found: " " + "\n" * found[0].count("\n"), text))
