"""Reads from a failed run what its author's machine had, and the sandbox lacked."""

import copy
import re
from datetime import timedelta
from typing import Any

from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import stem_of, suffix_of
from reproof.researcher.study.environment.imports import package_for
from reproof.researcher.study.environment.needs import Needs, PathLink
from reproof.researcher.study.records import CauseKind
from reproof.researcher.study.runs.causes import MISSING_MODULE, MISSING_R_PACKAGE
from reproof.researcher.study.runs.clean_copy import RUN_FOLDER
from reproof.researcher.study.runs.execution import Study
from reproof.researcher.study.runs.freshness import FreshRun
from reproof.researcher.study.runs.path_links import find_links
from reproof.shared.text import tail

_ABOUT_A_PATH = (CauseKind.ABSOLUTE_PATH, CauseKind.MISSING_DATA)
_UNDEFINED_IN_R = re.compile(r"object \S+ not found|could not find function")
_REMOVED = re.compile(
    r"was removed|(?<!'NoneType' object )has no attribute|cannot import name|unexpected keyword"
    r"|not a valid package style|defunct|not an exported object"
)
_MAX_NOTED_LINKS = 10


def with_what_was_missing(study: Study[Any], run: FreshRun) -> Needs:
    """Return the study's needs with each addition, and a note on it for the report."""
    needs = copy.deepcopy(study.needs)
    for cause in run.causes:
        if cause.kind is CauseKind.MISSING_PACKAGE:
            _add_packages(study.code, cause.detail, needs)
    if study.own_layout:
        return needs
    if not needs.links:
        needs.links = _links(study, run)
        needs.notes += (
            f"The code names {link.spelled}, which was taken to mean {_in_words(link.target)}."
            for link in needs.links[:_MAX_NOTED_LINKS]
        )
    if "REPROOF_R_SESSION" not in needs.variables and _lacks_earlier_r_objects(run):
        needs.variables["REPROOF_R_SESSION"] = f"{RUN_FOLDER}/session.rds"
        needs.notes.append("Each R script began with the objects and packages of the one before.")
    return needs


def with_older_packages(study: Study[Any], run: FreshRun, years: int) -> Needs | None:
    """Return the needs at an earlier date, if the code uses something that a library removed.

    Authors seldom have the newest packages on the day of their last commit.
    """
    errors = (cause.detail for cause in run.causes if cause.kind is CauseKind.CODE_ERROR)
    if not study.needs.date or study.needs.is_empty or not any(map(_REMOVED.search, errors)):
        return None
    needs = copy.deepcopy(study.needs)
    needs.date = study.needs.date - timedelta(days=365 * years)
    failing = f"The code fails with the packages of {study.needs.date}"
    needs.notes.append(f"{failing}, so those of {needs.date} were used.")
    return needs


def _add_packages(code: StudyCode, complaint: str, needs: Needs) -> None:
    local = {part for path in code.scripts for part in (stem_of(path), *path.split("/"))}
    before = {*needs.modules, *needs.conda}
    for module in map("".join, re.findall(MISSING_MODULE, complaint)):
        if module == "google" and any("colab" in s.modules for s in code.scripts.values()):
            needs.variables["PYTHONPATH"] = f"{RUN_FOLDER}/colab"
            needs.notes.append("The code's calls to Google Colab did nothing.")
        elif module not in local and module.isidentifier():
            needs.modules.setdefault(module, package_for(module))
    for name in map("".join, re.findall(MISSING_R_PACKAGE, complaint)):
        if name != code.r_package:
            needs.add_r(name)
    added = sorted({*needs.modules, *needs.conda} - before)
    needs.notes += [f"{name} was added, because the run needed it." for name in added]


def _links(study: Study[Any], run: FreshRun) -> tuple[PathLink, ...]:
    """Return the links for the failed steps, if the failures show that one would help."""
    if not (causes := [cause for cause in run.causes if cause.kind in _ABOUT_A_PATH]):
        return ()
    links = find_links(study.code, (step for step, _ in run.execution.failures))
    complaints = " ".join(cause.detail for cause in causes).replace("\\\\", "\\")
    is_foreign = any(cause.kind is CauseKind.ABSOLUTE_PATH for cause in causes)
    return links if is_foreign or any(link.spelled in complaints for link in links) else ()


def _lacks_earlier_r_objects(run: FreshRun) -> bool:
    steps = run.execution.outcomes
    in_r = [outcome for step, outcome in steps if suffix_of(step.script or "") in (".r", ".rmd")]
    return any(not o.succeeded and _UNDEFINED_IN_R.search(tail(o.text, 20)) for o in in_r[1:])


def _in_words(path: str) -> str:
    return "the study's top folder" if path == "." else path
