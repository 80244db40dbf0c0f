"""From groups of divergences to one small, steady example of each."""

from collections.abc import Sequence
from time import monotonic

from reproof.prober.search.api import Api
from reproof.prober.search.bench import Bench
from reproof.prober.search.causes import Causes, rank
from reproof.prober.search.divergences import Answer, Divergence, diverge
from reproof.prober.search.probes import Written, write
from reproof.prober.search.shrinking import smaller
from reproof.prober.search.terms import Term
from reproof.prober.search.writing import program

_MAX_GROUPS = 40
_SPARES = 2
"""Tried beside the best of a group, in case that one is unsteady."""
_SHRINK_ROUNDS = 10
_SHRINK_TRIES = 40
_MIN_WORLDS, _MAX_WORLDS = 3, 12


def confirm(
    bench: Bench, api: Api, causes: Causes, deadline: float
) -> tuple[list[tuple[Divergence, Written]], bool]:
    """Best first, and whether there was time to check them."""
    groups = causes.groups()[:_MAX_GROUPS]
    best = _shrink(bench, causes, [group[0] for group in groups], _part(deadline, 0.3))
    spares = [
        [*group[:1], *group[1 :: len(group) // _SPARES + 1]][: _SPARES + 1] for group in groups
    ]
    choices = [
        [
            (found, text)
            for found in {f.case: f for f in each}.values()
            if (text := write(found, api))
        ]
        for each in ([first, *rest] for first, rest in zip(best, spares, strict=True))
    ]
    flat = [(number, *choice) for number, each in enumerate(choices) for choice in each]
    runs = bench.ask("probe", [text.probe for *_, text in flat], Answer, deadline, apart=True)
    complete = len(runs) == len(flat)
    standing = [c for c, (base, head) in zip(flat, runs, strict=False) if _splits(base, head)]

    for world in range(1, _MAX_WORLDS + 1):
        programs = [program(found.case) for _, found, _ in standing]
        answers = bench.ask("call", programs, Answer, deadline, world=world, apart=True)
        if len(answers) < len(standing) and world > _MIN_WORLDS:
            break
        complete &= len(answers) == len(standing)
        standing = [c for c, pair in zip(standing, answers, strict=False) if _recurs(c[1], *pair)]
        if world == 1:  # the spares have had their chance
            standing = list({choice[0]: choice for choice in reversed(standing)}.values())[::-1]
    texts = {found.case: text for _, found, text in standing}
    return [(f, texts[f.case]) for f in causes.distinct(f for _, f, _ in standing)], complete


def _splits(base: Answer, head: Answer) -> bool:
    return base.passed is True and head.passed is False and not (base.skipped or head.skipped)


def _recurs(found: Divergence, base: Answer, head: Answer) -> bool:
    """With the very same outcome on each side."""
    seen = ((base, found.before), (head, found.after))
    return all(not answer.skipped and answer.shows(found.path, was) for answer, was in seen)


def _shrink(
    bench: Bench, causes: Causes, divergences: Sequence[Divergence], deadline: float
) -> list[Divergence]:
    best, active = list(divergences), set(range(len(divergences)))
    for _ in range(_SHRINK_ROUNDS):
        tries = [(n, case) for n in sorted(active) for case in _spread(smaller(best[n].case))]
        answers = bench.ask("call", [program(case) for _, case in tries], Answer, deadline)
        active = set()
        for (n, case), (base, head) in zip(tries, answers, strict=False):
            found = diverge(case, best[n].oddness, base, head)
            better = found and found.shift is best[n].shift and rank(found) < rank(best[n])
            if found and better and causes.marks(found) & causes.marks(best[n]):
                best[n] = found
                active.add(n)
    return best


def _spread(cases: list[Term]) -> list[Term]:
    return cases[:: len(cases) // _SHRINK_TRIES + 1]


def _part(deadline: float, share: float) -> float:
    return monotonic() + (deadline - monotonic()) * share
