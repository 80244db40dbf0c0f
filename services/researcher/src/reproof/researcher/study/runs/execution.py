"""One run of a study's steps in a clean sandbox, and what it wrote."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Generic

from reproof.researcher.results.comparison import Tolerance
from reproof.researcher.results.result_files import MAX_RESULT_BYTES
from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import StudyFiles, joined, suffix_of
from reproof.researcher.study.contents.shipped_results import (
    PICTURES,
    TABLES,
    ShippedResults,
    is_comparable,
    is_run_in_own_layout,
)
from reproof.researcher.study.environment.building import STUDY
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.options import RunOptions, StudySettings
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.runs.clean_copy import (
    RUN_FOLDER,
    STARTED,
    prepare_copy,
    step_variables,
)
from reproof.researcher.study.runs.tolerances import tolerance_for
from reproof.shared.archives import File, Folder, Member, store_archive
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.context.sandboxes import Environment, RecordedSandbox
from reproof.shared.jobs.context.task_context import RequestT, TaskContext
from reproof.shared.sandbox.interface import Command, Limit, Outcome, OversizeError
from reproof.shared.text import tail

_MAX_HELD_BYTES = 512 << 20
_MAX_NEW_FILES = 500
_MAX_LISTING_BYTES = 64 << 20
_LIST_WRITTEN = (
    f"find . \\( -name .git -o -name __pycache__ -o -name site-packages \\) -prune -o -type f"
    f" -cnewer {STARTED} -print0 | xargs -0r sha256sum -z > {RUN_FOLDER}/written"
)
_OUT_OF_TIME = Outcome(None, b"No time was left for this step.", 0, Limit.TIME, 0)


@dataclass(frozen=True)
class Execution:
    """The outcome of one run."""

    outcomes: Sequence[tuple[StudyStep, Outcome]]
    written: Mapping[str, str]
    """The SHA-256 of each file that the run made or changed."""
    contents: Mapping[str, bytes]
    """Those of them that differ from the shipped file, and new tables and figures, if they fit."""
    moved: Mapping[str, str]
    """Where it wrote each result that is shipped in another folder. The shipped path stands for
    it everywhere else."""

    @property
    def failures(self) -> list[tuple[StudyStep, Outcome]]:
        return [(step, outcome) for step, outcome in self.outcomes if not outcome.succeeded]

    @property
    def decisive(self) -> Outcome:
        """The first step that failed, or else the last one."""
        return (self.failures[:1] or self.outcomes)[-1][1]

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for _, outcome in self.outcomes)


@dataclass(frozen=True)
class Study(Generic[RequestT]):
    """A study's files, and all that is needed to run its code."""

    task: TaskContext[RequestT]
    environment: Environment
    """It holds the packages and the study's archive, if there is one."""
    code: StudyCode
    steps: Sequence[StudyStep]
    shipped: ShippedResults
    rules: RunOptions
    own_layout: bool
    settings: StudySettings = field(default_factory=StudySettings)
    """The study's `reproof.toml`."""
    needs: Needs = field(default_factory=Needs)

    @property
    def files(self) -> StudyFiles:
        return self.code.files

    @property
    def tolerance(self) -> Tolerance:
        return self.tolerance_of(self.rules.metrics_file)

    def tolerance_of(self, path: str, *, is_capped: bool = True) -> Tolerance:
        return tolerance_for(path, self.rules, self.settings, is_capped=is_capped)

    def is_widened(self, path: str) -> bool:
        """Whether the study's own settings give this result more room than the flags do."""
        used, asked = self.tolerance_of(path), tolerance_for(path, self.rules, StudySettings())
        return used.relative > asked.relative or used.absolute > asked.absolute

    @property
    def never_given(self) -> frozenset[str]:
        """The files that no run gets. In Reproof's own layout, a run has only its code and data."""
        if not self.own_layout:
            return frozenset()
        outside = (path for path in self.files.paths if not is_run_in_own_layout(path))
        return frozenset((*outside, self.rules.metrics_file))

    @contextmanager
    def clean_copy(self, phase: str, withheld: Collection[str] = ()) -> Iterator[RecordedSandbox]:
        with self.task.sandboxes.open(self.environment, phase) as session:
            if self.own_layout:
                session.unpack(store_archive(self._loose_inputs(), self.task.blobs), STUDY)
            gone = self.never_given.union(withheld)
            prepare_copy(session, self.code, gone, self.needs.links, own_layout=self.own_layout)
            yield session

    def run(self, session: RecordedSandbox, *, unforced: bool = False) -> Execution:
        """Run every step, also after one has failed. They share the time limit."""
        outcomes: list[tuple[StudyStep, Outcome]] = []
        left, variables = self.rules.timeout, self.needs.variables | step_variables(self.code)
        for step in self.steps:
            if step.unless_written and step.unless_written in _written(session):
                continue
            if len(self.steps) > 1:
                self.task.note(f"Step {len(outcomes) + 1} of {len(self.steps)}: {step.name}")
            script = (unforced and step.unforced) or step.command
            own = {"REPROOF_SCRIPT": joined(STUDY, step.script or "")}
            command = Command(script, left, joined(STUDY, step.folder), variables | own)
            outcomes.append((step, session.run(command) if left > 0 else _OUT_OF_TIME))
            left -= outcomes[-1][1].seconds
        written = _written(session)
        moved = {} if self.own_layout else self._moved(written)
        written |= {path: written.pop(new) for path, new in moved.items()}
        return Execution(outcomes, written, dict(self._contents(session, written, moved)), moved)

    def fresh_content(self, run: Execution, path: str) -> bytes | None:
        """Return what the run wrote to a file, or None if it did not or the file is too large."""
        if path in run.contents or path not in run.written or path not in self.files:
            return run.contents.get(path)
        is_same = run.written[path] == self.files.digest(path)
        return (
            self.files.read(path) if is_same and self.files.size(path) <= MAX_RESULT_BYTES else None
        )

    def _moved(self, written: Collection[str]) -> dict[str, str]:
        """Authors often tidy what the code wrote into another folder. Its name must be unique."""
        shipped, made = (
            Counter(map(posixpath.basename, paths)) for paths in (self.files.paths, written)
        )
        new = {posixpath.basename(path): path for path in written if path not in self.files}
        return {
            path: new[name]
            for path in self.shipped.claims - self.code.scripts.keys()
            if (name := posixpath.basename(path)) in new and shipped[name] == made[name] == 1
        }

    def _contents(
        self, session: RecordedSandbox, written: Mapping[str, str], moved: Mapping[str, str]
    ) -> Iterator[tuple[str, bytes]]:
        files, room = self.files, _MAX_HELD_BYTES
        comparable = [path for path in written if is_comparable(path)]
        changed = [p for p in comparable if p in files and written[p] != files.digest(p)]
        new = [p for p in comparable if p not in files and suffix_of(p) in (*TABLES, *PICTURES)]
        for path in (*changed, *new[:_MAX_NEW_FILES]):
            with suppress(OversizeError):
                place = f"{STUDY}/{moved.get(path, path)}"
                content = session.read(place, min(room, MAX_RESULT_BYTES))
                if content is not None:
                    room -= len(content)
                    yield path, content

    def _loose_inputs(self) -> Iterator[Member]:
        yield Folder("code")
        for path in sorted(self.files.loose):
            if is_run_in_own_layout(path) and "__pycache__" not in path.split("/"):
                with self.files.open(path) as content:
                    executable = content.read(4).startswith((b"#!", b"\x7fELF"))
                    yield File(path, content, executable)


def _written(session: RecordedSandbox) -> dict[str, str]:
    """List the files by the time of their last change, which no program can set back."""
    listed = session.run(Command(_LIST_WRITTEN, 900, STUDY))
    listing = session.read(f"{RUN_FOLDER}/written", _MAX_LISTING_BYTES)
    if listing is None:
        raise ReproofError(f"cannot list the files that the run wrote: {tail(listed.text, 3)}")
    entries = (os.fsdecode(entry).partition("  ./") for entry in listing.split(b"\0"))
    return {
        path: digest
        for digest, _, path in sorted(entries, key=lambda e: e[2])
        if path and path.isprintable()
    }
