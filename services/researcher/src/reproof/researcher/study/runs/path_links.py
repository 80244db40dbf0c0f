"""Finds the files that a study has, but that its code names by a path from its author's machine.

`C:/Users/me/study/data.csv`, `Data\\X.CSV` and a bare `x.csv` can all mean `data/x.csv`. A link at
each such path lets the code run as it is.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reproof.researcher.study.contents.code import Script, StudyCode
from reproof.researcher.study.contents.files import folder_of, joined, suffix_of
from reproof.researcher.study.environment.needs import PathLink
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.runs.causes import FOREIGN_FOLDER

MAX_LINKS = 200

_CHANGE_FOLDER = re.compile(r"""(?:setwd|chdir)\(\s*(?:dir *= *)?r?["']([^"'\n]+)["']""")


def find_links(code: StudyCode, steps: Iterable[StudyStep]) -> tuple[PathLink, ...]:
    """Return the links for these steps, with each folder before what lies in it."""
    by_name = defaultdict(list)
    for path in (*code.files.paths, *sorted(code.files.folders - {"."})):
        by_name[posixpath.basename(path).casefold()].append(path)
    found: list[PathLink] = []
    for step in steps:
        for script in code.reached_from(step.command, [step.script] if step.script else ()):
            folder = folder_of(script.path) if script.is_literate else step.folder
            found += _links_of(code, script, folder, by_name)
    links: list[PathLink] = []
    for link in sorted(dict.fromkeys(found), key=lambda link: len(link.spelled)):
        if not any(_leads_to(outer, link) for outer in links):
            links.append(link)
    return tuple(links[:MAX_LINKS])


def _leads_to(outer: PathLink, inner: PathLink) -> bool:
    rest = inner.spelled.removeprefix(f"{outer.spelled}/")
    return rest != inner.spelled and joined(outer.target, rest) == inner.target


def _links_of(
    code: StudyCode, script: Script, folder: str, by_name: dict[str, list[str]]
) -> Iterator[PathLink]:
    written = {name.casefold() for each in code.scripts.values() for name in each.written}
    entered = _CHANGE_FOLDER.findall(script.text)
    for text in script.strings:
        spelled = text.replace("\\\\", "\\").rstrip("/")
        parts = [part for part in re.split(r"[\\/]", spelled.casefold()) if part.strip(".")]
        is_foreign = bool(re.match(FOREIGN_FOLDER, spelled))
        if not parts or "://" in spelled or (spelled[0] == "/" and not is_foreign):
            continue
        plain = joined(folder, spelled)
        if not is_foreign and (plain in code.files or plain in code.files.folders):
            continue
        target = _meant(parts, by_name.get(parts[-1], []), is_foreign=is_foreign)
        if is_foreign and not target and (text in entered or not suffix_of(parts[-1])):
            target = _folder_of_its_files(code, script, folder)
        # A missing raw file must not be taken for the cleaned one of the same name.
        is_output = parts[-1] in written and not is_foreign and target != plain.replace("\\", "/")
        if target and not is_output and (is_foreign or _is_a_path(code, spelled, target)):
            yield PathLink(spelled, target, folder)


def _meant(parts: list[str], namesakes: list[str], *, is_foreign: bool) -> str | None:
    """Return the one namesake whose folders agree best. A relative path must not contradict it."""
    agreeing = defaultdict(list)
    for path in namesakes:
        pairs = list(zip(reversed(parts), reversed(path.casefold().split("/")), strict=False))
        shared = next((n for n, (one, other) in enumerate(pairs) if one != other), len(pairs))
        if is_foreign or shared == len(pairs):
            agreeing[shared].append(path)
    best = agreeing[max(agreeing)] if agreeing else []
    return best[0] if len(best) == 1 else None


def _folder_of_its_files(code: StudyCode, script: Script, folder: str) -> str:
    """Return the folder from which most of the script's paths exist, with `folder` for a tie."""
    paths = {text.lstrip("/") for text in script.strings}
    folders = (folder, *sorted(code.files.folders))
    return max(folders, key=lambda start: sum(joined(start, p) in code.files for p in paths))


def _is_a_path(code: StudyCode, spelled: str, target: str) -> bool:
    """A bare word such as "results" or "LICENSE" is more often a label than a path."""
    if target in code.files:
        return bool(suffix_of(target))
    return bool(re.search(r"[\\/]", spelled)) or spelled != posixpath.basename(target)
