"""Makes a study write its results afresh.

A result counts only if it was absent when the run began, and is no copy of a file that was there.
The first try withholds the files that look like results. Each later try corrects that guess: it
withholds what the last one wrote over or copied from, and gives back what it could not do without.
"""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from reproof.researcher.study.contents.files import folder_of, suffix_of
from reproof.researcher.study.contents.shipped_results import PICTURES, is_comparable
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.records import CauseKind, StepRun, StudyCause
from reproof.researcher.study.runs.causes import NOT_FOUND, causes_of
from reproof.researcher.study.runs.copies import StoredFiles
from reproof.researcher.study.runs.execution import Execution, Study
from reproof.shared.jobs.context.task_context import RequestT
from reproof.shared.text import tail

MAX_TRIES = 5

_LISTS_FILES = re.compile(r"glob|listdir|iterdir|scandir|os\.walk|list\.files|dir_ls|\*\.\w")
_OUTSIDE_THE_CODE = (CauseKind.NETWORK, CauseKind.LICENSED_SOFTWARE, CauseKind.MISSING_DATA)


@dataclass(frozen=True)
class FreshRun:
    """One run, with the evidence on which of the shipped files it wrote afresh."""

    execution: Execution
    withheld: frozenset[str]
    unforced: bool
    fresh: frozenset[str]
    stale: Mapping[str, str]
    """For each other shipped file that it wrote, a sentence on why that does not count."""
    copied: frozenset[str]
    """The stored files that it copied results from."""
    causes: tuple[StudyCause, ...]


def run_afresh(study: Study[RequestT], phase: str) -> FreshRun:
    """Return the last of the tries that wrote the most results afresh."""
    shipped = study.shipped
    withheld = shipped.claims | shipped.possible | shipped.caches
    needed, suspected, unforced = set(shipped.inputs), set[str](), False
    tries: list[FreshRun] = []
    while len(tries) < MAX_TRIES and all(
        (t.withheld, t.unforced) != (withheld, unforced) for t in tries
    ):
        if tries:
            study.task.note(_why_again(tries[-1], withheld))
        run = run_once(study, withheld, unforced, f"{phase}-{len(tries) + 1}" if tries else phase)
        if unforced:  # stored intermediate files may have been used, so the cause still stands
            forced = next(earlier for earlier in reversed(tries) if not earlier.unforced)
            run = replace(run, causes=tuple(dict.fromkeys((*forced.causes, *run.causes))))
        tries.append(run)
        if any(cause.kind is CauseKind.LIMIT for cause in run.causes) and not run.stale:
            break
        missed, likely = _missed(study, run)
        # A file may be missed only because an earlier step failed, so it gets one more chance.
        needed |= missed & suspected
        rewritten = {*(path for path in run.stale if path in run.execution.written), *run.copied}
        suspected |= rewritten
        withheld = (withheld - missed - likely) | (rewritten - needed)
        if not missed and any(cause.kind in _OUTSIDE_THE_CODE for cause in run.causes):
            unforced = unforced or any(step.unforced for step, _ in run.execution.failures)
    return max(reversed(tries), key=lambda run: (len(run.fresh), -len(run.execution.failures)))


def run_once(
    study: Study[RequestT], withheld: frozenset[str], unforced: bool, phase: str
) -> FreshRun:
    with study.clean_copy(phase, withheld) as session:
        execution = study.run(session, unforced=unforced)
    files, absent = study.files, withheld | study.never_given
    written = [
        path
        for path in execution.written
        if path in files and is_comparable(path) and path not in study.shipped.inputs
    ]
    given = (p for p in files.paths if p not in absent and p not in execution.written)
    stored = StoredFiles(files, given if written else ())
    stale, copied = {}, set()
    for path in written:
        content = study.fresh_content(execution, path)
        if path not in absent:
            stale[path] = "The run writes it only when the shipped file is already there."
        elif content is None or (study.own_layout and path == study.rules.metrics_file):
            continue  # the runs on changed data find metrics that are copied
        elif sources := stored.holding(path, content):
            stale[path] = f"The run only copies it from {sources[0]}."
            copied.update(sources)
        elif execution.failures and _is_cut_short(content, files.read(path)):
            stale[path] = "The run failed before it had written all of it."
    causes = (
        cause
        for step, outcome in execution.failures
        for cause in causes_of(step, outcome, _lfs_pointers(study, step))
    )
    fresh = frozenset(written) - stale.keys()
    return FreshRun(execution, withheld, unforced, fresh, stale, frozenset(copied), tuple(causes))


def step_runs(run: FreshRun) -> tuple[StepRun, ...]:
    return tuple(
        StepRun(
            name=step.name,
            command=(run.unforced and step.unforced) or step.command,
            succeeded=outcome.succeeded,
            exit_code=outcome.exit_code,
            seconds=round(outcome.seconds, 3),
            output="" if outcome.succeeded else tail(outcome.text),
        )
        for step, outcome in run.execution.outcomes
    )


def possibly_read(study: Study[RequestT], run: FreshRun) -> frozenset[str]:
    """Return the withheld files that the run did not write, and that its code may look for.

    Code that gathers whatever files it finds gives other results without them, and no error.
    """
    scripts = study.code.reached_from("", (step.script for step in study.steps if step.script))
    listing = [script for script in scripts if _LISTS_FILES.search(script.text)]
    names = frozenset().union(*(script.names for script in listing))
    return frozenset(
        path
        for path in _unwritten(study, run) - study.shipped.caches
        if suffix_of(path) not in PICTURES and not names.isdisjoint(path.split("/")[:-1])
    )


def _lfs_pointers(study: Study[RequestT], step: StudyStep) -> list[str]:
    """Return the files that the step's code names, and whose content was left in Git LFS."""
    scripts = study.code.reached_from(step.command, [step.script] if step.script else ())
    names = frozenset().union(*(script.names - script.written for script in scripts))
    named = (path for path in study.files.paths if posixpath.basename(path) in names)
    return list(filter(study.files.is_lfs_pointer, named))


def _missed(study: Study[RequestT], run: FreshRun) -> tuple[set[str], set[str]]:
    """Return the withheld files that a failed step asked for, and those that it may need too."""
    unwritten = _unwritten(study, run)
    complaints, read = "", set[str]()
    for step, outcome in run.execution.failures:
        text = tail(outcome.text, 2000, 200_000)
        # Snakemake lists the files on the lines below its complaint.
        complaints += "\n".join(re.findall(rf"(?m)^.*(?:{NOT_FOUND}).*(?:\n {{8}}\S+$)*", text))
        for script in study.code.reached_from("", [step.script] if step.script else ()):
            read |= script.names - script.written if not step.unforced else set()
    words = set(re.findall(r"[^/\s'\"`\u2018\u2019:,]+", complaints))
    missed = {
        path
        for path in unwritten
        if (name := posixpath.basename(path)) in words or (" " in name and name in complaints)
    }
    alike = {(folder_of(path), suffix_of(path)) for path in missed}
    likely = {path for path in unwritten if (folder_of(path), suffix_of(path)) in alike}
    if any(cause.kind in (CauseKind.CODE_ERROR, CauseKind.MISSING_DATA) for cause in run.causes):
        likely |= possibly_read(study, run)
        likely |= {path for path in unwritten if missed and posixpath.basename(path) in read}
    is_offline = any(cause.kind is CauseKind.NETWORK for cause in run.causes)
    if is_offline and any(step.unforced for step, _ in run.execution.failures):
        likely |= unwritten & study.shipped.possible  # the pipeline would download it again
    return missed, likely


def _unwritten(study: Study[RequestT], run: FreshRun) -> frozenset[str]:
    in_place = run.execution.written.keys() - run.execution.moved.keys()
    unwritten = run.withheld - in_place - study.never_given
    return frozenset(path for path in unwritten if path not in study.code.scripts)


def _is_cut_short(content: bytes, shipped: bytes) -> bool:
    return len(content) < len(shipped) and shipped.startswith(content)


def _why_again(last: FreshRun, withheld: Collection[str]) -> str:
    if more := sorted(set(withheld) - last.withheld):
        return f"Running it again without {_some(more)}, so that the results are made afresh"
    if back := sorted(last.withheld - set(withheld)):
        return f"Running it again with the shipped {_some(back)}, which it reads"
    return "Running it again, and keeping the shipped files that it cannot make"


def _some(paths: list[str]) -> str:
    return paths[0] + (f" and {len(paths) - 1} more" if len(paths) > 1 else "")
