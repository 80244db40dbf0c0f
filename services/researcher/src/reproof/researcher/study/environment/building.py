"""Installs what a study needs, in layers that other runs and other studies can share."""

import json
import shlex
from collections.abc import Sequence
from importlib.resources import files

from reproof.researcher.study.environment import in_sandbox
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.records import BuiltEnvironment
from reproof.shared.archives import File, store_archive
from reproof.shared.blobs import Blob
from reproof.shared.jobs.context.installs import Install, install
from reproof.shared.jobs.context.sandboxes import Environment
from reproof.shared.jobs.context.task_context import RequestT, TaskContext
from reproof.shared.sandbox.interface import Command
from reproof.shared.text import printable

STUDY = "/study"
HOME = "/opt/study"
ACTIVATED = {"BASH_ENV": f"{HOME}/activate.sh"}
"""The variables with which a command finds what was installed."""

_MAX_RECORD_BYTES = 1 << 20


def install_packages(
    task: TaskContext[RequestT], image: Environment, needs: Needs, phase: str
) -> Environment:
    """Install the packages. The layers hold nothing of the study's own files."""
    own_image = bool(task.request.image or task.settings.default_image)
    if needs.is_empty or _has_everything(task, image, needs, own_image, phase):
        return image
    tools = Install(
        [shlex.join(["bash", f"{HOME}/tools/tools.sh", *sorted(needs.tools)])],
        {f"{HOME}/tools": _program(task, "tools.sh", "run_notebook.py")},
        subject="the tools that run the study",
    )
    wanted = {
        "date": needs.date and needs.date.isoformat(),
        "python": needs.python,
        "oldest_python": needs.oldest_python,
        "own_image": own_image,
        "pypi": list(needs.pypi.values()),
        "conda": list(needs.conda.values()),
        "preferred": needs.preferred,
        "modules": needs.modules,
        "programs": needs.programs,
        "kernels": needs.kernels,
        "compiles": needs.compiles,
    }
    request = shlex.quote(json.dumps(wanted, sort_keys=True))
    packages = Install(
        [f"cd {HOME} && tools/python -m installer.install <<< {request}"],
        {f"{HOME}/installer": _program(task, ".py", "install-study.sh")},
        env=ACTIVATED,
        subject="the study's packages",
    )
    return install(task, install(task, image, tools, f"{phase}-tools"), packages, phase)


def add_study(
    task: TaskContext[RequestT], base: Environment, study: Blob, setup: Sequence[str], phase: str
) -> Environment:
    """Copy the study in, and run the commands that set it up, with the network."""
    subject = "the study itself" if setup else ""
    layer = Install(setup, {STUDY: study}, cwd=STUDY, env=ACTIVATED, subject=subject)
    return install(task, base, layer, phase)


def add_fonts(task: TaskContext[RequestT], base: Environment, phase: str) -> Environment:
    """Add Arial and the other fonts that Windows and macOS have, after `install_packages`."""
    command = f"cd {HOME} && tools/python -m installer.fonts"
    return install(task, base, Install([command], env=ACTIVATED, subject="fonts"), phase)


def describe_environment(
    task: TaskContext[RequestT], environment: Environment, needs: Needs, phase: str
) -> BuiltEnvironment:
    """Read what the installer recorded."""
    conda, notes = list[str](), list[str]()
    if not needs.is_empty:
        with task.sandboxes.open(environment, phase) as session:
            conda, notes = (
                printable(content.decode(errors="replace")).splitlines()
                for name in ("conda.txt", "notes.txt")
                for content in [session.read(f"{HOME}/{name}", _MAX_RECORD_BYTES) or b""]
            )
    pypi = (f"pypi {name}=={version}" for name, version in sorted(environment.versions.items()))
    return BuiltEnvironment(
        packages=(*(f"conda {line}" for line in conda), *pypi),
        notes=tuple(dict.fromkeys(map(printable, (*needs.notes, *notes)))),
    )


def _has_everything(
    task: TaskContext[RequestT], image: Environment, needs: Needs, own_image: bool, phase: str
) -> bool:
    """Whether nothing has to be installed, so that no network is needed."""
    if needs.tools or (not own_image and (needs.pypi or needs.conda or needs.modules)):
        return False
    specs = (*needs.pypi.values(), *needs.conda.values())
    if any("=" in spec for spec in specs) or not all(n.startswith("r-") for n in needs.conda):
        return False
    checks = [f"command -v {shlex.quote(name)}" for name in needs.programs]
    if needs.modules:
        checks.append(f"python3 -c {shlex.quote('import ' + ', '.join(needs.modules))}")
    if needs.conda:
        names = shlex.join(name[2:] for name in needs.conda)
        present = "all(commandArgs(TRUE) %in% tolower(.packages(TRUE)))"
        checks.append(f"Rscript -e 'stopifnot({present})' {names}")
    with task.sandboxes.open(image, f"{phase}-check") as session:
        return bool(checks) and session.run(Command(" && ".join(checks), 300)).succeeded


def _program(task: TaskContext[RequestT], *endings: str) -> Blob:
    found = sorted((f for f in files(in_sandbox).iterdir() if f.name.endswith(endings)), key=str)
    return store_archive((File(f.name, f.read_bytes(), True) for f in found), task.blobs)
