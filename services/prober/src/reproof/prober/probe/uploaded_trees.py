"""Makes a change out of two uploaded folders, and refuses a pair on which nothing could run."""

import filecmp
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reproof.prober.languages.registry import LANGUAGES, language_names, language_of
from reproof.prober.probe.request import MAX_OMITTED, MAX_PROBE_BYTES, Revision
from reproof.shared.archives import File, store_archive, walk
from reproof.shared.blobs import Uploader
from reproof.shared.errors import InputError
from reproof.shared.privacy.screening import Screen
from reproof.shared.text import printable
from reproof.shared.unpacking import is_project

_SKIPPED = (".git",)


@dataclass(frozen=True)
class UploadedTree:
    folder: Path
    unwrapped: str | None
    """The name of the archive's only folder, if `folder` is that one."""


def upload_trees(
    base: UploadedTree, head: UploadedTree, tests: Sequence[Path], uploader: Uploader
) -> dict[str, Any]:
    """Store the two sides, and return the request's fields."""
    roots = _root(base, head, tests), _root(head, base, tests)
    base_files, head_files = map(_files, roots)
    _require_something_to_run(base_files | head_files, tests)
    _require_a_change(base_files, head_files, has_tests=bool(tests))
    screen = Screen()
    revisions = [
        Revision(
            tree=store_archive(screen.walk(root, skipped=_SKIPPED), uploader),
            name=printable(side.folder.name),
        )
        for side, root in zip((base, head), roots, strict=True)
    ]
    return {
        "title": head.folder.name,
        "base": revisions[0],
        "head": revisions[1],
        "omitted": [*map(printable, screen.left_out)][:MAX_OMITTED],
        "untracked_files": screen.summary(),
    }


def _root(side: UploadedTree, other: UploadedTree, tests: Sequence[Path]) -> Path:
    """Keep an archive's only folder if the other side has it too, or if code imports from it."""
    folder, name = side.folder, side.unwrapped
    if name is None or is_project(folder) or any(e.stem == name for e in folder.iterdir()):
        return folder
    if (other.folder / name).is_dir():
        return folder.parent
    code = [*tests, *_code(_files(folder)), *_code(_files(other.folder))]
    return folder.parent if _is_imported(name, code) else folder


def _is_imported(name: str, files: Iterable[Path]) -> bool:
    word = re.escape(name)
    mention = re.compile(rf"""^\s*(from|import) {word}[.\s]|["'](\.\.?/)+{word}["'/]""", re.M)
    small = (path for path in files if path.stat().st_size <= MAX_PROBE_BYTES)
    return any(mention.search(path.read_text("utf-8", "replace")) for path in small)


def _require_something_to_run(files: dict[str, Path], tests: Sequence[Path]) -> None:
    """A given test may also try a project that has only other text files, such as shell scripts."""
    used = [each for each in LANGUAGES if any(language_of(name) is each for name in files)]
    if not used and not (tests and any(map(_is_text, files.values()))):
        problem = f"it holds no {language_names(LANGUAGES)} code, so nothing could be run"
        raise InputError(problem, field="head")
    for test in tests:
        if used and language_of(test.name) not in used:
            problem = f"{test.name} is not in the project's language, {language_names(used)}"
            raise InputError(problem, field="tests")


def _is_text(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" not in file.read(8192)


def _require_a_change(base: dict[str, Path], head: dict[str, Path], *, has_tests: bool) -> None:
    if not base.keys() & head.keys():
        raise InputError(
            "it has no file in common with the base; pack both from the project's top folder",
            field="head",
        )
    is_same = base.keys() == head.keys() and all(
        filecmp.cmp(base[name], head[name], shallow=False) for name in base
    )
    if is_same and not has_tests:
        raise InputError("it has the same files as the base, so nothing changes", field="head")


def _files(folder: Path) -> dict[str, Path]:
    members = walk(folder, skipped=_SKIPPED)
    return {each.name: folder / each.name for each in members if isinstance(each, File)}


def _code(files: dict[str, Path]) -> list[Path]:
    return [path for name, path in files.items() if language_of(name)]
