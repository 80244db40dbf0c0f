"""Runs cases on both sides in rounds, and varies those that reach the change in a new way."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import zip_longest
from time import monotonic
from typing import NamedTuple

from reproof.prober.search.bench import Bench
from reproof.prober.search.causes import Causes
from reproof.prober.search.divergences import Answer, diverge
from reproof.prober.search.inputs import GUESSES, Inputs
from reproof.prober.search.terms import Form, Term
from reproof.prober.search.variations import FAR_FETCHED, FITS, Variations
from reproof.prober.search.writing import program

_MAX_SIZE = 3000
_MAX_FOUND = 20_000
_ROUND_SECONDS = 2.0
_ALWAYS_KEPT = 6
"""Cases of an entry that are kept though they reach nothing new."""
_PATIENCE = 2500
_PATIENCE_A_CASE = 60
"""The search stops after this many fruitless cases, and this many more for each that it keeps."""


class Case(NamedTuple):
    term: Term
    oddness: int = FITS


class Exploration:
    def __init__(
        self, bench: Bench, inputs: Inputs, causes: Causes, distances: Mapping[str, int]
    ) -> None:
        """`distances` has the entries that may reach a change."""
        self.tried = 0
        self.exhausted = False
        self.skips: dict[str, Counter[str]] = defaultdict(Counter)
        """By entry."""
        self._bench = bench
        self._inputs = inputs
        self._chance = inputs.chance
        self._variations = Variations(inputs)
        self._causes = causes
        self._distances = distances
        self._seen: set[Term] = set()
        self._arcs: set[Hashable] = set()
        self._kept: dict[str, list[Case]] = defaultdict(list)
        self._accepted: dict[str, list[Case]] = defaultdict(list)
        """Cases that the base takes, but that miss the change."""
        self._counts: Counter[str] = Counter()
        self._seconds: dict[str, float] = defaultdict(float)
        self._lag = 0.0
        """What a round takes with no cases in it."""
        self._fruitful = 0
        """How many had been tried when something new last turned up."""

    def run(self, examples: Iterable[Term], deadline: float) -> None:
        self._sow(examples, deadline)
        size = 400
        while (started := monotonic()) < deadline:
            patience = _PATIENCE + _PATIENCE_A_CASE * sum(map(len, self._kept.values()))
            left = self._fruitful + patience - self.tried
            cases = self._varied(min(size, max(left, 400)), deadline) if left > 0 else []
            done = self._round(cases, min(deadline, monotonic() + 3 * _ROUND_SECONDS + self._lag))
            if not done:
                self.exhausted = not cases
                return
            pace = done * (_ROUND_SECONDS + 2 * self._lag) / (monotonic() - started)
            size = int(max(50, min(size * 2, pace, 3000)))

    def _sow(self, examples: Iterable[Term], deadline: float) -> None:
        """Examples first. Then guesses, for each entry only until the base takes one."""
        started = monotonic()
        self._bench.ask("call", ["result = 0"], Answer, deadline)
        self._lag = monotonic() - started
        third = (deadline - monotonic()) / 3
        self._round([Case(term) for term in examples], monotonic() + third)
        entries = sorted(self._distances, key=self._distances.__getitem__)
        until = min(deadline, monotonic() + third)
        self._round(self._guessed(entries, 10), until)
        entries = [key for key in entries if key not in self._kept and key not in self._accepted]
        guessed = []
        for self._inputs.guess in GUESSES:
            guessed += [(case, self._inputs.guess) for case in self._guessed(entries, 4)]
        self._inputs.guess = None
        cases = [case for case, _ in guessed]
        answers = self._ask(cases, until)
        taken: dict[str, object] = {}
        for (case, guess), (base, head) in zip(guessed, answers, strict=False):
            if not base.returned or taken.setdefault(case.term.entry, guess) == guess:
                self._learn(case, base, head)

    def _guessed(self, entries: list[str], times: int) -> list[Case]:
        terms = (self._inputs.case(key) for _ in range(times) for key in entries)
        return [Case(term) for term in terms if self._is_new(term)]

    def _varied(self, count: int, deadline: float) -> list[Case]:
        keys = sorted({*self._kept, *self._distances})
        weights = [self._weight(key) for key in keys]
        cases: list[Case] = []
        for key in self._chance.choices(keys, weights, k=count * 3) if keys else ():
            if len(cases) == count or monotonic() > deadline:
                break
            parents = self._kept.get(key) or self._accepted.get(key)
            if not parents or (key in self._distances and self._chance.random() < 0.08):
                case = Case(self._inputs.case(key))
                parents = [case]
            case = self._chance.choice(parents)
            for _ in range(self._chance.choice((1, 1, 1, 2, 2, 3))):
                term, oddness = self._variations.of(self._continued(case.term))
                case = Case(term, max(oddness, case.oddness))
            if self._is_new(case.term):
                cases.append(case)
        return cases

    def _continued(self, term: Term) -> Term:
        """What a changed constructor did may show only in a method."""
        methods = self._inputs.api.methods.get(term.text)
        if methods and self._chance.random() < 0.15:
            return Term(Form.STEPS, "", (term, self._inputs.call(self._chance.choice(methods))))
        return term

    def _weight(self, key: str) -> float:
        """More for an entry with many paths, and less for one that is slow or gets nowhere."""
        milliseconds = 1000 * self._seconds[key] / (self._counts[key] + 1)
        reach = len(self._kept.get(key, ())) or 0.3 / (1 + self._distances.get(key, 0))
        return float(reach / max(1, milliseconds) ** 0.5 / max(1, milliseconds / 30))

    def _is_new(self, term: Term) -> bool:
        new = term not in self._seen and term.size <= _MAX_SIZE
        self._seen.add(term)
        return new

    def _ask(self, cases: list[Case], deadline: float) -> list[tuple[Answer, Answer]]:
        return self._bench.ask("call", [program(case.term) for case in cases], Answer, deadline)

    def _round(self, cases: list[Case], deadline: float) -> int:
        answers = self._ask(cases, deadline)
        for case, (base, head) in zip(cases, answers, strict=False):
            self._learn(case, base, head)
        return len(answers)

    def _learn(self, case: Case, base: Answer, head: Answer) -> None:
        key = case.term.entry
        self.tried += 1
        self._counts[key] += 1
        if reason := base.skipped or head.skipped:
            self.skips[key][reason] += 1
            self._seconds[key] += max(base.seconds, head.seconds) or 2
            return
        self._seconds[key] += max(base.seconds, head.seconds, 0)
        found = diverge(case.term, case.oddness, base, head)
        self._causes.note(head.lines, found if len(self._causes.found) < _MAX_FOUND else None)

        arcs: set[Hashable] = {*((0, a) for a in base.arcs), *((1, a) for a in head.arcs)}
        arcs.update((key, line) for line in head.lines)
        novel = not arcs <= self._arcs
        if case.oddness == FITS and base.returned and (novel or self._counts[key] < 30):
            self._inputs.learn(case.term)
        rejected = base.errors.get("result")
        if case.oddness >= FAR_FETCHED or (rejected and not rejected.deliberate):
            return
        self._arcs |= arcs
        if head.lines and (
            novel or (base.returned and len(self._kept.get(key, ())) < _ALWAYS_KEPT)
        ):
            self._kept[key].append(case)
        elif base.returned and (novel or len(self._accepted[key]) < _ALWAYS_KEPT):
            self._accepted[key].append(case)
        if novel and head.lines:
            self._fruitful = self.tried


def in_turns(examples: Iterable[Term]) -> list[Term]:
    """So that each entry has had some when time runs out."""
    by_entry = defaultdict(list)
    for term in dict.fromkeys(examples):
        by_entry[term.entry].append(term)
    return [term for turn in zip_longest(*by_entry.values()) for term in turn if term]
