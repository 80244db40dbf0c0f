"""Studies with no entry point: their scripts, notebooks and documents are run one by one."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from reproof.researcher.study.contents.code import LITERATE, Script, StudyCode
from reproof.researcher.study.contents.files import (
    folder_of,
    items_of,
    joined,
    stem_of,
    suffix_of,
    table_of,
)
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.workflows.commands import is_runnable, step_for
from reproof.researcher.study.workflows.protocol import FoundSteps

MAX_STEPS = 200

_NOT_A_STEP = re.compile(
    r"(^|/)(tests?|testthat|old|archived?|deprecated|unused|scratch|\.?binder|environment|man)/"
    r"|(^|/)(test[_-].*|.*_test|conftest|conf|__init__|app|ui|server|noxfile|_targets"
    r"|[\d_-]*(install|requirements|dependencies|packages|clean(up)?(?=\.sh)|deploy).*"
    r"|setup(?!\.r)|.*docker.*|.*slurm.*)\.\w+$",
    re.I,
)
_DEFINITION = re.compile(
    r"""import |from |def |class |@|[)\]}"']|library\(|require\(|function\b"""
    r"""|[\w.`]+ *(<-|=) *(function\b|[-\d"'\[{]|c\()"""
)
_TAKES_ARGUMENTS = re.compile(r"argv|argparse|click|docopt|commandArgs|optparse|typer|\$\{?1")
_NEEDS_ARGUMENTS = re.compile(r"required *= *True")
_README_COMMAND = re.compile(r"(?m)(?:^[ \t$>]*|`)(?:python[\d.]*|Rscript|bash|sh) +([^`\n#]+)")


class LooseScripts:
    """Every script that no other one runs, in the order of what they write and of their names."""

    name = "scripts"

    def find(self, code: StudyCode) -> FoundSteps | None:
        scripts = [s for s in code.scripts.values() if _is_step(code, s)]
        scripts = [s for s in scripts if stem_of(s.path).lower() != "readme"] or scripts
        entries = [s for s in scripts if not any(_runs(other, s) for other in scripts)]
        commands = list(_readme_commands(code))
        steps: list[StudyStep] = []
        for script in in_order(entries or scripts):
            given = [arguments for path, arguments in commands if path == script.path]
            if given and _TAKES_ARGUMENTS.search(script.text):
                steps += [step_for(code, script.path, arguments) for arguments in given]
            elif len(entries) == 1 or not _NEEDS_ARGUMENTS.search(script.text):
                steps.append(step_for(code, script.path))
        if not steps:
            return None
        reason = "The study has no entry point, so its scripts and notebooks run one by one."
        return FoundSteps(reason, list(dict.fromkeys(steps))[:MAX_STEPS])


class Codecheck:
    """A CODECHECK manifest lists the results, but does not say how they are made."""

    name = "codecheck"

    def find(self, code: StudyCode) -> FoundSteps | None:
        if not (outputs := manifest(code)) or not (found := LooseScripts().find(code)):
            return None
        reason = "codecheck.yml lists the results, and the study's scripts run one by one."
        return replace(found, reason=reason, outputs=outputs)


def manifest(code: StudyCode) -> list[str]:
    """Return the results that `codecheck.yml` lists."""
    if "codecheck.yml" not in code.files:
        return []
    entries = map(table_of, items_of(code.files.yaml("codecheck.yml").get("manifest")))
    return [entry["file"] for entry in entries if isinstance(entry.get("file"), str)]


def notebooks_left(code: StudyCode) -> list[StudyStep]:
    """Return a step for each notebook with stored outputs, which a pipeline may not run itself."""
    stored = [s for s in code.scripts.values() if s.has_outputs and _is_step(code, s)]
    steps = (step_for(code, script.path) for script in in_order(stored))
    return [step.model_copy(update={"unless_written": step.script}) for step in steps]


def in_order(scripts: Sequence[Script]) -> list[Script]:
    """Sort by name, with numbers as numbers, but put a file's writer before its readers."""

    def key(script: Script) -> tuple[bool, list[str]]:
        is_numbered = stem_of(script.path)[0].isdigit()
        words = re.split(r"(\d+)", script.path.lower())
        return not is_numbered, [word.zfill(12) if word.isdigit() else word for word in words]

    def waits(reader: Script, writer: Script) -> bool:
        if not key(reader)[0] and not key(writer)[0]:
            return False  # the author's numbers say the order
        return any("." in name for name in (writer.written & reader.names) - reader.written)

    pending, ordered = sorted(scripts, key=key)[:MAX_STEPS], []
    while pending:
        ready = (s for s in pending if not any(waits(s, other) for other in pending))
        ordered.append(next(ready, pending[0]))
        pending.remove(ordered[-1])
    return ordered


def _is_step(code: StudyCode, script: Script) -> bool:
    path, suffix = script.path, suffix_of(script.path)
    if not is_runnable(code, path) or _NOT_A_STEP.search(path):
        return False
    if suffix in LITERATE:
        return bool(script.text.strip()) or script.has_outputs
    is_library = joined(folder_of(path), "__init__.py") in code.files
    if is_library and "__main__" not in script.text and not script.written:
        return False
    if path.startswith("R/") and "NAMESPACE" in code.files:
        return False
    statements = (line for line in script.text.split("\n") if line[:1].strip())
    return not all(map(_DEFINITION.match, statements))


def _runs(user: Script, script: Script) -> bool:
    """Whether `user` runs the script. To mention it, as in "run 01.py first", is not enough."""
    name = posixpath.basename(script.path)
    if not user.uses(script.path) or suffix_of(name) == ".ipynb":
        return False
    if name not in user.names:
        # An imported module with a main part of its own may be a step as well.
        return not name[0].isdigit() and not ("__main__" in script.text and script.written)
    quoted = any(posixpath.basename(text) == name for text in user.strings)
    return quoted or "shell" in user.languages


def _readme_commands(code: StudyCode) -> Iterator[tuple[str, list[str]]]:
    """Yield each script that a README runs, with its arguments, unless they are placeholders."""
    by_name = {posixpath.basename(path): path for path in reversed(code.scripts)}
    for readme in code.files.named(r"readme(\.(md|txt|rst))?")[:5]:
        for line in _README_COMMAND.findall(code.files.text(readme).replace("\\\n", " ")):
            with suppress(ValueError):
                name, *arguments = shlex.split(line)
                path = by_name.get(posixpath.basename(name))
                if path and not re.search(r"[<>\[\]{}$|&;]|\.\.\.|path/to|--help| -h\b", line):
                    yield path, arguments
