"""What a study's code says about itself: which files it names, runs and writes.

These are guesses from its text. They choose and order the steps, and never decide a verdict.
"""

import json
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from reproof.researcher.study.contents.files import (
    StudyFiles,
    folder_of,
    items_of,
    stem_of,
    suffix_of,
    table_of,
)

MAX_CODE_FILES = 2000
LICENSED = {".do": "Stata", ".m": "MATLAB", ".sas": "SAS", ".sps": "SPSS", ".nb": "Mathematica"}
LITERATE = (".ipynb", ".rmd", ".qmd")

_LANGUAGES = {".py": "python", ".r": "r", ".sh": "shell", ".bash": "shell", ".jl": "julia"}
_PIPELINES = re.compile(r"(gnu)?makefile|snakefile|dvc\.yaml|_quarto\.ya?ml|.*\.(mk|smk)", re.I)
_NOT_THE_STUDY = re.compile(
    r"(^|/)(\.(?!binder/)[^/]+|renv|packrat|node_modules|site-packages|_extensions|codecheck)/"
)
_CHUNK = re.compile(r"^[ \t]*```+ *\{(\w+)([^\n]*)\n(.*?)^[ \t]*```", re.M | re.S)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*$")
_STRING = re.compile(r"""(["'])([^"'\n]{1,300})\1""")
_FILE_NAME = re.compile(r"[\w+-][\w.+-]*")
_WRITE = re.compile(
    r"(?:savefig|\.to_(?:csv|excel|json|latex|parquet|pickle|markdown|html|feather|stata|hdf)"
    r"|\bsave(?:txt|z|z_compressed|RDS|_plot|_kable)?|\bwrite[._]?\w*|ggsave|fwrite|sink|dump"
    r"|\b(?:cairo_)?(?:pdf|png|jpeg|tiff|svg|postscript)|imwrite|imsave|gtsave|stargazer|cat"
    r"|dev\.(?:copy|copy2pdf|print))"
    r"\((?:[^()]|\([^()]{0,300}\)){0,400}"
    r"""|\bopen\([^\n]{1,200}["'][wa][bt+]?["']"""
    r"""|["'][^"'\n]{1,200}["']\)?\.write_(?:text|bytes)"""
)
_REDIRECT = re.compile(r"""(?:(?<![-=>])>>?|\s-o|--out[\w-]*)[ =]*["']?([\w./+-]+\.\w+)""")
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*([\w.]+) *(?:=|<-) *(.{1,300})$")
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from +([\w.]+) +import +\(?([\w, ]*)|import +([\w., ]+))|-m +([\w.]+)"
)


@dataclass(frozen=True)
class Script:
    """One file of code. A notebook's text is that of its code cells."""

    path: str
    languages: frozenset[str]
    text: str
    """Without the lines that are only a comment."""
    metadata: dict[str, Any]
    """A notebook's metadata."""
    has_outputs: bool = False

    @property
    def is_literate(self) -> bool:
        return suffix_of(self.path) in LITERATE

    @cached_property
    def strings(self) -> list[str]:
        return [found[2] for found in _STRING.finditer(self.text)]

    @cached_property
    def names(self) -> frozenset[str]:
        """Every word that could be a file's name."""
        quoted = map(posixpath.basename, self.strings)
        return frozenset((*_FILE_NAME.findall(self.text), *quoted))

    @cached_property
    def modules(self) -> frozenset[str]:
        """Every part of every Python name that it imports."""
        imports = _IMPORT.findall(self.text)
        return frozenset(re.findall(r"\w+", " ".join(" ".join(parts) for parts in imports)))

    @cached_property
    def written_paths(self) -> frozenset[str]:
        """The paths that it seems to write, given in a call or through a variable."""
        calls = " ".join(found[0] for found in _WRITE.finditer(self.text))
        variables = set(re.findall(r"[\w.]+", _STRING.sub("", calls)))
        variables |= set(re.findall(r"(\w+)\.write_(?:text|bytes)", self.text))
        assigned = (
            value
            for name, value in _ASSIGNMENT.findall(self.text)
            if name in variables and not re.search(r"read|load|open", value)
        )
        paths = [found[2] for found in _STRING.finditer("\n".join((calls, *assigned)))]
        paths += _REDIRECT.findall(self.text) if "shell" in self.languages else ()
        return frozenset(paths)

    @cached_property
    def written(self) -> frozenset[str]:
        """The names of those files."""
        return frozenset(map(posixpath.basename, self.written_paths))

    def uses(self, path: str) -> bool:
        """Whether it runs, sources or imports the other file of code."""
        if path == self.path:
            return False
        name, stem = posixpath.basename(path), stem_of(path)
        if stem == "__init__":
            return posixpath.basename(folder_of(path)) in self.modules
        if name.lower() == "makefile":
            return folder_of(path) != "." and posixpath.basename(folder_of(path)) in self.names
        return name in self.names or (name.endswith(".py") and stem in self.modules)


class StudyCode:
    """All the code of a study, by path."""

    def __init__(self, files: StudyFiles) -> None:
        self.files = files
        paths = sorted((p for p in files.paths if is_authors(p)), key=lambda p: p.count("/"))
        found = [path for path in paths if self._is_code(path)][:MAX_CODE_FILES]
        self.scripts = {path: self._read(path) for path in found}

    @cached_property
    def r_package(self) -> str | None:
        """The name of the R package that the study itself is."""
        found = re.search(r"(?m)^Package: *(\S+)", self.files.text("DESCRIPTION"))
        return found[1] if found else None

    def reached_from(self, text: str, paths: Iterable[str]) -> list[Script]:
        """Return these scripts, those that the commands in `text` name, and all that they use."""
        pending = [Script("", frozenset({"shell"}), text, {})]
        pending += [self.scripts[path] for path in paths if path in self.scripts]
        reached = {script.path: script for script in pending}
        while pending:
            user = pending.pop()
            for path, script in self.scripts.items():
                if path not in reached and user.uses(path):
                    reached[path] = script
                    pending.append(script)
        return list(reached.values())

    def _is_code(self, path: str) -> bool:
        name, suffix = posixpath.basename(path), suffix_of(path)
        if suffix in (*_LANGUAGES, *LITERATE, *LICENSED) or _PIPELINES.fullmatch(name):
            return True
        if suffix or name.startswith("."):
            return False
        with self.files.open(path) as file:
            return name == "run" or file.read(2) == b"#!"

    def _read(self, path: str) -> Script:
        text, suffix = self.files.text(path), suffix_of(path)
        if suffix == ".ipynb":
            return _notebook(path, text)
        languages = {LICENSED.get(suffix) or _LANGUAGES.get(suffix, "shell")}
        if suffix in LITERATE:
            chunks = [c for c in _CHUNK.findall(text) if not re.search(r"eval *= *F", c[1])]
            languages = {chunk[0].lower() for chunk in chunks} | (
                {"r"} if suffix == ".rmd" else set()
            )
            text = "\n".join(chunk[2] for chunk in chunks)
        elif suffix == ".smk" or stem_of(path).lower() == "snakefile":
            languages.add("python")
        elif suffix in LICENSED:
            text = re.sub(r"(?m)^[ \t]*(\*|//|%).*$", "", text)
        elif not suffix and (named := re.match(r"#!.*\b(python|Rscript)", text)):
            languages = {"python" if named[1] == "python" else "r"}
        return Script(path, frozenset(languages), _COMMENT.sub("", text), {})


def is_authors(path: str) -> bool:
    """Whether the file is the author's work, and not a tool's, a library's or a reviewer's."""
    return not _NOT_THE_STUDY.search(path)


def notebook_cells(notebook: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the code cells, which format 3 keeps in worksheets."""
    sheets = [notebook, *map(table_of, items_of(notebook.get("worksheets")))]
    cells = (table_of(cell) for sheet in sheets for cell in items_of(sheet.get("cells")))
    return [cell for cell in cells if cell.get("cell_type") == "code"]


def parse_notebook(text: str) -> dict[str, Any]:
    """A damaged notebook counts as empty here. Running it gives the error."""
    try:
        return table_of(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def _notebook(path: str, text: str) -> Script:
    notebook = parse_notebook(text)
    cells, metadata = notebook_cells(notebook), table_of(notebook.get("metadata"))
    sources = (cell.get("source", cell.get("input", "")) for cell in cells)
    code = "\n".join("".join(map(str, s)) if isinstance(s, list) else str(s) for s in sources)
    language = table_of(metadata.get("kernelspec")).get("language")
    language = language or table_of(metadata.get("language_info")).get("name") or "python"
    has_outputs = not notebook or any(cell.get("outputs") for cell in cells)
    languages = frozenset({re.sub(r"\d", "", str(language).lower())})
    return Script(path, languages, _COMMENT.sub("", code), metadata, has_outputs)
