"""Installs a side in three cached layers: pytest, the project, and what its tests need."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from importlib.resources import files

from packaging.utils import canonicalize_name

from reproof.prober.python.layout import runtime_requirements, testing_requirements
from reproof.prober.request import ProbeRequest
from reproof.prober.sides import Side, SideError, Sides
from reproof.prober.trees import PROJECT, Tree
from reproof.shared.archives import File, store_archive
from reproof.shared.jobs.installs import Install, InstallError, install
from reproof.shared.jobs.sandboxes import Environment
from reproof.shared.jobs.task import Task
from reproof.shared.text import tail

TOOLS = "/opt/reproof"
ACTIVATED = {"BASH_ENV": f"{TOOLS}/activate.sh"}
"""Puts the virtual environment first on the image's own `PATH`, which only a shell can know."""

_TESTING_SECONDS = 180
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_TOOL_FILES = {
    "activate.sh": "activate.sh",
    "toolchain.sh": "toolchain.sh",
    "bin/install-packages": "install-packages.sh",
    "plugins/reproof_report.py": "reproof_report.py",
}


def prepare_sides(task: Task[ProbeRequest], base: Tree, head: Tree) -> Sides:
    toolchain = _install_toolchain(task)
    bare = Side("base", base, toolchain), Side("head", head, toolchain)
    sides, notes = _install_both(task, bare, "project", partial(_project_plan, task.request)), []
    try:
        sides = _install_both(task, sides, "test dependencies", _testing_plan)
    except SideError as error:
        # Both sides go without, since a package that only one has could fail a test by itself.
        notes.append(f"Both sides have only their runtime dependencies. {error}")
    notes += _differing_packages(*(side.environment.versions for side in sides))
    if base.archive == head.archive:
        notes.append("The base and the head have the same files. Is --base the one that you mean?")
    return Sides(sides[0], sides[1], tuple(notes))


def _install_toolchain(task: Task[ProbeRequest]) -> Environment:
    task.note("Installing pytest")
    tools = [
        File(name, files(__package__).joinpath(source).read_bytes(), executable=True)
        for name, source in _TOOL_FILES.items()
    ]
    archives = {TOOLS: store_archive(tools, task.blobs)}
    plan = Install([f"bash {TOOLS}/toolchain.sh"], archives, env=ACTIVATED)
    return install(task, task.sandboxes.image(), plan, "pytest")


def _project_plan(request: ProbeRequest, tree: Tree) -> Install:
    script = " || ".join(map(_installer, runtime_requirements(tree)))
    return Install([*request.setup, script], {PROJECT: tree.archive}, PROJECT, ACTIVATED)


def _testing_plan(tree: Tree) -> Install:
    commands = [_installer(arguments)] if (arguments := testing_requirements(tree)) else []
    return Install(commands, cwd=PROJECT, env=ACTIVATED, timeout=_TESTING_SECONDS)


def _install_both(
    task: Task[ProbeRequest], sides: tuple[Side, Side], what: str, plan: Callable[[Tree], Install]
) -> tuple[Side, Side]:
    """The head gets the base's versions, or a dependency's new release would be blamed on it."""
    base = _install(task, sides[0], what, plan(sides[0].tree))
    added = base.environment.versions.items() - sides[0].environment.versions.items()
    return base, _install(task, sides[1], what, replace(plan(sides[1].tree), versions=dict(added)))


def _install(task: Task[ProbeRequest], side: Side, what: str, plan: Install) -> Side:
    """If the side cannot have the plan's versions, it is freed from those that stand in its way."""
    if plan.commands:
        task.note(f"Installing the {side.name}'s {what}")
    while True:
        try:
            installed = install(task, side.environment, plan, f"{side.name}.{what.split()[0]}")
            return replace(side, environment=installed)
        except InstallError as error:
            named = {canonicalize_name(word) for word in _WORD.findall(error.outcome.text)}
            kept = {n: v for n, v in plan.versions.items() if canonicalize_name(n) not in named}
            if error.outcome.limit or kept == plan.versions:
                raise SideError(f"The {side.name}'s {what}", error) from None
            plan = replace(plan, versions=kept)


def _installer(arguments: list[str]) -> str:
    return shlex.join(["install-packages", *arguments]).removesuffix(" --")


def _differing_packages(base: Mapping[str, str], head: Mapping[str, str]) -> Iterator[str]:
    if names := sorted({name for name, _ in base.items() ^ head.items()}):
        changes = (f"{name} {base.get(name, 'none')} → {head.get(name, 'none')}" for name in names)
        yield f"The sides' dependencies differ: {tail(', '.join(changes), 1)}."
