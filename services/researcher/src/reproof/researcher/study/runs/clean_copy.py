"""Prepares a sandbox for one run: the study is there, and the files that it must write are not."""

import json
import re
import shlex
from collections.abc import Collection, Iterable, Iterator
from importlib.resources import files

from reproof.researcher.study.contents.code import (
    StudyCode,
    notebook_cells,
    parse_notebook,
)
from reproof.researcher.study.contents.files import folder_of, items_of, joined, suffix_of, table_of
from reproof.researcher.study.environment.building import STUDY
from reproof.researcher.study.environment.needs import PathLink
from reproof.researcher.study.options import SCRIPT
from reproof.researcher.study.workflows.commands import working_folder
from reproof.shared.archives import File, Link, Member
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.context.sandboxes import RecordedSandbox
from reproof.shared.sandbox.interface import Command
from reproof.shared.text import tail

RUN_FOLDER = "/tmp/reproof-run"
STARTED = f"{RUN_FOLDER}/started"
"""An empty file that is newer than all of the study's files, until the run changes them."""

_MANAGERS = ("conda", "mamba", "micromamba", "uv", "poetry", "pipenv", "pixi", "calkit")
# Tools find a project's top folder by its .git, and DVC needs one.
_GIT = "git init -q && git -c user.name=reproof -c user.email= commit -q --allow-empty -m study"
_LINK = 'at=${0/#\\~/$HOME}; mkdir -p -- "$(dirname -- "$at")" && ln -sT -- "$1" "$at"'


def step_variables(code: StudyCode) -> dict[str, str]:
    shell = (script.text for script in code.scripts.values() if "shell" in script.languages)
    makes_venv = any(re.search(r"-m venv|\bvirtualenv ", text) for text in shell)
    variables = {"BASH_ENV": f"{RUN_FOLDER}/before_each_step.sh"}
    return variables | ({"REPROOF_MAKES_VENV": "1"} if makes_venv else {})


def prepare_copy(
    session: RecordedSandbox,
    code: StudyCode,
    withheld: Collection[str],
    links: Iterable[PathLink],
    *,
    own_layout: bool,
) -> None:
    """Remove the `withheld` files, wherever they came from. A notebook loses only its outputs."""
    notebooks = [path for path in withheld if path in code.scripts and suffix_of(path) == ".ipynb"]
    scripts = [
        path
        for path, script in code.scripts.items()
        if path not in withheld
        and (suffix_of(path) in (".sh", ".bash", "") or code.files.text(path).startswith("#!"))
    ]
    lists = {
        "withheld": sorted(set(withheld) - set(notebooks)),
        "folders": sorted({folder_of(path) for path in withheld} | set(_output_folders(code))),
        "scripts": [*scripts, *[SCRIPT] * own_layout],
        "links": [part for link in links for part in _places(link)],
    }
    session.put(
        [*_helpers(), *(File(n, "\0".join(p).encode()) for n, p in lists.items())], RUN_FOLDER
    )
    if notebooks:
        session.write({path: _without_outputs(code.files.text(path)) for path in notebooks}, STUDY)
    if environments := [] if own_layout else list(_authors_environments(code)):
        session.put(environments, STUDY)
    steps = [
        "rm -rf results && mkdir results" if own_layout else f"{{ {_GIT} || true; }} &> /dev/null",
        f"xargs -0r rm -rf -- < {RUN_FOLDER}/withheld",
        f"xargs -0r mkdir -p -- < {RUN_FOLDER}/folders",
        # A zip loses the mode, and bash cannot run a script with a byte order mark or CRLF.
        rf"""while IFS= read -rd '' script || [ -n "$script" ]; do
            [ -f "$script" ] && chmod +x -- "$script" &&
            LC_ALL=C grep -qE $'^\xef\xbb\xbf|\r$' -- "$script" &&
            sed -i -e '1s/^\xef\xbb\xbf//' -e 's/\r$//' -- "$script"; script=
        done < {RUN_FOLDER}/scripts""",
        f"{{ xargs -0r -n 2 bash -c {shlex.quote(_LINK)} < {RUN_FOLDER}/links || true; }}",
        # The file system's clock ticks every few milliseconds, and later changes must be newer.
        f"touch {STARTED} && sleep 0.011",
    ]
    cleared = session.run(Command(" && ".join(steps), 300, STUDY))
    if not cleared.succeeded:
        raise ReproofError(f"cannot clear the results in the sandbox: {tail(cleared.text, 3)}")


def _places(link: PathLink) -> Iterator[str]:
    """Yield each place for the link, and then its target."""
    target = joined(STUDY, link.target)
    if link.spelled.startswith(("/", "~/")):
        yield from (link.spelled, target)
        return
    # A path such as C:/me is relative here, and the code may use it again after it has gone there.
    for folder in dict.fromkeys((joined(STUDY, link.folder), target)):
        yield from (f"{folder}/{link.spelled}", target)
        if suffix_of(target) or ":" not in link.spelled:
            return


def _output_folders(code: StudyCode) -> Iterator[str]:
    """Git keeps no empty folder, so yield those that code writes to without making them."""
    yield "."
    if any(re.search(r"mkdir|makedirs|dir[._]create", s.text) for s in code.scripts.values()):
        return
    for script in code.scripts.values():
        paths = [p for p in script.written_paths if re.fullmatch(r"[\w.][\w./-]*/[^/]+", p)]
        for path in paths:
            start = folder_of(script.path) if script.is_literate else working_folder(code, script)
            if not (folder := folder_of(joined(start, path))).startswith(".."):
                yield from () if folder in code.files else (folder,)


def _authors_environments(code: StudyCode) -> Iterator[Member]:
    """Let a script that activates its author's virtual environment use the one that is active."""
    if "REPROOF_MAKES_VENV" in step_variables(code):
        return
    shell = " ".join(s.text for s in code.scripts.values() if "shell" in s.languages)
    for name in sorted(set(re.findall(r"(?<![\w/.])(?:\./)?(\.?v?env)/bin/", shell))):
        if name not in code.files and name not in code.files.folders:
            yield File(f"{name}/bin/activate", b"deactivate() { :; }\n")
            for program in ("python", "python3", "pip"):
                yield File(
                    f"{name}/bin/{program}", f'#!/bin/sh\nexec {program} "$@"\n'.encode(), True
                )


def _helpers() -> Iterator[Member]:
    for name in ("before_each_step.sh", "already_built.sh", "profile.R"):
        yield File(name, files(__package__).joinpath(name).read_bytes(), executable=True)
    yield from (Link(f"bin/{name}", "../already_built.sh") for name in _MANAGERS)
    yield File("bin/python", b'#!/bin/sh\nexec python3 "$@"\n', executable=True)
    yield File("bin/activate", b"")
    yield File("colab/google/colab.py", files(__package__).joinpath("colab.py").read_bytes())
    yield File("src/contrib/PACKAGES", b"")


def _without_outputs(text: str) -> bytes:
    """Clear a notebook. A cell may fail again if it failed for its author, or was never run."""
    notebook = parse_notebook(text)
    for cell in notebook_cells(notebook):
        outputs = [table_of(output).get("output_type") for output in items_of(cell.get("outputs"))]
        was_run = outputs or cell.get("execution_count") or cell.get("prompt_number")
        if "error" in outputs or "pyerr" in outputs or not was_run:
            metadata = cell["metadata"] = table_of(cell.get("metadata"))
            tags = [tag for tag in items_of(metadata.get("tags")) if tag != "raises-exception"]
            metadata["tags"] = [*tags, "raises-exception"]
        cell["outputs"] = []
        if "execution_count" in cell:
            cell["execution_count"] = None
    return json.dumps(notebook, indent=1).encode() if notebook else text.encode()
