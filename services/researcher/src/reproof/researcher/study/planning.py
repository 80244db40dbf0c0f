"""Decides how a study runs: its steps, its results and what they need. It runs nothing."""

from dataclasses import dataclass, replace
from datetime import date

from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import fits_pattern
from reproof.researcher.study.contents.shipped_results import (
    ShippedResults,
    find_results,
    own_layout_results,
)
from reproof.researcher.study.environment.finding import find_needs
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.options import (
    SETTINGS_FILE,
    RunOptions,
    StudySettings,
    parse_settings,
    with_settings,
)
from reproof.researcher.study.plan import PlanOrigin, StudyPlan, StudyStep
from reproof.researcher.study.workflows.entry_scripts import OwnLayout
from reproof.researcher.study.workflows.loose_scripts import LooseScripts, manifest, notebooks_left
from reproof.researcher.study.workflows.protocol import FoundSteps
from reproof.researcher.study.workflows.registry import WORKFLOWS
from reproof.shared.errors import InputError
from reproof.shared.text import tail

_MAX_LISTED = 200


@dataclass(frozen=True)
class ChosenSteps:
    """The steps, and how they were chosen."""

    workflow: str
    origin: PlanOrigin
    found: FoundSteps
    candidates: tuple[str, ...] = ()

    @property
    def is_a_guess(self) -> bool:
        """Whether nothing in the study says that these are the steps."""
        is_loose = self.workflow in (LooseScripts.name, "codecheck") and len(self.found.steps) > 1
        return self.origin is PlanOrigin.FILES and (is_loose or bool(self.found.others))


@dataclass(frozen=True)
class PlannedStudy:
    """A plan, with all that is needed to carry it out."""

    plan: StudyPlan
    rules: RunOptions
    shipped: ShippedResults
    needs: Needs
    settings: StudySettings


def choose_steps(code: StudyCode, flags: RunOptions, *, own_layout: bool) -> ChosenSteps:
    """Take the steps from the flags, else from `reproof.toml`, else from the first workflow."""
    settings = _settings(code)
    rules = with_settings(flags, settings)
    for pattern in (*rules.results, *rules.inputs, *rules.tolerances, *settings.tolerances):
        if not any(fits_pattern(path, pattern) for path in code.files.paths):
            given = (n for n in ("results", "inputs", "tolerances") if pattern in getattr(flags, n))
            raise InputError(f"no file of the study fits {pattern!r}", field=next(given, None))
    by_flags = bool(flags.command or flags.workflow)
    origin = PlanOrigin.FLAGS if by_flags else PlanOrigin.SETTINGS
    if flags.command and flags.workflow:
        raise InputError("give either --command or --workflow, not both", field="workflow")
    if commands := [rules.command] if rules.command else () if by_flags else settings.steps:
        steps = [StudyStep(name=tail(command, 1, 80), command=command) for command in commands]
        reason = "--command gives the command." if by_flags else f"{SETTINGS_FILE} gives the steps."
        return ChosenSteps(
            OwnLayout.name if own_layout else "command", origin, FoundSteps(reason, steps)
        )
    if own_layout:
        return ChosenSteps(OwnLayout.name, PlanOrigin.FILES, OwnLayout.steps())

    names = [workflow.name for workflow in WORKFLOWS]
    if rules.workflow and rules.workflow.lower() not in names:
        raise InputError(f"there is no workflow {rules.workflow!r}; choose from {', '.join(names)}")
    # A study in Reproof's own layout is sent with its metrics apart, and this one was not.
    usable = (workflow for workflow in WORKFLOWS if workflow.name != OwnLayout.name)
    fitting = {workflow.name: found for workflow in usable if (found := workflow.find(code))}
    name = (rules.workflow or next(iter(fitting), "")).lower()
    if name not in fitting and fitting:
        problem = f"the study is not run by {name}, but could be by {', '.join(fitting)}"
        raise InputError(problem, field="workflow" if flags.workflow else None)
    if name not in fitting:
        raise InputError(
            "the study has no pipeline, script or notebook that can be run; name a command with"
            f" --command or in {SETTINGS_FILE}"
        )
    found = fitting[name]
    others = [
        f"{other}: {its.reason}"
        for other, its in fitting.items()
        if its.steps != found.steps and other not in (LooseScripts.name, "codecheck")
    ]
    origin = origin if rules.workflow else PlanOrigin.FILES
    return ChosenSteps(name, origin, found, (*others, *found.others))


def plan_study(
    code: StudyCode,
    chosen: ChosenSteps,
    flags: RunOptions,
    last_change: date | None,
    *,
    has_setup: bool,
) -> PlannedStudy:
    """Someone who sets up a study in Reproof's own layout says by that what it needs."""
    settings = _settings(code)
    rules = with_settings(flags, settings)
    steps = list(chosen.found.steps)
    if chosen.workflow == OwnLayout.name:
        shipped = own_layout_results(code, rules.results, rules.inputs)
    else:
        declared = (*chosen.found.outputs, *manifest(code), *rules.results)
        shipped = find_results(code, declared, rules.inputs)
        if chosen.origin is PlanOrigin.FILES or rules.workflow:
            listed = {step.script for step in steps}
            steps += [step for step in notebooks_left(code) if step.script not in listed]
    # The author cannot take a result out of the check by calling it an input.
    hidden = (
        p for p in shipped.inputs if not any(fits_pattern(p, given) for given in flags.inputs)
    )
    shipped = replace(shipped, declared_by_author=frozenset(hidden))
    needs = find_needs(code, steps, rules.date or last_change, sorted(shipped.claims))
    if chosen.workflow == OwnLayout.name:
        needs = Needs() if has_setup else replace(needs, own_installs=[])
    needs.add_packages(rules.packages)
    needs.compiles |= has_setup or bool(settings.setup or rules.packages)
    plan = StudyPlan(
        workflow=chosen.workflow,
        reason=chosen.found.reason,
        origin=chosen.origin,
        steps=tuple(steps),
        candidates=chosen.candidates[:_MAX_LISTED],
        environment=needs.as_plan(),
        results=tuple(sorted(shipped.claims)[:_MAX_LISTED]),
        inputs=rules.inputs,
    )
    return PlannedStudy(plan, rules, shipped, needs, settings)


def _settings(code: StudyCode) -> StudySettings:
    """Read `reproof.toml`, in any letter case."""
    found = [path for path in code.files.named(r"reproof\.toml") if "/" not in path]
    if found and code.files.size(found[0]) and not code.files.text(found[0]):
        raise InputError(f"{found[0]} is not a text file")
    return parse_settings(code.files.text(found[0]) if found else "")
