"""Installs a side in three cached layers: pytest, the project, and what its tests need."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files

from reproof.prober.python.layout import runtime_requirements, testing_requirements
from reproof.prober.request import ProbeRequest
from reproof.prober.sides import Side, SideError, Sides
from reproof.prober.trees import PROJECT, Tree
from reproof.shared.archives import File, store_archive
from reproof.shared.jobs.events import EnvironmentInstalled
from reproof.shared.jobs.installs import Install, InstallError, install
from reproof.shared.jobs.sandboxes import Environment
from reproof.shared.jobs.task import Task
from reproof.shared.text import tail

TOOLS = "/opt/reproof"
ACTIVATED = {"BASH_ENV": f"{TOOLS}/activate.sh"}
"""Puts the virtual environment first on the image's own `PATH`, which only a shell can know."""

_TESTING_SECONDS = 180
_TOOL_FILES = {
    "activate.sh": "activate.sh",
    "toolchain.sh": "toolchain.sh",
    "bin/install-packages": "install-packages.sh",
    "plugins/reproof_report.py": "reproof_report.py",
}


def prepare_sides(task: Task[ProbeRequest], base: Tree, head: Tree) -> Sides:
    toolchain = _install_toolchain(task)
    trees = {"base": base, "head": head}
    sides = [_install_project(task, toolchain, name, tree) for name, tree in trees.items()]
    layers, notes = ["project"], []
    try:
        sides = [_install_testing(task, side) for side in sides]
        layers.append("testing")
    except SideError as error:
        # Both sides go without, since a package that only one has could fail a test by itself.
        notes.append(f"Both sides have only their runtime dependencies. {error}")
    notes += _differing_packages(task, layers)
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
    try:
        return install(task, task.sandboxes.image(), plan, "pytest")
    except InstallError as error:
        raise SideError("pytest", error) from None


def _install_project(
    task: Task[ProbeRequest], toolchain: Environment, name: str, tree: Tree
) -> Side:
    task.note(f"Installing the {name}")
    script = " || ".join(map(_installer, runtime_requirements(tree)))
    plan = Install([*task.request.setup, script], {PROJECT: tree.archive}, PROJECT, ACTIVATED)
    try:
        return Side(name, tree, install(task, toolchain, plan, f"{name}.project"))
    except InstallError as error:
        raise SideError(f"The {name}", error) from None


def _install_testing(task: Task[ProbeRequest], side: Side) -> Side:
    if not (arguments := testing_requirements(side.tree)):
        return side
    task.note(f"Installing the {side.name}'s test dependencies")
    plan = Install([_installer(arguments)], cwd=PROJECT, env=ACTIVATED, timeout=_TESTING_SECONDS)
    try:
        environment = install(task, side.environment, plan, f"{side.name}.testing")
    except InstallError as error:
        raise SideError(f"The {side.name}'s test dependencies", error) from None
    return replace(side, environment=environment)


def _installer(arguments: list[str]) -> str:
    return shlex.join(["install-packages", *arguments]).removesuffix(" --")


def _differing_packages(task: Task[ProbeRequest], layers: list[str]) -> Iterator[str]:
    installed = {event.phase: event.packages for event in task.history(EnvironmentInstalled)}

    def versions(side: str) -> dict[str, str]:
        phases = ["pytest", *(f"{side}.{layer}" for layer in layers)]
        listing = "".join(task.blobs.text(installed[p]) for p in phases if p in installed)
        pins = (line[5:].partition("==") for line in listing.splitlines() if line[:5] == "pypi ")
        return {name: version for name, _, version in pins}

    base, head = versions("base"), versions("head")
    if names := sorted({name for name, _ in base.items() ^ head.items()}):
        changes = (f"{name} {base.get(name, 'none')} → {head.get(name, 'none')}" for name in names)
        yield f"The sides' dependencies differ: {tail(', '.join(changes), 1)}."
