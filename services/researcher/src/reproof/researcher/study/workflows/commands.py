"""The command that runs one script, and the folder that it expects to run in."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from reproof.researcher.study.contents.code import LICENSED, LITERATE, Script, StudyCode
from reproof.researcher.study.contents.files import folder_of, joined, suffix_of
from reproof.researcher.study.plan import StudyStep

_INTERPRETERS = {"python": "python", "r": "Rscript", "julia": "julia", "shell": "bash"}
_LICENSED_COMMANDS = {
    ".do": "stata -b do {}",
    ".m": "matlab -batch \"run('{}')\"",
    ".sas": "sas {}",
    ".sps": "spss {}",
    ".nb": "wolframscript -file {}",
}
_RUNNABLE = (".py", ".r", ".sh", ".jl", *LITERATE, *LICENSED)
_KERNELS = {"python": "python3", "r": "ir"}
_DOCUMENTS = {
    ".rmd": "Rscript -e 'rmarkdown::render(commandArgs(TRUE))'",
    ".qmd": "quarto render",
}


def is_runnable(code: StudyCode, path: str) -> bool:
    return path in code.scripts and suffix_of(path) in _RUNNABLE


def step_for(
    code: StudyCode, path: str, arguments: Sequence[str] = (), folder: str | None = None
) -> StudyStep:
    script, suffix = code.scripts[path], suffix_of(path)
    folder = folder_of(path) if suffix in LITERATE else folder or working_folder(code, script)
    relative = posixpath.relpath(path, folder)
    target = shlex.join([f"./{relative}" if relative.startswith("-") else relative, *arguments])
    if suffix == ".ipynb":
        command = f"run-notebook {shlex.quote(_KERNELS.get(min(script.languages), ''))} {target}"
    elif suffix in _DOCUMENTS:
        command = f"{_DOCUMENTS[suffix]} {target}"
    elif suffix in LICENSED:
        command = _LICENSED_COMMANDS[suffix].format(target)
    elif "python" in script.languages and "get_ipython" in script.names:
        command = f"ipython {target}"
    else:
        command = f"{_INTERPRETERS[min(script.languages)]} {target}"
    name = " ".join([path, *arguments])
    return StudyStep(
        name=name, command=command, folder=folder, script=path, licensed=LICENSED.get(suffix)
    )


def working_folder(code: StudyCode, script: Script) -> str:
    """Return the folder, from the script's own up to the top, in which most of its paths exist."""
    parts = script.path.split("/")[:-1]
    folders = ["/".join(parts[:depth]) or "." for depth in range(len(parts) + 1)]
    words = re.findall(r"[\w./-]+", script.text) if "shell" in script.languages else ()
    paths = {p for p in (*script.strings, *words) if not p.startswith("/") and p.strip("./")}
    files = code.files

    def existing(folder: str) -> int:
        return sum(
            2 * (joined(folder, path) in files)
            + (joined(folder, path) in files.folders)
            + ("/" in path and folder_of(joined(folder, path)) in files.folders - {"."})
            for path in paths
        )

    return max(folders, key=existing)
