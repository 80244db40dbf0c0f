"""The full check of a study, which `reproduce` and the last stage of `research` both make."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from reproof.researcher.manuscript.check import PapersCheck
from reproof.researcher.reproduce.metrics_control import check_data_use
from reproof.researcher.reproduce.papers import check_study_papers, paper_findings
from reproof.researcher.reproduce.provenance import Provenance
from reproof.researcher.reproduce.regeneration import Regeneration, produced_metrics, regenerate
from reproof.researcher.reproduce.result import (
    ChangedData,
    DataUse,
    Details,
    StudyCheck,
    WithoutData,
)
from reproof.researcher.reproduce.results_control import check_results_use_data
from reproof.researcher.reproduce.verdict import (
    RULE_VERSION,
    DataResponse,
    StudyJudgement,
    StudyVerdict,
    conclude,
    judge,
    judge_results,
    list_some,
    with_metrics_row,
)
from reproof.researcher.results.comparison import Tolerance, differences
from reproof.researcher.results.metrics import Metrics, parse_metrics, reportable
from reproof.researcher.results.outcome import ResultFile, ResultStatus
from reproof.researcher.study.contents.code import StudyCode
from reproof.researcher.study.contents.files import StudyFiles
from reproof.researcher.study.contents.shipped_results import own_layout_results
from reproof.researcher.study.options import RunOptions
from reproof.researcher.study.runs.causes import NO_RESULTS
from reproof.researcher.study.runs.execution import Study
from reproof.researcher.study.runs.freshness import FreshRun, run_afresh, step_runs
from reproof.researcher.study.workflows.entry_scripts import OwnLayout
from reproof.shared.blobs import Blob, blobs_in
from reproof.shared.jobs.context.sandboxes import Environment
from reproof.shared.jobs.context.task_context import RequestT, TaskContext
from reproof.shared.text import printable

_NAME = "the claimed metrics file"
_NO_CONTROL = "This run was not made, because the claimed metrics did not match."
_NOT_SENT = (
    "It was not sent: it is too large, looks like a secret, links outside the study, or has an"
    " invisible character in its name."
)


def check_study(
    task: TaskContext[RequestT],
    environment: Environment,
    files: Mapping[str, Blob],
    claimed: Blob,
    rules: RunOptions,
    phase: str,
    *,
    decisive: Collection[str] = (),
    strict: bool = False,
) -> StudyCheck:
    """Run and judge a study in Reproof's own layout, in an environment that has its packages.

    The code gets only the `code/` and `data/` of `files`. See `judge_study` for the rest.
    """
    code = StudyCode(StudyFiles(task.blobs, {**files, rules.metrics_file: claimed}))
    steps, shipped = OwnLayout.steps().steps, own_layout_results(code, (), ())
    study = Study(task, environment, code, steps, shipped, rules, own_layout=True)
    task.note(f"Running {steps[0].name}")
    first = run_afresh(study, phase)
    return judge_study(study, first, study.files.loose, phase, decisive=decisive, strict=strict)


def judge_study(
    study: Study[RequestT],
    first: FreshRun,
    documents: Mapping[str, Blob],
    phase: str,
    *,
    known: Details | None = None,
    decisive: Collection[str] = (),
    strict: bool = False,
    left_out: Collection[str] = (),
) -> StudyCheck:
    """Compare a run's results, check the `documents`, and run the study on changed data.

    `known` has the plan and the environment. `left_out` names results and documents that were not
    sent. If there are `decisive` metrics, they must respond to the data, whatever the others do.
    With `strict`, the code must write each figure that the paper takes from `results/`, and the
    paper may quote only metrics. Raises `InputError` if the claimed metrics are malformed.
    """
    name, blobs = study.rules.metrics_file, study.task.blobs
    claimed = parse_metrics(study.files.read(name), _NAME) if study.own_layout else {}
    is_failed = study.own_layout and first.execution.failures
    compared = Regeneration(study, [first], {}) if is_failed else regenerate(study, first, phase)
    study, first = compared.study, compared.first
    judgement = _judge_metrics(study, compared, claimed) if study.own_layout else None
    matched = {key: claimed[key] for key in claimed if judgement and key in judgement.matched}

    papers = check_study_papers(study, compared, documents, matched, phase, strict=strict)
    rows = _rows(study, compared, papers)
    rows += [
        ResultFile(path=p, status=ResultStatus.NOT_COMPARED, detail=_NOT_SENT) for p in left_out
    ]
    causes = first.causes or (() if rows else (NO_RESULTS,))
    findings = replace(
        paper_findings(papers, study.own_layout, must_draw=strict and not is_failed),
        results=[row for row in rows if not (judgement and row.path == name)],
        causes=() if judgement else causes,
        widened=[p for p in compared.with_status(ResultStatus.SAME) if study.is_widened(p)],
    )
    judgement = judgement or judge_results(rows, has_failed_steps=bool(first.causes))

    so_far = conclude(judgement, findings, data_analysis=False).verdict
    without_data, changed = _controls(study, compared, judgement, so_far, matched, decisive, phase)
    if changed:
        findings = replace(findings, data_response=changed.outcome, data_detail=changed.detail)
    judgement = conclude(judgement, findings, study.rules.data_analysis)

    found = {"results": tuple(rows), "numbers": papers.numbers, "causes": causes}
    details = _with_run(known or Details(), compared).model_copy(update=found)
    has_metrics = study.own_layout and produced_metrics(study, first.execution)[1] is None
    produced = study.fresh_content(first.execution, name) if has_metrics else None
    return StudyCheck(
        rule_version=RULE_VERSION,
        verdict=judgement.verdict,
        detail=reportable(judgement.detail),
        matched=tuple(i for i, key in enumerate(claimed) if key in matched),
        produced=blobs.put(produced) if produced else None,
        output=blobs.put(first.execution.decisive.output),
        claimed=study.files.loose[name] if study.own_layout else None,
        manuscript=papers.manuscript,
        without_data=without_data,
        changed_data=changed,
        timings=tuple(reportable(key) for key in claimed if key in judgement.timings),
        documents=papers.documents,
        details=blobs.put(details.model_dump_json().encode()),
        pictures=tuple(dict.fromkeys(blobs_in(details))),
    )


def _with_run(known: Details, compared: Regeneration) -> Details:
    """Add the steps, and what the comparison has added to the environment."""
    if built := known.environment:
        notes = dict.fromkeys((*built.notes, *map(printable, compared.study.needs.notes)))
        built = built.model_copy(update={"notes": tuple(notes)})
    return known.model_copy(update={"environment": built, "steps": step_runs(compared.first)})


def _judge_metrics(
    study: Study[RequestT], compared: Regeneration, claimed: Metrics
) -> StudyJudgement:
    run = compared.first.execution
    produced, problem = produced_metrics(study, run)
    later = (produced_metrics(study, again.execution)[0] for again in compared.runs[1:])
    unstable = (d.place for each in later for d in differences(produced, each, Tolerance(0, 0)))
    judgement = judge(claimed, run.decisive, produced, study.tolerance, frozenset(unstable))
    if problem and not run.failures:
        return replace(judgement, detail=f"{judgement.detail} {problem}.")
    row = compared.rows.get(study.rules.metrics_file)
    return with_metrics_row(judgement, claimed, row) if row else judgement


def _rows(study: Study[RequestT], compared: Regeneration, papers: PapersCheck) -> list[ResultFile]:
    """Put the metrics first, and drop the parts of a TeX paper that are typed, not generated."""
    name = study.rules.metrics_file
    rows = [
        row
        for path, row in compared.rows.items()
        if row.status is not ResultStatus.NOT_REGENERATED
        or not (path in papers.files and path.endswith(".tex"))
        or (not study.own_layout and re.search(r"(?i)(^|/)(results?|outputs?)/", path))
    ]
    if study.own_layout and name not in compared.rows:
        rows.append(ResultFile(path=name, status=ResultStatus.NOT_REGENERATED))
    return sorted(rows, key=lambda row: row.path != name)


def _controls(
    study: Study[RequestT],
    compared: Regeneration,
    judgement: StudyJudgement,
    so_far: StudyVerdict,
    matched: Metrics,
    decisive: Collection[str],
    phase: str,
) -> tuple[WithoutData | None, ChangedData | None]:
    found = Provenance(study, compared)
    if not study.own_layout:
        if so_far is StudyVerdict.REPRODUCED or (found.results and study.rules.data_analysis):
            return None, check_results_use_data(study, found, compared.first, phase)
        return None, None
    if not matched or judgement.verdict not in (StudyVerdict.REPRODUCED, StudyVerdict.PARTIAL):
        return WithoutData(outcome=DataUse.NOT_RUN, detail=_NO_CONTROL), None
    empty, changed = check_data_use(study, matched, compared.first.execution, decisive, phase)
    if changed.outcome is DataResponse.NO_DATA and (typed := found.typed_statistics(matched)):
        detail = f"The value of {reportable(list_some(typed))} is typed in the code."
        return empty, ChangedData(outcome=DataResponse.UNCHANGED, detail=detail)
    # The metrics do not vouch for a number that the code types into another result.
    is_passed = changed.outcome in (DataResponse.RESPONDS, DataResponse.NO_DATA)
    if is_passed and (found.typed_values or any(map(found.is_all_typed, found.results))):
        others = check_results_use_data(study, found, compared.first, f"{phase}-results")
        return empty, others if others.outcome is DataResponse.UNCHANGED else changed
    return empty, changed
