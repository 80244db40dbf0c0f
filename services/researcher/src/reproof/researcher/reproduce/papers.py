"""Gives the check of papers its files and the regenerated values, and reads its answer."""

from collections.abc import Mapping
from dataclasses import replace

from reproof.researcher.manuscript import layout
from reproof.researcher.manuscript.build import BuildStatus
from reproof.researcher.manuscript.check import PapersCheck, check_papers
from reproof.researcher.manuscript.documents import is_document
from reproof.researcher.reproduce.regeneration import Regeneration
from reproof.researcher.reproduce.verdict import OtherChecks
from reproof.researcher.results.metrics import Metrics
from reproof.researcher.results.result_files import MAX_RESULT_BYTES, quotable_values
from reproof.researcher.study.contents.code import is_authors
from reproof.researcher.study.contents.files import StudyFiles, suffix_of
from reproof.researcher.study.contents.shipped_results import PICTURES, TABLES
from reproof.researcher.study.runs.execution import Study
from reproof.shared.blobs import Blob, BlobStore
from reproof.shared.jobs.context.task_context import RequestT

_READ_BY_TEX = (".bib", ".bbl", ".cls", ".sty", ".bst", ".bbx", ".cbx", ".def", ".clo", ".cfg")


def store_documents(files: StudyFiles, blobs: BlobStore) -> tuple[dict[str, Blob], list[str]]:
    """Store the documents, and what TeX may read. Return them, and those that do not fit."""
    documents = [path for path in files.paths if is_authors(path) and is_document(path)]
    has_tex = any(suffix_of(path) == ".tex" for path in documents)
    parts = (*_READ_BY_TEX, *PICTURES, *TABLES, ".dat", ".tikz", ".otf", ".ttf") if has_tex else ()
    others = [p for p in files.paths if suffix_of(p) in parts and p not in documents]
    stored: dict[str, Blob] = {}
    room = layout.MAX_TOTAL_BYTES
    for path in (*documents, *sorted(others, key=files.size)):
        size = files.size(path)
        if size <= min(room, layout.MAX_FILE_BYTES) and len(stored) < layout.MAX_FILES:
            stored[path], room = blobs.put(files.read(path)), room - size
    return stored, [path for path in documents if path not in stored]


def check_study_papers(
    study: Study[RequestT],
    compared: Regeneration,
    documents: Mapping[str, Blob],
    matched: Metrics,
    phase: str,
    *,
    strict: bool,
) -> PapersCheck:
    """A paper may quote the results that came back the same. `matched` has those metrics."""
    run, name, own_layout = compared.first.execution, study.rules.metrics_file, study.own_layout
    # A figure or a rendered report that the run makes is compared, and is not read as a paper.
    documents = {
        path: blob
        for path, blob in documents.items()
        if own_layout
        or path not in compared.rows
        or suffix_of(path) == ".tex"
        or not is_document(path)
        or (suffix_of(path) == ".pdf" and any(suffix_of(other) == ".tex" for other in documents))
    }
    has_documents = any(map(is_document, documents))
    values = {} if strict or not has_documents else _quotable(study, compared)
    if own_layout and not strict:
        values[name] = matched
    written = {}
    if any(suffix_of(path) == ".tex" for path in documents):
        for path in (p for p in run.written if suffix_of(p) in (*layout.FIGURE_SUFFIXES, ".tex")):
            if (layout.is_paper_file(path) or not own_layout) and (
                content := study.fresh_content(run, path)
            ):
                written[path] = study.task.blobs.put(content)
    return check_papers(
        study.task,
        study.environment,
        documents,
        values,
        phase,
        written=written,
        metrics_file=study.files.read(name) if own_layout else None,
        own_layout=own_layout,
    )


def paper_findings(papers: PapersCheck, own_layout: bool, *, must_draw: bool) -> OtherChecks:
    findings = OtherChecks(
        untraced=papers.untraced,
        unconfirmed=papers.unconfirmed,
        unread_documents=papers.documents.tracing.problems,
    )
    if (manuscript := papers.manuscript) is None:
        return findings
    build, problems = manuscript.build, manuscript.tracing.problems
    if not own_layout:
        return replace(findings, unread_documents=(*problems, *findings.unread_documents))
    kept = [figure.file for figure in manuscript.figures if not figure.regenerated]
    return replace(
        findings,
        unreadable=problems,
        undrawn=[path for path in kept if must_draw and path.startswith("results/")],
        build_problems=build.problems if build.status is BuildStatus.FAILED else (),
        build_unchecked=build.status is BuildStatus.NOT_CHECKED,
    )


def _quotable(study: Study[RequestT], compared: Regeneration) -> dict[str, Metrics]:
    files, run = study.files, compared.first.execution
    same = [p for p in compared.confirmed if files.size(p) <= MAX_RESULT_BYTES]
    contents = {path: files.read(path) for path in same if suffix_of(path) not in PICTURES}
    if not study.own_layout:  # many studies ship no file for what their paper quotes
        contents |= {
            p: c for p, c in run.contents.items() if p not in files and suffix_of(p) in TABLES
        }
        contents |= {f"the output of {step.name}.txt": its.output for step, its in run.outcomes}
    values = {path: quotable_values(path, content) for path, content in contents.items()}
    return {
        path if path in run.written else path.removesuffix(".txt"): found
        for path, found in values.items()
        if found
    }
