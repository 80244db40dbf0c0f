"""The platform's check of a study, for `reproduce` and for research runs alike.

result = check_study(task, environment, files, files[METRICS_FILE], Rules(), "check-1")
task.record(MyEvent(result=result))                # a `Value`, with its blobs
reproduction = summarise(result, blobs)            # report.py: the keys of a report
blocks = describe_reproduction(reproduction)       # describe.py
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from reproof.researcher.manuscript import layout
from reproof.researcher.manuscript.build import BuildStatus, build_pdf
from reproof.researcher.manuscript.macros import parse_about
from reproof.researcher.manuscript.tracing import Tracing, trace
from reproof.researcher.reproduction.execution import Execution, execute
from reproof.researcher.reproduction.metrics import (
    MAX_METRICS_BYTES,
    Metrics,
    parse_metrics,
    reportable,
)
from reproof.researcher.reproduction.request import Rules
from reproof.researcher.reproduction.result import (
    DataUse,
    Figure,
    ManuscriptCheck,
    Result,
    WithoutData,
)
from reproof.researcher.reproduction.verdict import (
    RULE_VERSION,
    Findings,
    Tolerance,
    Verdict,
    conclude,
    judge,
    matching,
)
from reproof.shared.blobs import Blob
from reproof.shared.errors import InputError
from reproof.shared.jobs.sandboxes import Environment
from reproof.shared.jobs.task import RequestT, Task
from reproof.shared.text import tail

_NAME = "the claimed metrics file"


def check_study(
    task: Task[RequestT],
    environment: Environment,
    files: Mapping[str, Blob],
    claimed: Blob,
    rules: Rules,
    phase: str,
    *,
    decisive: Collection[str] = (),
    must_draw: bool = False,
) -> Result:
    """Run the code, compare its metrics, run it without data, and check the manuscript.

    `environment` has the packages, and must hold no results. `files` may be a whole workspace:
    the code gets `code/` and `data/`, at /study, and the manuscript is checked if there is one.
    Without TeX the build is `not_checked`, which fails nothing. If the `decisive` metrics all come
    back without data, the others do not excuse it. With `must_draw`, the code must write each
    figure that the paper takes from `results/`. Raises `InputError` if `claimed` is malformed.
    """
    metrics_file = task.blobs.get(claimed, MAX_METRICS_BYTES)
    metrics = parse_metrics(metrics_file, _NAME)

    task.note(f"Running {tail(rules.command or 'code/reproduce.sh', 1, 80)}")
    first = execute(task, environment, files, rules, phase)
    judgement = judge(metrics, first.run, first.metrics, Tolerance(rules.rtol, rules.atol))
    if first.problem and first.run.succeeded:
        judgement = replace(judgement, detail=f"{judgement.detail} {first.problem}.")

    if judgement.verdict is not Verdict.REPRODUCED:
        without_data = WithoutData(outcome=DataUse.NOT_RUN, detail="The metrics did not come back.")
    else:
        without_data = _without_data(
            task, environment, files, metrics, decisive, rules, first, phase
        )

    manuscript = None
    if any(path.startswith(f"{layout.FOLDER}/") for path in files):
        manuscript = check_manuscript(
            task, environment, files, metrics_file, f"{phase}-build", first.paper_files
        )

    findings = _findings(manuscript, without_data)
    if manuscript and must_draw and first.run.succeeded:
        kept = (figure.file for figure in manuscript.figures if not figure.regenerated)
        findings = replace(findings, undrawn=[p for p in kept if p.startswith("results/")])
    judgement = conclude(judgement, findings, rules.data_analysis)
    return Result(
        rule_version=RULE_VERSION,
        verdict=judgement.verdict,
        detail=judgement.detail,
        matched=tuple(i for i, key in enumerate(metrics) if key in judgement.matched),
        produced=first.metrics_file,
        output=task.blobs.put(first.run.output),
        claimed=claimed,
        manuscript=manuscript,
        without_data=without_data,
    )


def check_manuscript(
    task: Task[RequestT],
    environment: Environment,
    files: Mapping[str, Blob],
    metrics_file: bytes | None,
    phase: str,
    written: Mapping[str, Blob] | None = None,
) -> ManuscriptCheck:
    """Build and trace, with no re-execution.

    Of the files that a re-execution has `written`, figures replace the study's. Text never does,
    since the study's own is the claim.
    """
    task.note("Checking the manuscript")
    fresh = {p: b for p, b in (written or {}).items() if layout.is_figure(p) or p not in files}
    files = {**files, **fresh}
    build = build_pdf(task, environment, files, metrics_file, phase)
    try:
        metrics = parse_metrics(metrics_file, _NAME) if metrics_file else {}
        if metrics_file:
            parse_about(metrics_file, _NAME)
        read = build.read if build.pdf else ()
        tracing = trace(layout.Contents(files, task.blobs), metrics, read)
    except InputError as error:
        tracing = Tracing(problems=(reportable(str(error)),))
    figures = (Figure(file=p, regenerated=p in fresh) for p in build.read if layout.is_figure(p))
    return ManuscriptCheck(tracing=tracing, build=build, figures=tuple(figures))


def _without_data(
    task: Task[RequestT],
    environment: Environment,
    files: Mapping[str, Blob],
    claimed: Metrics,
    decisive: Collection[str],
    rules: Rules,
    first: Execution,
    phase: str,
) -> WithoutData:
    if not rules.data_analysis and not (first.had_data and rules.without_data):
        detail = "It was turned off." if first.had_data else "The study has no data."
        return WithoutData(outcome=DataUse.NOT_RUN, detail=detail)
    second = first
    if first.had_data:
        task.note("Running it again with data/ empty")
        second = execute(task, environment, files, rules, f"{phase}-no-data", with_data=False)
    # However it ends: a script may write its numbers first and miss the data afterwards.
    same = matching(claimed, second.metrics, Tolerance(rules.rtol, rules.atol))
    return WithoutData(
        outcome=DataUse.SAME_METRICS if same.issuperset(decisive or claimed) else DataUse.NEEDED,
        detail=f"{len(same)} of {len(claimed)} claimed metrics come back.",
        unchanged=tuple(reportable(key[:200]) for key in claimed if key in same)[:100],
    )


def _findings(manuscript: ManuscriptCheck | None, without_data: WithoutData) -> Findings:
    findings = Findings(same_without_data=without_data.outcome is DataUse.SAME_METRICS)
    if manuscript is None:
        return findings
    build, tracing = manuscript.build, manuscript.tracing
    return replace(
        findings,
        untraced=[f"{number.text} ({number.file}:{number.line})" for number in tracing.untraced],
        unreadable=tracing.problems,
        build_problems=build.problems if build.status is BuildStatus.FAILED else (),
        build_unchecked=build.status is BuildStatus.NOT_CHECKED,
    )
