"""A reproduction is one task: prepare, run, judge."""

import shlex
from dataclasses import replace
from pathlib import PurePosixPath

from reproof.researcher.reproduction.events import ReproductionJudged
from reproof.researcher.reproduction.metrics import MAX_METRICS_BYTES, Metrics, parse_metrics
from reproof.researcher.reproduction.request import SCRIPT, ReproduceRequest
from reproof.researcher.reproduction.verdict import RULE_VERSION, Tolerance, judge
from reproof.shared.blobs import Blob, Blobs
from reproof.shared.errors import InputError, ReproofError
from reproof.shared.jobs.installs import Install, install
from reproof.shared.jobs.sandboxes import Session
from reproof.shared.jobs.task import Task
from reproof.shared.sandbox.interface import Command, OversizeError
from reproof.shared.text import printable, tail

_STUDY = "/study"
# Bash can run neither a byte order mark nor CRLF line ends. Such a script loses them first.
_RUN_SCRIPT = rf"""sed -i -e '1s/^\xef\xbb\xbf//' -e 's/\r$//' {SCRIPT} &&
if [ "$(head -c 2 {SCRIPT})" = '#!' ]; then chmod +x {SCRIPT} && {SCRIPT}; else bash {SCRIPT}; fi"""


def plan(request: ReproduceRequest, blobs: Blobs) -> list[str]:
    _claimed(request, blobs)
    return ["reproduce"]


def reproduce(task: Task[ReproduceRequest]) -> list[ReproductionJudged]:
    request = task.request
    claimed = _claimed(request, task.blobs)

    task.note("Preparing a clean copy of the study")
    study = Install(request.setup, {_STUDY: request.study}, cwd=_STUDY)
    environment = install(task, task.sandboxes.image(), study, "setup")

    task.note(f"Running {tail(request.command or SCRIPT, 1, 80)}")
    with task.sandboxes.open(environment, "reproduce") as session:
        _clear_results(session, request.metrics_file)
        run = session.run(Command(request.command or _RUN_SCRIPT, request.timeout, _STUDY))
        produced, stored, problem = _collect(session, request.metrics_file, task.blobs)

    judgement = judge(claimed, run, produced, Tolerance(request.rtol, request.atol))
    if problem and run.succeeded:
        judgement = replace(judgement, detail=f"{judgement.detail} {printable(problem)}.")
    return [
        ReproductionJudged(
            rule_version=RULE_VERSION,
            verdict=judgement.verdict,
            detail=judgement.detail,
            matched=tuple(i for i, key in enumerate(claimed) if key in judgement.matched),
            produced=stored,
            output=task.blobs.put(run.output),
        )
    ]


def _claimed(request: ReproduceRequest, blobs: Blobs) -> Metrics:
    return parse_metrics(blobs.get(request.claimed, MAX_METRICS_BYTES), "the claimed metrics file")


def _clear_results(session: Session, metrics_file: str) -> None:
    """Results that the image, the upload or the set-up brought must not pass for this run's."""
    folders = shlex.join(["results", str(PurePosixPath(metrics_file).parent)])
    script = f"rm -rf -- results {shlex.quote(metrics_file)} && mkdir -p -- {folders}"
    cleared = session.run(Command(script, 300, _STUDY))
    if not cleared.succeeded:
        raise ReproofError(f"cannot clear the results in the sandbox: {tail(cleared.text, 3)}")


def _collect(session: Session, name: str, blobs: Blobs) -> tuple[Metrics, Blob | None, str | None]:
    """The run's metrics and their blob, or else why there are none."""
    try:
        content = session.read(f"{_STUDY}/{name}", MAX_METRICS_BYTES)
        if content is None:
            return {}, None, f"There is no file {name}"
        return parse_metrics(content, name), blobs.put(content), None
    except (InputError, OversizeError) as error:
        return {}, None, str(error)
