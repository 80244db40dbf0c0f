"""Studies that a pipeline tool runs. Each tool is told to make everything again, and to go on
after a failure.
"""

import posixpath
import re
import shlex
from dataclasses import replace

from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import folder_of, items_of, joined, table_of
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.workflows.protocol import FoundSteps

_RULE = re.compile(r"(?m)^([^\s:=#.][^:=#\n]*|\.\.?/[^:=#\n]*)::?(?!=)(.*(?:\n(?:\t.*|(?=\n)))*)")
_SNAKEMAKE_RULE = re.compile(r"(?m)^(?:rule|checkpoint) +(\w+) *:(.*(?:\n(?:[ \t].*|(?=\n)))*)")
_ANALYSIS = re.compile(r"python|Rscript|\bR\b|jupyter|papermill|quarto|julia|stata|matlab", re.I)
_DOWNLOAD = re.compile(r"\b(curl|wget|download\.file)\b")
_WHOLE_STUDY = ("reproduce", "replicate", "all")
_PARTS = ("data", "run", "analysis", "experiments", "results", "tables", "figures", "plots")
_CHORES = re.compile(
    r"help|clean.*|install.*|setup|.*env(ironment)?|init|deps|requirements|tests?|lint|format"
    r"|check|docs|docker.*|build|dist|release|serve|usage"
)
_MAX_DEPTH = 2


class Snakemake:
    name = "snakemake"

    def find(self, code: StudyCode) -> FoundSteps | None:
        if not (found := _outermost(code, "snakefile")):
            return None
        folder = folder_of(re.sub(r"(^|/)workflow/(?=[^/]+$)", r"\1", found[0]))
        goals = _snakemake_goals(code.scripts[found[0]].text)
        command = shlex.join(["snakemake", *goals, "--cores", "all", "--keep-going"])
        return _pipeline("Snakemake", found, folder, f"{command} --forceall", command)


class Dvc:
    name = "dvc"

    def find(self, code: StudyCode) -> FoundSteps | None:
        if not (found := _outermost(code, r"dvc\.yaml")):
            return None
        folder = folder_of(found[0])
        stages = table_of(code.files.yaml(found[0]).get("stages"))
        if not stages:
            return None
        outputs = [
            joined(joined(folder, str(stage.get("wdir", "."))), re.sub(r"\$\{.*?\}", "*", name))
            for stage in (table_of(table_of(each).get("do", each)) for each in stages.values())
            for key in ("outs", "metrics", "plots")
            for entry in items_of(stage.get(key))
            for name in ([entry] if isinstance(entry, str) else table_of(entry))
        ]
        start = "" if ".dvc" in code.files.folders else "dvc init --quiet --subdir; "
        start = start if folder != "." else start.replace(" --subdir", "")
        command = f"{start}dvc repro --keep-going --no-run-cache"
        steps = _pipeline("DVC", found, folder, f"{command} --force", command)
        return replace(steps, outputs=outputs)


class Calkit:
    """Calkit keeps its pipeline as a DVC pipeline, and `calkit run` hands it to DVC."""

    name = "calkit"

    def find(self, code: StudyCode) -> FoundSteps | None:
        if "calkit.yaml" not in code.files or not (found := Dvc().find(code)):
            return None
        figures = map(table_of, items_of(code.files.yaml("calkit.yaml").get("figures")))
        made = [str(figure.get("path")) for figure in figures if figure.get("stage")]
        reason = "calkit.yaml describes a Calkit project, whose pipeline DVC runs."
        return replace(found, reason=reason, outputs=[*found.outputs, *made])


class Targets:
    name = "targets"

    def find(self, code: StudyCode) -> FoundSteps | None:
        found = _outermost(code, r"_targets\.R")
        command = "Rscript -e 'targets::tar_make()'"
        return _pipeline("targets", found, folder_of(found[0]), command) if found else None


class QuartoProject:
    name = "quarto"

    def find(self, code: StudyCode) -> FoundSteps | None:
        found = _outermost(code, r"_quarto\.ya?ml")
        has_code = any(p.lower().endswith(".qmd") and s.text for p, s in code.scripts.items())
        if not found or not has_code:
            return None
        return _pipeline("Quarto", found, folder_of(found[0]), "quarto render --no-cache")


class Make:
    """A makefile that runs an analysis. One that only typesets or installs does not count."""

    name = "make"

    def find(self, code: StudyCode) -> FoundSteps | None:
        goals = {path: _goals(code, path) for path in _outermost(code, "(gnu)?makefile")}
        if not (found := [path for path in goals if goals[path] is not None]):
            return None
        name = shlex.quote(posixpath.basename(found[0]))
        option = "" if name in ("Makefile", "makefile") else f" -f {name}"
        command = f"make{option} --keep-going {shlex.join(goals[found[0]] or ())}".strip()
        forced = command.replace(" --keep-going", " --always-make --keep-going", 1)
        folder, text = folder_of(found[0]), code.scripts[found[0]].text
        targets = (name for rule in _RULE.finditer(text) for name in rule[1].split())
        # Make would refuse a shipped file whose own inputs are missing, unless it is called old.
        if shipped := [name for name in targets if joined(folder, name) in code.files]:
            command += f" $(ls -d -- {shlex.join(shipped)} 2> /dev/null | sed s/^/--old-file=/)"
        # A target such as `data` that downloads would stop all that depends on it.
        rules = _RULE.finditer(text)
        downloads = (
            name for rule in rules if _DOWNLOAD.search(rule[2]) for name in rule[1].split()
        )
        command += "".join(f" --old-file={name}" for name in downloads if name.isidentifier())
        return _pipeline("Make", found, folder, forced, command)


def _snakemake_goals(text: str) -> list[str]:
    """Return no rule if the default one gathers the results. Often it is only the first step."""
    rules = dict(_SNAKEMAKE_RULE.findall(text))
    first = next(iter(rules), "")
    is_gathering = "output:" not in rules.get(first, "") and not _CHORES.fullmatch(first)
    if is_gathering or "default_target" in text:
        return []
    if whole := [name for name in _WHOLE_STUDY if name in rules]:
        return whole[:1]
    # A rule with a wildcard cannot be a goal. Braces in a command are not wildcards.
    files = {n: re.split(r"\b(?:shell|run|message):", body)[0] for n, body in rules.items()}
    return [
        name
        for name, body in files.items()
        if "output:" in body and "{" not in body and not _CHORES.fullmatch(name)
    ]


def _goals(code: StudyCode, path: str) -> list[str] | None:
    """Return the targets that make the study's results, or None if the file makes none."""
    text = code.scripts[path].text.replace("\\\n", " ")
    rules = {name: rule[2] for rule in _RULE.finditer(text) for name in rule[1].split()}
    work = "\n".join(body for name, body in rules.items() if not _CHORES.fullmatch(name))
    is_analysis = _ANALYSIS.search(work) or any(
        script.languages & {"python", "r"} or (script.path and _ANALYSIS.search(script.text))
        for script in code.reached_from(work, ())
        if script.path != path
    )
    if not is_analysis:
        return None
    if whole := [name for name in _WHOLE_STUDY if name in rules]:
        return whole[:1]
    default = re.findall(r"(?m)^\.DEFAULT_GOAL\s*:?=\s*(\S+)", text)
    first = next((name for name in (*default, *rules) if "%" not in name), "help")
    if parts := [name for name in _PARTS if name in rules]:
        return parts if _CHORES.fullmatch(first) or first in parts else [first, *parts]
    if _CHORES.fullmatch(first):
        return None
    return [] if "$" in first else [first]  # with no goal, make takes the first itself


def _outermost(code: StudyCode, name: str) -> list[str]:
    found = (path for path in code.files.named(name) if path in code.scripts)
    return [path for path in found if path.count("/") <= _MAX_DEPTH]


def _pipeline(
    tool: str, found: list[str], folder: str, command: str, unforced: str | None = None
) -> FoundSteps:
    path = found[0]
    step = StudyStep(name=path, command=command, folder=folder, script=path, unforced=unforced)
    others = [other for other in found[1:] if other.count("/") == path.count("/")]
    return FoundSteps(f"{path} is a {tool} pipeline.", [step], others=others)
