"""The `reproduce` report, as an editor would send it to an author. Start with `describe` here.

It gives the verdict, what to fix (`fixes`), the `results`, their `figures`, the `paper`'s numbers,
and what was `run`.
"""

from collections import Counter
from collections.abc import Iterator, Mapping

from reproof.researcher.reproduce.describe import figures, fixes, paper, results, run
from reproof.researcher.reproduce.describe.cells import named_table, shortened
from reproof.researcher.reproduce.report import ReproduceReport, Reproduction
from reproof.researcher.reproduce.result import DataUse
from reproof.researcher.reproduce.verdict import DataResponse, StudyVerdict
from reproof.shared.document import Badge, Block, Cell, Download, Facts, Paragraph, Section, Tone
from reproof.shared.pages.view import View, Visit

__all__ = ["describe", "describe_reproduction", "named_table", "page", "verdict_badge"]

_TONES = {StudyVerdict.REPRODUCED: Tone.GOOD, StudyVerdict.PARTIAL: Tone.UNSURE}


def describe(report: ReproduceReport, sources: Mapping[str, str] | None = None) -> Iterator[Block]:
    """`sources` has the address of each picture, by its name among the artifacts."""
    if not (report.plan_only and report.plan):
        yield _summary(report)
        if report.build and report.build.pdf:
            yield Download("Download the paper, as built from the new results", "paper.pdf")
        yield from fixes.what_to_fix(report)
        yield from results.describe_results(report)
        yield from figures.describe_figures(report, sources or {})
        yield from paper.describe_numbers(report)
        yield from run.describe_output(report)
    yield from run.describe_run(report)


def page(report: ReproduceReport, visit: Visit) -> View:
    blocks = list(describe(report, figures.sources(report, visit)))
    return View("shared/pages/blocks.html", {"blocks": blocks})


def describe_reproduction(report: Reproduction) -> Iterator[Block]:
    """Describe the check that ends a research run."""
    yield _summary(report)
    yield from fixes.what_to_fix(report, only_in_paper=True)
    yield from results.describe_results(report)
    yield from paper.describe_numbers(report)
    yield from run.describe_output(report)


def verdict_badge(report: Reproduction) -> Badge | None:
    return Badge(report.verdict, _TONES.get(report.verdict, Tone.BAD)) if report.verdict else None


def _summary(report: Reproduction) -> Section:
    blocks: list[Block] = [Paragraph(report.detail, "lead")]
    if report.verdict is StudyVerdict.REPRODUCED:
        caveat = "The code gives these results. That does not show that they are correct."
        blocks.append(Paragraph(caveat, "aside"))
    counts = Counter(results.status_words(result) for result in report.results)
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.most_common())
    facts = [("Results", tally if report.results[1:] else ""), *_control_facts(report)]
    facts += paper.paper_facts(report)
    if any(value for _, value in facts):
        blocks.append(Facts(facts))
    return Section("Reproduction", blocks, verdict_badge(report), card="fixed")


def _control_facts(report: Reproduction) -> Iterator[tuple[str, Cell]]:
    """Describe the runs on changed data and on no data, if they were made."""
    if changed := report.changed_data:
        label = "Data" if changed.outcome is DataResponse.NO_DATA else "With changed data"
        yield label, "" if changed.detail in report.detail else changed.detail
        yield "The same with changed data", shortened(", ".join(changed.unchanged))
    if (empty := report.without_data) and empty.outcome is not DataUse.NOT_RUN:
        yield "With data/ empty", empty.detail
        if empty.outcome is DataUse.NEEDED:
            yield "The same with data/ empty", shortened(", ".join(empty.unchanged))
