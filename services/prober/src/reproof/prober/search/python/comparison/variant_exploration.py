"""Runs the tests' scenarios on both sides, and then variants of them, while new things turn up."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from reproof.prober.search.python.calls.cases import Raised
from reproof.prober.search.python.comparison.causes import Causes
from reproof.prober.search.python.comparison.divergences import (
    CallDivergence,
    Variant,
    differing_paths,
    diverge,
)
from reproof.prober.search.python.generation.mutations import FAR_FETCHED
from reproof.prober.search.python.sandbox_pair import SandboxPair
from reproof.prober.search.python.variants.answers import ScenarioAnswer
from reproof.prober.search.python.variants.scenarios import Scenario
from reproof.prober.search.python.variants.sites import Sites
from reproof.prober.search.python.variants.variations import Material, VariationChoice, Variations

_ROUND = 150
_MAX_SEEDS = 70
_MAX_MUTATIONS = 2
_HOST_WORK = 0.001  # for writing a variant, and comparing its outcomes
_Answers = tuple[ScenarioAnswer, ScenarioAnswer]


@dataclass
class _Seed:
    """A scenario or variant that is varied further."""

    variant: Variant
    base: ScenarioAnswer
    edits: int  # How many edits it runs.
    ignored: set[str]
    """The paths that differ already, or that vary from run to run."""
    choices: list[VariationChoice] = field(default_factory=list)


_Drawn = tuple[_Seed, VariationChoice, Variant]


def run_variants(
    sandboxes: SandboxPair, variants: Iterable[Variant], allowance: float, *, isolate: bool = False
) -> list[_Answers]:
    requests = [
        {
            "do": "run",
            "test": v.scenario.test,
            "scenario": v.scenario.text,
            "whole": not v.mutations,
        }
        for v in variants
    ]
    return sandboxes.run("tests", requests, ScenarioAnswer, allowance, isolate=isolate)


class VariantExploration:
    def __init__(self, sandboxes: SandboxPair, material: Material, causes: Causes) -> None:
        self.spent = 0.0
        self.tried = 0
        self.exhausted = False
        self._sandboxes, self._material, self._causes = sandboxes, material, causes
        self._seeds: list[_Seed] = []
        self._seen: set[str] = set()
        self._arcs: set[int] = set()
        self._fruitless = 0.0  # The work done since something new last turned up.

    def run(self, scenarios: Sequence[Scenario], allowance: float, patience: float) -> None:
        variants = [Variant(scenario) for scenario in scenarios]
        self._plant([*zip(variants, self._run(variants, allowance / 6), strict=False)], allowance)
        self._fruitless = 0
        drawn: list[_Drawn] = []
        while self.spent < allowance:
            drawn = self._draw(drawn) if self._fruitless < patience else self._untried(drawn)
            limit = min(allowance - self.spent, patience / 5)
            answers = self._run([variant for _, _, variant in drawn], limit)
            if not answers:
                self.exhausted = True
                return
            promising = [
                (variant, pair)
                for (seed, choice, variant), pair in zip(drawn, answers, strict=False)
                if self._learn(seed, choice, variant, *pair)
            ]
            drawn = drawn[len(answers) :]
            self._plant(promising[: min(4, _MAX_SEEDS - len(self._seeds))], allowance)

    def _run(self, variants: Sequence[Variant], allowance: float) -> list[_Answers]:
        answers = run_variants(self._sandboxes, variants, allowance)
        work = sum(base.work + head.work + _HOST_WORK for base, head in answers)
        self.spent, self._fruitless = self.spent + work, self._fruitless + work
        self.tried += len(answers)
        return answers

    def _plant(self, runs: Sequence[tuple[Variant, _Answers]], allowance: float) -> None:
        """Run each variant once more to learn its arguments and callees, and make it a seed."""
        usable = [(v, base, head) for v, (base, head) in runs if not (base.skipped or head.skipped)]
        sites = [Sites(variant.scenario.text) for variant, _, _ in usable]
        reporting = [
            variant._replace(scenario=replace(variant.scenario, text=own.reporting()))
            for (variant, _, _), own in zip(usable, sites, strict=True)
        ]
        again = self._run(reporting, allowance / 6)
        for (variant, base, head), own, (second, _) in zip(usable, sites, again, strict=False):
            unsteady = {
                path for path, value in base.values.items() if not second.shows(path, value)
            }
            self._arcs.update(head.arcs)
            if not variant.mutations:
                self._causes.note(head.lines, _divergence(variant, base, head, unsteady))
            if head.lines and not base.crashed:
                ignored = unsteady | {path for _, path in differing_paths(base, head)}
                choices = [*Variations(own, second, self._material).choices(head.lines)]
                edits = self._causes.edits_run(head.lines)
                # Cheap scenarios that run an edit get most attempts, however many places they have.
                share = (4 if edits else 1) / max(base.work, 0.004) / len(choices) ** 0.5
                for choice in choices:
                    choice.weight *= share
                self._seeds.append(_Seed(variant, base, edits, ignored, choices))

    def _draw(self, drawn: list[_Drawn]) -> list[_Drawn]:
        """Add to the variants that the last round left over, until there is a full round."""
        while len(drawn) < _ROUND:
            if not (open_ := [(s, c) for s in self._seeds for c in s.choices if c.weight]):
                break
            weights = [choice.weight for _, choice in open_]
            for seed, choice in self._material.inputs.rng.choices(open_, weights, k=_ROUND // 3):
                drawn += self._next(seed, choice)
        return drawn

    def _untried(self, drawn: list[_Drawn]) -> list[_Drawn]:
        """Before giving up, try once each place that the draws have missed in a test of an edit."""
        left = {id(choice): (s, choice, v) for s, choice, v in reversed(drawn)}
        drawn = [each for each in left.values() if each[0].edits and not each[1].is_tried]
        for seed in (seed for seed in self._seeds if seed.edits and not seed.variant.mutations):
            for choice in seed.choices:
                if len(drawn) < _ROUND and not choice.is_tried and id(choice) not in left:
                    drawn += self._next(seed, choice)
        return drawn

    def _next(self, seed: _Seed, choice: VariationChoice) -> list[_Drawn]:
        new = next((v for v in choice.variations if v.text not in self._seen), None)
        choice.weight *= 0.97 if new else 0
        if not new:
            return []
        self._seen.add(new.text)
        parent = seed.variant
        scenario = replace(parent.scenario, text=new.text)
        oddness = max(parent.oddness, new.oddness)
        return [(seed, choice, Variant(scenario, oddness, (*parent.notes, new.note)))]

    def _learn(
        self,
        seed: _Seed,
        choice: VariationChoice,
        variant: Variant,
        base: ScenarioAnswer,
        head: ScenarioAnswer,
    ) -> bool:
        """Record a variant's outcome, and return whether it should be varied further."""
        choice.is_tried = True
        if base.skipped or head.skipped or base.crashed:
            choice.weight *= 0.8
            return False
        is_novel = not self._arcs.issuperset(head.arcs)
        self._arcs.update(head.arcs)
        if (
            self._causes.note(head.lines, _divergence(variant, base, head, seed.ignored))
            or is_novel
        ):
            self._fruitless = 0
        elif not head.lines or base.values == seed.base.values:
            choice.weight *= 0.75
        is_closer = self._causes.edits_run(head.lines) > seed.edits
        is_fit = variant.oddness < FAR_FETCHED and variant.mutations < _MAX_MUTATIONS
        return (is_novel or is_closer) and is_fit and base.returned


def _divergence(
    variant: Variant, base: ScenarioAnswer, head: ScenarioAnswer, ignored: set[str]
) -> CallDivergence | None:
    found = diverge(variant, base, head, ignored)
    if found and isinstance(error := found.after, Raised):
        # A helper in another test file may use a private name, which the head is free to remove.
        in_product = error.frames[-1:] and error.frames[-1] in head.lines
        if not in_product and re.search(r"(attribute|name|named) '[\w.]*\b_", error.message):
            return None
    return found
