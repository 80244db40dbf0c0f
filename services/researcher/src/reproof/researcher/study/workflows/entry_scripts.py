"""Studies with one script that runs everything else."""

import posixpath
import re

from reproof.researcher.study.contents.code import LICENSED, StudyCode
from reproof.researcher.study.contents.files import stem_of, suffix_of
from reproof.researcher.study.options import METRICS_FILE, SCRIPT
from reproof.researcher.study.plan import StudyStep
from reproof.researcher.study.workflows.commands import step_for
from reproof.researcher.study.workflows.protocol import FoundSteps

_EVERYTHING = r"(run|make|do|build)[_ -]?(all|everything|me)|reproduce|replicate|master"
_RANKS = (
    rf"(\d+[_ .-]*|_)?({_EVERYTHING})([_ -]?(all|script|file))?(\.\w+)?",
    r"(run|main|make|pipeline|run[_-](analysis|analyses|pipeline|experiments))\.(ba)?sh|make\.(r|py)",
    rf"(\d+[_ .-]*)?({_EVERYTHING})[_ -].*\.(sh|py|r)",
)
_MAX_DEPTH = 2


class OwnLayout:
    """Reproof's own layout, which `research` writes. Only `code/` and `data/` are run."""

    name = "reproof"

    def find(self, code: StudyCode) -> FoundSteps | None:
        if SCRIPT not in code.files or METRICS_FILE not in code.files:
            return None
        return self.steps()

    @staticmethod
    def steps() -> FoundSteps:
        step = StudyStep(name=SCRIPT, command=SCRIPT, script=SCRIPT)
        return FoundSteps(f"The study has {SCRIPT} and a metrics file.", [step])


class CodeOcean:
    """A Code Ocean capsule, whose code expects the folders /code, /data and /results."""

    name = "codeocean"

    def find(self, code: StudyCode) -> FoundSteps | None:
        is_capsule = not code.files.folders.isdisjoint((".codeocean", "environment", "metadata"))
        names = ("code/run", "code/run.sh") if is_capsule else ("code/run",)
        path = next((name for name in names if name in code.scripts), None)
        if path is None:
            return None
        step = step_for(code, path, folder="code")
        links = 'mkdir -p ../data ../results && ln -sn "${PWD%/code}"/{code,data,results} /'
        step = step.model_copy(update={"command": f"{links}; {step.command}"})
        return FoundSteps(f"{path} is the entry point of a Code Ocean capsule.", [step])


class RunAll:
    """A script with a name such as `run_all.sh`, `reproduce.py` or `00_master.R`."""

    name = "run_all"

    def find(self, code: StudyCode) -> FoundSteps | None:
        ranked = sorted(
            (rank, path.count("/"), path)
            for path in code.scripts
            for rank, pattern in enumerate(_RANKS)
            if re.fullmatch(pattern, posixpath.basename(path), re.I)
            and path.count("/") <= _MAX_DEPTH
            and suffix_of(path) not in (*LICENSED, ".smk", ".mk")
            and not re.search(r"(^|[/_-])(tests?|docs)([/_.-]|$)", path)
        )
        # One that only starts a pipeline's part, or that another one runs, is not the entry point.
        users = [code.scripts[path] for *_, path in ranked]
        users += [code.scripts[p] for p in code.files.named("makefile") if p in code.scripts]
        entries = [r for r in ranked if not any(user.uses(r[2]) for user in users)]
        if not entries:
            return None
        rank, depth, first = entries[0]
        # `reproduce_figure1.py` and `reproduce_table2.py` are parts, and all of them are run.
        is_part = rank == len(_RANKS) - 1
        chosen = [
            path
            for *place, path in entries
            if place == [rank, depth]
            and (is_part or path == first or (depth and stem_of(path) == stem_of(first)))
        ]
        return FoundSteps(
            f"By its name, {' and '.join(chosen[:3])} runs the study.",
            [step_for(code, path) for path in chosen],
            others=[path for *_, path in entries if path not in chosen],
        )
