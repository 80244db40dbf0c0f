"""Which of the files that a study ships are results, judging by their paths and by its code.

A run has the last word: any shipped file that it writes is a result, whatever is guessed here.
"""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePosixPath

from reproof.researcher.manuscript.documents import is_document, is_named_a_paper
from reproof.researcher.study.contents.code import StudyCode, is_authors
from reproof.researcher.study.contents.files import fits_pattern, folder_of, stem_of, suffix_of

PICTURES = (".pdf", ".png", ".jpg", ".jpeg", ".pgf", ".svg", ".eps", ".gif", ".tif", ".tiff")
TABLES = (".csv", ".tsv", ".json", ".txt", ".tex")
SAVED_OBJECTS = (".pkl", ".pickle", ".joblib", ".rds", ".rda", ".rdata", ".h5", ".hdf", ".hdf5")
RENDERINGS = (".html", ".md", ".pdf", ".docx", ".tex")

_FOLDER = re.compile(r"(.*[_ -])?(results?|tables?|outputs?)([\d_ -].*)?|out", re.I)
_FIGURE_FOLDER = re.compile(r"(.*[_ -])?(fig(ure)?s?|plots?|graphs)([\d_ -].*)?", re.I)
_NAME = re.compile(r"(.*[_-])?(results?|tables?|summary|output|metrics|scores)([\d_-].*)?", re.I)
_FIGURE_NAME = re.compile(r"fig(ure)?[\d_ .-].*|.*(plot|histogram)s?([\d_ .-].*)?", re.I)
_DATA_FOLDER = re.compile(r"(.*[_ -])?(data(sets?)?|raw|inputs?|external|config)([_ -].*)?", re.I)
_CACHE = re.compile(
    r"(^|[/_.-])(cached?|precomputed|memo(ized)?)([/_-]|\.\w+$)|(^|/)(_freeze|_targets)/", re.I
)
_DERIVED = re.compile(r"processed|derived|interim|intermediate|generated|final|clean", re.I)
_NOT_A_RESULT = re.compile(
    r"(?!readme\.(md|ipynb)$|.*\.(csv|tsv|xlsx|parquet|np[yz]|png|jpe?g|svg)$)"
    r"(readme|licen[cs]e|requirements|session[_-]?info|environment\.).*|\..*|.*~|thumbs\.db"
    r"|.*\.(log|aux|pyc|rout|rproj|bib|bbl|blg|fls|fdb_latexmk|toc|cls|sty|bst|csl|css|js|lock|dvc)"
    r"|.*\.(py|r|sh|jl|do|m|rmd|qmd|smk|lyx|c|cpp|h|f90|so|o)"
    r"|makefile|snakefile|scons(cript|truct)|rplots\.pdf|run",
    re.I,
)


@dataclass(frozen=True)
class ShippedResults:
    """What is kept from a run, so that it has to write it afresh."""

    claims: frozenset[str]
    """The run should write these. Each has a row, whether it does or not."""
    possible: frozenset[str]
    """The run may write these. Each has a row only if it does."""
    caches: frozenset[str]
    """Stored intermediate results. Each has a row only if the run cannot do without it."""
    inputs: frozenset[str]
    """The files that the user calls inputs. They are never kept from a run."""
    guessed: frozenset[str] = frozenset()
    """The claims that only the code's text suggests. One that the run needs is an input."""
    declared_by_author: frozenset[str] = frozenset()
    """The inputs that only `reproof.toml` names. One that is a result still has a row."""


def find_results(
    code: StudyCode, declared: Collection[str], inputs: Collection[str]
) -> ShippedResults:
    """`declared` and `inputs` are patterns, from the study's workflow and from the user."""
    files = code.files
    given = {path for path in files.paths if any(fits_pattern(path, p) for p in inputs)}
    written = {name for script in code.scripts.values() for name in script.written}
    sources = {
        _without_suffix(path): suffix_of(path)
        for path, script in code.scripts.items()
        if script.text
    }
    papers = {_without_suffix(path) for path in files.paths if suffix_of(path) == ".tex"}
    claims, possible, caches, guessed = set(), set(), set(), set()
    for path in (path for path in files.paths if path not in given):
        stem, suffix = _without_suffix(path), suffix_of(path)
        is_declared = any(fits_pattern(path, pattern) for pattern in declared)
        if suffix == ".ipynb":
            if path in code.scripts and code.scripts[path].has_outputs:
                claims.add(path)
        elif _is_cache(path) and not is_declared and path not in code.scripts:
            caches.add(path)
        elif not is_comparable(path) or (suffix == ".pdf" and stem in papers):
            continue
        elif is_declared:
            claims.add(path)
        elif not is_authors(path):
            continue
        elif _is_readme(path):
            if stem in sources:
                possible.add(path)
        elif _is_among_data(path):
            if posixpath.basename(path) in written:
                possible.add(path)
        elif (
            (suffix in RENDERINGS and sources.get(stem) in (".rmd", ".qmd"))
            or is_result(path)
            or _is_figure(path)
        ):
            claims.add(path)
        elif posixpath.basename(path) in written:
            guessed.add(path)
    return ShippedResults(*map(frozenset, (claims | guessed, possible, caches, given, guessed)))


def own_layout_results(
    code: StudyCode, declared: Collection[str], inputs: Collection[str]
) -> ShippedResults:
    """In Reproof's own layout, a file in `code/` or `data/` is a result only if it is written."""
    found = find_results(code, declared, inputs)
    claims = {
        path
        for path in set(code.files.paths) - found.inputs
        if any(fits_pattern(path, pattern) for pattern in declared)
        or (is_result(path) and not is_run_in_own_layout(path))
    }
    possible = frozenset(filter(is_run_in_own_layout, found.claims | found.possible))
    return ShippedResults(
        frozenset(claims), possible - code.scripts.keys(), frozenset(), found.inputs
    )


def is_run_in_own_layout(path: str) -> bool:
    return path.startswith(("code/", "data/"))


def is_comparable(path: str) -> bool:
    """Whether the file is compared if the run writes it. Logs, code and hidden files are not."""
    is_set_aside = re.search(r"(^|/)(\.|logs?/)", path)
    return not (is_set_aside or _NOT_A_RESULT.fullmatch(posixpath.basename(path)))


def is_table(path: str) -> bool:
    return is_comparable(path) and path.lower().endswith(TABLES)


def is_result(path: str) -> bool:
    """Whether the file's place or name says that the run should write it."""
    file = PurePosixPath(path)
    is_text = is_document(path) and file.suffix.lower() not in (".tex", ".pdf")
    in_folder = any(map(_FOLDER.fullmatch, file.parts[:-1]))
    if (
        _is_readme(path)
        or not is_comparable(path)
        or (is_text and (is_named_a_paper(path) or not in_folder))
    ):
        return False
    # Beside a paper, `results.tex` is a section and `metrics.tex` is generated.
    is_prose = file.suffix.lower() == ".tex" and (is_named_a_paper(path) or file.stem == "metrics")
    return in_folder or bool(is_table(path) and not is_prose and _NAME.fullmatch(file.stem))


def may_be_claim(path: str) -> bool:
    """Whether a file whose content is unknown is a result, a figure or a notebook by its path."""
    is_shown = is_comparable(path) and (_is_figure(path) or suffix_of(path) == ".ipynb")
    return is_result(path) or (is_shown and is_authors(path))


def looks_derived(path: str) -> bool:
    """Whether the file's name or folder says that it was computed from other data."""
    return bool(_DERIVED.search(path))


def is_in_data_folder(path: str) -> bool:
    return any(map(_DATA_FOLDER.fullmatch, path.split("/")[:-1]))


def _is_readme(path: str) -> bool:
    return posixpath.basename(path).lower() == "readme.md"


def _is_cache(path: str) -> bool:
    """A table or a figure such as `results/cache_hits.csv` is a result, whatever it is about."""
    is_shown = _is_figure(path) or (is_result(path) and suffix_of(path) in (*TABLES, *PICTURES))
    return bool(_CACHE.search(f"{folder_of(path)}/" if is_shown else path))


def _is_among_data(path: str) -> bool:
    """In `data/results/`, the inner folder decides, and so it does in `results/raw/`."""
    for folder in reversed(path.split("/")[:-1]):
        if _FOLDER.fullmatch(folder) or _FIGURE_FOLDER.fullmatch(folder):
            return False
        if _DATA_FOLDER.fullmatch(folder):
            return not any(map(_FOLDER.fullmatch, path.split("/")[:-1]))
    return False


def _is_figure(path: str) -> bool:
    in_folder = any(map(_FIGURE_FOLDER.fullmatch, path.split("/")[:-1]))
    return suffix_of(path) in PICTURES and bool(in_folder or _FIGURE_NAME.fullmatch(stem_of(path)))


def _without_suffix(path: str) -> str:
    return f"{folder_of(path)}/{stem_of(path)}"
