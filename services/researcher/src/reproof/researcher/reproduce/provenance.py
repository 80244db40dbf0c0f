"""What a study's code suggests about where each result comes from. It runs nothing.

These guesses say which files the control changes, and which results it must see respond.
"""

import posixpath
import re
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from reproof.researcher.reproduce.hard_coded import TypedNumbers, names_a_statistic
from reproof.researcher.reproduce.regeneration import Regeneration
from reproof.researcher.results.comparators.protocol import A_FIGURE
from reproof.researcher.results.comparators.registry import comparator_for
from reproof.researcher.results.metrics import Metrics, values
from reproof.researcher.results.result_files import MAX_RESULT_BYTES, quotable_values
from reproof.researcher.study.change_data import TABLE_SUFFIXES
from reproof.researcher.study.contents.code import Script, is_authors
from reproof.researcher.study.contents.files import stem_of, suffix_of
from reproof.researcher.study.contents.shipped_results import (
    PICTURES,
    SAVED_OBJECTS,
    is_comparable,
    is_in_data_folder,
    looks_derived,
)
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.runs.execution import Study

_STORED = (*SAVED_OBJECTS, ".npy", ".npz", ".mat", ".pt", ".pth")
_TEXTS = (".json", ".jsonl", ".txt", ".xml")
_OTHER_DATA = (*_STORED, *_TEXTS, ".xls", ".nc", ".db", ".sqlite", ".gz", ".zip", ".data", ".bin")
_SETTINGS = (".yml", ".yaml", ".toml")
_MAX_DATA_FILES = 2000
_MAX_TYPED_BYTES = 64 << 10


class Provenance:
    """The results that came back the same, the code that seems to write each, and the data."""

    def __init__(self, study: Study[Any], compared: Regeneration) -> None:
        self._study, self._files = study, study.files
        first = compared.first
        fresh = first.fresh - {study.rules.metrics_file} if study.own_layout else first.fresh
        self.results = [path for path in compared.confirmed if path in fresh]
        self._scripts = self._reached_by(study.steps)
        absent = first.withheld | study.never_given | compared.rows.keys()
        self._given = [
            path
            for path in self._files.paths
            if path not in absent and path not in study.code.scripts
            if is_comparable(path) and is_authors(path)
        ]
        self._writers: dict[str, Sequence[Script]] = {}
        self._values: dict[str, Metrics] = {}

    @cached_property
    def data(self) -> list[str]:
        """The files that the control changes."""
        data = (self._main_data or self._other_files)[:_MAX_DATA_FILES]
        # Code that looks whether a file exists may skip the step from the raw data to a stored one.
        raw = [path for path in data if not looks_derived(path) and suffix_of(path) not in _STORED]
        may_skip = any(re.search(r"exists|is_?file|\[ (! )?-[ef] ", s.text) for s in self._scripts)
        return raw if may_skip and _named(raw, self._scripts) else data

    @property
    def has_data_of_its_own(self) -> bool:
        return bool(self._main_data)

    @cached_property
    def typed_values(self) -> dict[str, Metrics]:
        """By file and place, the values that look like results and that stand in the code."""
        found = {
            path: {
                place: value
                for place, value in self._values_of(path).items()
                if self._code.has_result(place, value, has_data=self.has_data_of_its_own)
            }
            for path in self.results
        }
        return {path: typed for path, typed in found.items() if typed}

    def typed_statistics(self, metrics: Metrics) -> list[str]:
        """Return the keys of the metrics that are named like a statistic and stand in the code."""
        return [
            key[:200]
            for _, key, value in values(metrics)
            if names_a_statistic(key) and self._code.has_result(key, value, has_data=False)
        ]

    def is_all_typed(self, path: str) -> bool:
        shown = self._values_of(path)
        return A_FIGURE not in shown.values() and self._code.has_all(path, shown)

    def is_drawn_from_typed_numbers(self, path: str) -> bool:
        if suffix_of(path) not in PICTURES:
            return False
        code = self._code_that_writes(path)
        return code.has_series and not code.generates

    def reads_data(self, path: str) -> bool:
        return bool(_named([*self._main_data, *self._other_files], self._writers_of(path)))

    def should_respond(self, path: str) -> bool:
        """Whether the result is in doubt if it stays the same on changed data."""
        kept = (p for p in (*self._main_data, *self._other_files) if p not in self.data)
        if _named([p for p in kept if suffix_of(p) in _STORED], self._writers_of(path)):
            return True
        return self.reads_data(path) and not self._code_that_writes(path).generates

    def may_be_written_by(self, steps: Sequence[StudyStep], path: str) -> bool:
        if not steps:
            return False
        entries = {script.path for script in self._named_writers(path)}
        return not entries or any(script.path in entries for script in self._reached_by(steps))

    @cached_property
    def _main_data(self) -> list[str]:
        """The files in data folders, and the tables that the code names."""
        given = [p for p in self._given if suffix_of(p) not in (".md", ".pdf", *_SETTINGS)]
        tables = set(_named([p for p in given if suffix_of(p) in TABLE_SUFFIXES], self._scripts))
        return [path for path in given if is_in_data_folder(path) or path in tables]

    @cached_property
    def _other_files(self) -> list[str]:
        """Other files that the code names. They may be data, settings or stored results."""
        others = [
            p for p in self._given if suffix_of(p) in _OTHER_DATA and not is_in_data_folder(p)
        ]
        return _named(others, self._scripts)

    @cached_property
    def _code(self) -> TypedNumbers:
        """A number in a small file that the code reads beside its data is as good as typed."""
        beside = _named([p for p in self._given if suffix_of(p) in _SETTINGS], self._scripts)
        beside += [p for p in self._other_files if suffix_of(p) in _TEXTS and p not in self.data]
        texts = [
            self._files.text(p) for p in beside[:100] if self._files.size(p) <= _MAX_TYPED_BYTES
        ]
        return TypedNumbers("\n".join([*(script.text for script in self._scripts), *texts]))

    def _code_that_writes(self, path: str) -> TypedNumbers:
        return TypedNumbers("\n".join(script.text for script in self._writers_of(path)))

    def _writers_of(self, path: str) -> Sequence[Script]:
        """Return the scripts that name the file and all that they use, or else all scripts."""
        if path not in self._writers:
            named = self._named_writers(path)
            commands = next((script.text for script in named if not script.path), "")
            reached = self._study.code.reached_from(commands, (script.path for script in named))
            self._writers[path] = reached if named else self._scripts
        return self._writers[path]

    def _named_writers(self, path: str) -> list[Script]:
        name, stem = posixpath.basename(path), stem_of(path)
        return [
            script
            for script in self._scripts
            if name in script.names or (script.is_literate and stem_of(script.path) == stem)
            if script.path or suffix_of(path) != ".ipynb"
        ]

    def _reached_by(self, steps: Sequence[StudyStep]) -> list[Script]:
        commands = "\n".join(step.command for step in steps)
        return self._study.code.reached_from(commands, (s.script for s in steps if s.script))

    def _values_of(self, path: str) -> Metrics:
        """A rendered document has none here, because it also shows its own code and prose."""
        if path not in self._values:
            is_read = comparator_for(path).kind != "document"
            is_read = is_read and self._files.size(path) <= MAX_RESULT_BYTES
            self._values[path] = quotable_values(path, self._files.read(path)) if is_read else {}
        return self._values[path]


def _named(paths: Collection[str], scripts: Sequence[Script]) -> list[str]:
    """Return the files that the scripts name, or that lie in a folder which they name."""
    names = frozenset().union(*(script.names for script in scripts))
    quoted = {part for script in scripts for text in script.strings for part in text.split("/")}
    return [
        path
        for path in paths
        if posixpath.basename(path) in names
        or stem_of(path) in quoted
        or not quoted.isdisjoint(path.split("/")[-2:-1])
    ]
