"""Gives each shipped result its row, running the study again where something differs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reproof.researcher.reproduce.fonts import with_core_fonts
from reproof.researcher.results.figure_runs import FigureJudge
from reproof.researcher.results.metrics import MAX_METRICS_BYTES, Metrics, parse_metrics
from reproof.researcher.results.outcome import MAX_RUNS, ResultFile, ResultStatus
from reproof.researcher.results.result_files import (
    MAX_RESULT_BYTES,
    compare_result,
    holds_results,
    is_identical,
)
from reproof.researcher.study.contents.files import fits_pattern, stem_of, suffix_of
from reproof.researcher.study.contents.shipped_results import (
    PICTURES,
    SAVED_OBJECTS,
    is_comparable,
    is_result,
    is_run_in_own_layout,
    looks_derived,
)
from reproof.researcher.study.runs.execution import Execution, Study
from reproof.researcher.study.runs.freshness import FreshRun, possibly_read, run_once
from reproof.shared.errors import InputError
from reproof.shared.jobs.context.task_context import RequestT
from reproof.shared.text import printable

_DECLARED = (
    "The study's reproof.toml calls it an input, so it was not checked. --input accepts that."
)
_IN_LFS = "The study has only a Git LFS pointer to it. `git lfs pull` gets the file."
_TOO_WIDE = (
    "It matches only within the wide tolerance that the study's reproof.toml sets."
    " --tolerance accepts that."
)


@dataclass(frozen=True)
class Regeneration:
    """How the results that the runs wrote compare with the shipped ones."""

    study: Study[Any]
    """In the environment that the runs had."""
    runs: Sequence[FreshRun]
    """They were all given the same files."""
    rows: Mapping[str, ResultFile]

    @property
    def first(self) -> FreshRun:
        return self.runs[0]

    @property
    def confirmed(self) -> list[str]:
        """The results that are the same. What Reproof's own layout keeps in `data/` is none."""
        same = self.with_status(ResultStatus.SAME)
        return [p for p in same if not (self.study.own_layout and is_run_in_own_layout(p))]

    @property
    def unlike_figures(self) -> int:
        return sum(not pair.same for row in self.rows.values() for pair in row.pictures)

    def with_status(self, status: ResultStatus) -> list[str]:
        return [path for path, row in self.rows.items() if row.status is status]


def regenerate(study: Study[RequestT], first: FreshRun, phase: str) -> Regeneration:
    """Compare the results, and tell those that vary from those that differ in the same way."""
    judge = FigureJudge(study.task.blobs)
    compared = _compare_all(study, [first], {}, judge)
    if compared.unlike_figures and (with_fonts := with_core_fonts(study, f"{phase}-fonts")):
        study.task.note("Running it again with the fonts of Windows and macOS")
        other = run_once(with_fonts, first.withheld, first.unforced, f"{phase}-with-fonts")
        redrawn = _compare_all(with_fonts, [other], {}, judge)
        if other.fresh >= first.fresh and redrawn.unlike_figures < compared.unlike_figures:
            study, first, compared = with_fonts, other, redrawn
    differing = len(compared.with_status(ResultStatus.DIFFERENT))
    if differing and (inputs := possibly_read(study, first)):
        study.task.note("Running it again with the shipped files that it does not write")
        other = run_once(study, first.withheld - inputs, first.unforced, f"{phase}-with-inputs")
        with_inputs = _compare_all(study, [other], {}, judge)
        if len(with_inputs.with_status(ResultStatus.DIFFERENT)) < differing:
            first, compared = other, with_inputs
    while len(compared.runs) < MAX_RUNS and any(
        r.needs_another_run for r in compared.rows.values()
    ):
        study.task.note("Running it again, to see whether what differs also varies")
        name = f"{phase}-again{'' if len(compared.runs) == 1 else f'-{len(compared.runs)}'}"
        again = run_once(study, first.withheld, first.unforced, name)
        compared = _compare_all(study, [*compared.runs, again], compared.rows, judge)
    return compared


def produced_metrics(study: Study[RequestT], run: Execution) -> tuple[Metrics, str | None]:
    """Return the metrics that a run wrote, or else the reason why there are none."""
    name = study.rules.metrics_file
    if name not in run.written:
        return {}, f"There is no file {name}"
    content = study.fresh_content(run, name)
    if content is None or len(content) > MAX_METRICS_BYTES:
        return {}, f"{name} is larger than the limit of {MAX_METRICS_BYTES >> 20} MiB"
    try:
        return parse_metrics(content, name), None
    except InputError as error:
        return {}, printable(str(error))


def _compare_all(
    study: Study[RequestT],
    runs: Sequence[FreshRun],
    earlier: Mapping[str, ResultFile],
    judge: FigureJudge,
) -> Regeneration:
    first, shipped, rows = runs[0], study.shipped, {}
    # The run could not do without these, so its results rest on what the author computed.
    stored = shipped.caches | {path for path in shipped.possible if looks_derived(path)}
    stored -= first.withheld | study.never_given
    for path in sorted({*shipped.claims, *first.fresh, *first.stale, *stored}):
        if path in first.fresh and path in shipped.caches:
            continue
        is_settled = path in earlier and _is_settled(study, earlier[path], runs)
        if row := earlier[path] if is_settled else _row(study, path, runs, judge):
            rows[path] = row if is_settled else _with_place(row, first)
    for path in sorted(filter(is_comparable, shipped.declared_by_author)):
        if is_result(path) or path in first.execution.written:
            rows[path] = ResultFile(
                path=path, status=ResultStatus.NOT_REGENERATED, detail=_DECLARED
            )
    return Regeneration(study, runs, rows | _duplicates(study, first, rows))


def _with_place(row: ResultFile, run: FreshRun) -> ResultFile:
    if place := run.execution.moved.get(row.path):
        return row.model_copy(update={"detail": f"The run writes it as {place}. {row.detail}"})
    return row


def _is_settled(study: Study[RequestT], row: ResultFile, runs: Sequence[FreshRun]) -> bool:
    """Whether the result was the same, and the last run wrote what the first did."""
    first, last = (study.fresh_content(run.execution, row.path) for run in (runs[0], runs[-1]))
    return row.status is ResultStatus.SAME and bool(first and last and is_identical(first, last))


def _duplicates(
    study: Study[RequestT], run: FreshRun, rows: Mapping[str, ResultFile]
) -> dict[str, ResultFile]:
    """Count a result that the author copied, as to the paper's folder, with its original."""
    files = study.files
    same = {files.digest(p): p for p, row in rows.items() if row.status is ResultStatus.SAME}
    return {
        path: ResultFile(
            path=path,
            status=ResultStatus.SAME,
            detail=f"It is a copy of {original}, which came back.",
        )
        for path in rows.keys() & run.withheld - run.execution.written.keys()
        if (original := same.get(files.digest(path)))
        and (suffix_of(path) in PICTURES or stem_of(path) == stem_of(original))
    }


def _row(
    study: Study[RequestT], path: str, runs: Sequence[FreshRun], judge: FigureJudge
) -> ResultFile | None:
    """Return None for a file that claims nothing."""
    files, first = study.files, runs[0]
    content = files.read(path) if files.size(path) <= MAX_RESULT_BYTES else None
    if content is not None and not holds_results(path, content):
        return None
    if files.is_lfs_pointer(path):
        return ResultFile(path=path, status=ResultStatus.NOT_COMPARED, detail=_IN_LFS)
    if path not in first.fresh:
        is_given = path not in first.withheld | study.never_given
        if (
            is_given
            and path in study.shipped.guessed - first.stale.keys()
            and not looks_derived(path)
        ):
            return None
        usual = (
            "The run reads it, and does not write it." if is_given else "The run did not write it."
        )
        detail = first.stale.get(path, usual)
        return ResultFile(path=path, status=ResultStatus.NOT_REGENERATED, detail=detail)

    fresh = [study.fresh_content(run.execution, path) for run in runs if path in run.fresh]
    if content is None or None in fresh:
        if all(run.execution.written.get(path) == files.digest(path) for run in runs):
            return ResultFile(path=path, status=ResultStatus.SAME, detail="The file is identical.")
        detail = f"Its bytes differ, and it passes the limit of {MAX_RESULT_BYTES >> 20} MiB."
        return ResultFile(path=path, status=ResultStatus.NOT_COMPARED, detail=detail)
    written = [each for each in fresh if each is not None]
    if study.own_layout and path == study.rules.metrics_file:
        written = [_only_claimed(study, content, run.execution) for run in runs]
    row = compare_result(path, content, written, study.tolerance_of(path), judge)
    stated = study.tolerance_of(path, is_capped=False)
    may_fit = row.contradicts_claim and stated != study.tolerance_of(path)
    if (
        may_fit
        and compare_result(path, content, written, stated, judge).status is ResultStatus.SAME
    ):
        unclear = {"status": ResultStatus.UNCLEAR, "claim_in_spread": None, "detail": _TOO_WIDE}
        return row.model_copy(update=unclear)
    is_named = any(fits_pattern(path, pattern) for pattern in study.rules.results)
    is_intermediate = suffix_of(path) in SAVED_OBJECTS and not (is_named or is_result(path))
    return None if is_intermediate and row.status is ResultStatus.NOT_COMPARED else row


def _only_claimed(study: Study[RequestT], claimed: bytes, run: Execution) -> bytes:
    """Return the claimed metrics file with the run's values. More metrics affect no verdict."""
    document = json.loads(claimed)
    metrics = document.get("metrics", document)
    produced = produced_metrics(study, run)[0]
    values = {key: produced[key] for key in metrics if key in produced}
    return json.dumps(values if metrics is document else document | {"metrics": values}).encode()
