"""One run of a study's code in a clean sandbox, and what it wrote."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from reproof.researcher.manuscript import layout
from reproof.researcher.reproduction.metrics import MAX_METRICS_BYTES, Metrics, parse_metrics
from reproof.researcher.reproduction.request import SCRIPT, Rules
from reproof.shared.archives import File, Folder, Member, store_archive
from reproof.shared.blobs import Blob, Blobs
from reproof.shared.errors import InputError, ReproofError
from reproof.shared.jobs.sandboxes import Environment, Session
from reproof.shared.jobs.task import RequestT, Task
from reproof.shared.sandbox.interface import Command, Outcome, OversizeError
from reproof.shared.text import printable, tail

STUDY = "/study"
# Bash can run neither a byte order mark nor CRLF line ends. Such a script loses them first.
_RUN_SCRIPT = rf"""sed -i -e '1s/^\xef\xbb\xbf//' -e 's/\r$//' {SCRIPT} &&
if [ "$(head -c 2 {SCRIPT})" = '#!' ]; then chmod +x {SCRIPT} && {SCRIPT}; else bash {SCRIPT}; fi"""
_EMPTY_DATA = "if [ -L data ]; then rm data; fi; mkdir -p data && find data ! -type d -delete"


@dataclass(frozen=True)
class Execution:
    run: Outcome
    metrics: Metrics
    metrics_file: Blob | None
    problem: str | None
    """Why there are no metrics."""
    had_data: bool
    paper_files: dict[str, Blob]
    """The figures and tables that it wrote."""


def execute(
    task: Task[RequestT],
    environment: Environment,
    files: Mapping[str, Blob],
    rules: Rules,
    phase: str,
    *,
    with_data: bool = True,
) -> Execution:
    paper = layout.paper_files(files)
    with task.sandboxes.open(environment, phase) as session:
        session.unpack(store_archive(_members(files, task.blobs), task.blobs), STUDY)
        had_data = _prepare(session, rules.metrics_file, paper, with_data=with_data)
        run = session.run(Command(rules.command or _RUN_SCRIPT, rules.timeout, STUDY))
        metrics, stored, problem = _collect(session, rules.metrics_file, task.blobs)
        wanted = paper and with_data and run.succeeded
        written = dict(_paper_files(session, task.blobs)) if wanted else {}
    return Execution(run, metrics, stored, problem, had_data, written)


def _members(files: Mapping[str, Blob], blobs: Blobs) -> Iterator[Member]:
    yield Folder("code")
    for path, blob in sorted(files.items()):
        if path.startswith(("code/", "data/")) and "__pycache__" not in path.split("/"):
            with blobs.open(blob) as content:
                executable = content.read(4).startswith((b"#!", b"\x7fELF"))
                yield File(path, content, executable)


def _prepare(
    session: Session, metrics_file: str, paper: Mapping[str, Blob], *, with_data: bool
) -> bool:
    """Results that the image, the upload or the set-up brought must not pass for this run's.

    Tells whether there is any data.
    """
    outputs = [metrics_file, *(p for p in paper if layout.is_figure(p) or p.startswith("results/"))]
    folders = sorted({"results", *(str(PurePosixPath(path).parent) for path in outputs)})
    steps = [
        f"rm -rf -- results {shlex.quote(metrics_file)}",
        f"mkdir -p -- {shlex.join(folders)}",
        "true" if with_data else f"{{ {_EMPTY_DATA}; }}",
        "{ find -H data ! -type d 2>/dev/null | head -n 1; }",
    ]
    cleared = session.run(Command(" && ".join(steps), 300, STUDY))
    if not cleared.succeeded:
        raise ReproofError(f"cannot clear the results in the sandbox: {tail(cleared.text, 3)}")
    return bool(cleared.output.strip())


def _collect(session: Session, name: str, blobs: Blobs) -> tuple[Metrics, Blob | None, str | None]:
    """The run's metrics and their blob, or else why there are none."""
    try:
        content = session.read(f"{STUDY}/{name}", MAX_METRICS_BYTES)
        if content is None:
            return {}, None, f"There is no file {name}"
        return parse_metrics(content, name), blobs.put(content), None
    except (InputError, OversizeError) as error:
        return {}, None, printable(str(error))


def _paper_files(session: Session, blobs: Blobs) -> Iterator[tuple[str, Blob]]:
    folders = shlex.join([layout.FOLDER, *layout.FIGURE_FOLDERS])
    listing = session.run(Command(f"find {folders} -type f 2>/dev/null", 60, STUDY)).text
    paths = sorted(p for p in listing.split("\n") if p.isprintable() and layout.is_paper_file(p))
    room = layout.MAX_TOTAL_BYTES
    for path in paths[: layout.MAX_FILES]:
        with suppress(OversizeError):  # the build then has the study's own, and says so
            if content := session.read(f"{STUDY}/{path}", min(room, layout.MAX_FILE_BYTES)):
                room -= len(content)
                yield path, blobs.put(content)
