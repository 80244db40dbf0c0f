"""Which edit a divergence comes from, and which divergences have one cause."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from reproof.prober.search.changes import Change, Edit
from reproof.prober.search.divergences import Divergence, Raised, Shift
from reproof.prober.search.variations import FAR_FETCHED

_SMALL_EDIT = 3
"""Statements. An edit this small is taken to do one thing."""
_Lines = Iterable[tuple[str, int]]


class Causes:
    def __init__(self, changes: Sequence[Change]) -> None:
        self.exercised: set[Change] = set()
        self.found: list[Divergence] = []
        self._functions = {(c.head.file, line): c for c in changes for line in c.head.body}
        self._owners = {edit: change for change in reversed(changes) for edit in change.edits}
        self._edits: dict[tuple[str, int], list[Edit]] = defaultdict(list)
        for change in changes:
            for edit, lines in change.edits.items():
                for line in lines:
                    self._edits[change.head.file, line].append(edit)
        self._runs: Counter[Edit] = Counter()
        self._divergent: Counter[Edit] = Counter()

    def watched(self) -> dict[str, list[int]]:
        lines = defaultdict(list)
        for file, line in self._functions:
            lines[file].append(line)
        return lines

    def note(self, lines: _Lines, found: Divergence | None) -> None:
        """A case that ran on both sides."""
        self.exercised.update(self._functions[line] for line in lines if line in self._functions)
        edits = self._reached(lines)
        self._runs.update(edits)
        if found and edits:
            self._divergent.update(edits)
            if found.oddness < FAR_FETCHED or found.shift is Shift.NOW_RAISES:
                self.found.append(found)

    def blame(self, found: Divergence) -> tuple[Edit, Change]:
        """The edit that most surely brings a divergence with it, of those that ran."""
        edits = self._reached(found.lines)
        frames = found.after.frames if isinstance(found.after, Raised) else ()
        raising = {edit for frame in frames for edit in self._edits.get(frame, ())}

        def suspicion(edit: Edit) -> tuple[bool, float, int, str, int]:
            share = self._divergent[edit] / (self._runs[edit] + 3)
            return edit in raising, share, -edit.size, edit.file, -edit.line

        edit = max(edits, key=suspicion)
        ran = (self._functions.get(line) for line in sorted(found.lines))
        return edit, next((c for c in ran if c and edit in c.edits), self._owners[edit])

    def marks(self, found: Divergence) -> set[Hashable]:
        """Divergences that share a mark have one cause."""
        if not self._reached(found.lines):
            return set()
        error = found.before if found.shift is Shift.NOW_RETURNS else found.after
        if not isinstance(error, Raised):
            return {self.blame(found)[0]}
        wording = re.sub(r"""(['"]).*\1|\d+|:.*""", "", error.message)
        marks: set[Hashable] = {
            (error.name, error.frames[-1:], wording),
            (error.name, error.frames),
        }
        return (
            marks if found.shift is not Shift.OTHER_ERROR else {(error.name, _name(found.before))}
        )

    def groups(self) -> list[list[Divergence]]:
        """Best first, and so is each."""
        groups: list[list[Divergence]] = []
        places: dict[Hashable, list[Divergence]] = {}
        for found in sorted(self.found, key=rank):
            marks = self.marks(found)
            known = [places[mark] for mark in marks if mark in places]
            group = min(known, key=lambda group: rank(group[0])) if known else []
            if not known:
                groups.append(group)
            group.append(found)
            places.update((mark, group) for mark in marks if mark not in places)
        return groups

    def distinct(self, confirmed: Iterable[Divergence]) -> list[Divergence]:
        """Without those that only show a better one's small edit in another way."""
        kept: list[Divergence] = []
        marks: set[Hashable] = set()
        for found in sorted(confirmed, key=rank):
            edit, own = self.blame(found)[0], self.marks(found)
            crash = isinstance(found.after, Raised) and not found.after.deliberate
            repeats = edit.size <= _SMALL_EDIT and edit in marks
            if not own & marks and not (
                repeats and not (crash and found.shift is Shift.NOW_RAISES)
            ):
                kept.append(found)
                marks |= own | ({edit} if edit.size <= _SMALL_EDIT else set())
        return kept

    def _reached(self, lines: _Lines) -> set[Edit]:
        return {edit for line in lines for edit in self._edits.get(line, ())}


def rank(found: Divergence) -> tuple[int, int, bool, int]:
    """An error that the head raises on purpose is more likely to be meant."""
    meant = isinstance(found.after, Raised) and found.after.deliberate
    return found.shift, found.oddness, meant, found.case.size


def _name(outcome: object) -> str:
    return outcome.name if isinstance(outcome, Raised) else ""
