"""Describes a `probe` report for the terminal, Markdown and the page, with its verdict first."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from textwrap import shorten
from typing import Literal

from reproof.prober.probe import wording
from reproof.prober.probe.acceptance import as_toml
from reproof.prober.probe.report import FindingRow, HunkRow, ProbeReport
from reproof.prober.probe.rules import RULES_FILE
from reproof.prober.probe.verdict import FindingVerdict, ProbeOutcome
from reproof.shared.document import (
    Badge,
    Block,
    Code,
    Download,
    Facts,
    Heading,
    Listing,
    Notice,
    PageOnly,
    Paragraph,
    PlainOnly,
    Section,
    SideBySide,
    Table,
    Tone,
    Widget,
)
from reproof.shared.jobs.events import JobStatus

_MAX_HUNKS, _MAX_PLAIN_HUNKS, _MAX_PATCH_LINES = 20, 3, 60


def describe(report: ProbeReport, extra_facts: Sequence[tuple[str, str]] = ()) -> Iterator[Block]:
    facts = [
        *extra_facts,
        ("Base", wording.revision_name(report.base)),
        ("Head", wording.revision_name(report.head)),
    ]
    if risk := report.risk:
        area = f"{risk.area}, with confidence {risk.confidence:g} (model-labelled)"
        facts.append(("Riskiest area", area))
    notes = [Paragraph(note, "aside") for note in wording.other_notes(report)]
    yield from _verdict(report)
    yield PageOnly([Section("", [_tally(report, facts), *notes], card="fixed")])

    listed = (FindingVerdict.REPRODUCED, FindingVerdict.NOT_PROBED)
    groups = {
        "Proven findings": [row for row in report.unaccepted if not row.seems_intended],
        "Proven, and probably intended": [row for row in report.unaccepted if row.seems_intended],
        "Not proven": [row for row in report.findings if row.verdict not in listed],
        "Accepted": [row for row in report.reproduced if row.accepted],
    }
    shown: set[HunkRow] = set()
    for title, rows in groups.items():
        if rows:
            yield Section("", [PageOnly([Heading(title)]), *(_finding(r, shown) for r in rows)])
    if unprobed := [row for row in report.findings if row.verdict is FindingVerdict.NOT_PROBED]:
        yield _not_probed(unprobed)
    if report.functions:
        yield _functions(report)
    # The end of a long report is what stays in view in a terminal.
    yield PlainOnly([*notes, Facts([("Outcome", _outcome_badge(report)), *facts])])


def list_badge(report: ProbeReport) -> Badge:
    """Say what the job found, for the list of jobs."""
    if report.unaccepted:
        return Badge(f"{len(report.unaccepted):,} reproduced", _outcome_badge(report).tone)
    if mark := wording.headline(report):
        return Badge(mark.text.lower(), mark.tone)
    if report.reproduced:
        return Badge(f"{len(report.reproduced):,} accepted", Tone.GOOD)
    cleared = {row.verdict for row in report.findings} == {FindingVerdict.NOT_REPRODUCED}
    return Badge("none reproduced", Tone.GOOD if cleared else Tone.UNSURE)


def _outcome_badge(report: ProbeReport) -> Badge:
    if report.unaccepted:
        is_minor = all(row.is_minor for row in report.unaccepted)
        return Badge(ProbeOutcome.REPRODUCED, Tone.UNSURE if is_minor else Tone.BAD)
    if report.outcome is None:
        return Badge(report.status, Tone.UNSURE)
    mark = wording.headline(report)
    return Badge(report.outcome, mark.tone if mark else Tone.GOOD)


def _verdict(report: ProbeReport) -> Iterator[Block]:
    mark, title = _outcome_badge(report), wording.proven(report)
    if not report.status.is_final:
        title += " so far"
    if kinds := wording.kinds(report):
        title = f"{title}: {kinds}"
    if headline := wording.headline(report):
        title = f"{headline.text}. {title}"
    has_results = report.status.is_final or report.findings
    lines = [wording.extent(report)] if has_results else []
    lines += report.outcome_reasons
    if report.unaccepted:
        lines.append(wording.CAUTION)
    elif report.status is JobStatus.COMPLETED and not headline:
        lines.append("That does not show that the change is safe.")
    yield PlainOnly([Heading(title, mark), *map(Paragraph, lines)])
    yield PageOnly([Section("", [Notice(title, "\n".join(lines), mark.tone)], anchor="outcome")])


def _not_probed(rows: Sequence[FindingRow]) -> Section:
    def table(claim: Callable[[str], str]) -> Table:
        cells = [(Code(row.place), claim(row.message), row.detail) for row in rows]
        return Table(("Place", "Claim", "Why not"), cells, "unprobed")

    short = table(lambda message: _first(message, 1)[:120])
    return Section("Not probed", [PageOnly([table(str)]), PlainOnly([short])], anchor="unprobed")


def _functions(report: ProbeReport) -> Section:
    rows = [(Code(name), Code(place), said) for name, place, said in wording.function_rows(report)]
    blocks: list[Block] = []
    if rows:
        blocks.append(Table(("Function", "Place", "Exercised by the search"), rows, "functions"))
    if indirect := wording.indirect_functions(report):
        blocks.append(Paragraph(indirect, "aside"))
    return Section("Changed functions", blocks, anchor="functions")


def _tally(report: ProbeReport, facts: Sequence[tuple[str, str]]) -> Widget:
    found = Counter(row.verdict for row in report.findings if not row.accepted)
    counts = [(wording.verdict_badge(each), found[each]) for each in FindingVerdict if found[each]]
    if accepted := len(report.reproduced) - len(report.unaccepted):
        counts.append((Badge("accepted", Tone.GOOD), accepted))
    return Widget("prober/probe/tally.html", {"counts": counts, "facts": facts})


def _finding(row: FindingRow, shown: set[HunkRow]) -> Section:
    is_proven, facts = row.verdict is FindingVerdict.REPRODUCED, wording.facts_of(row)
    cost = f", ${row.cost_usd:.4f}" if row.cost_usd else ""
    claim = row.message if is_proven else f"Claim: {row.message}"
    blocks: list[Block] = [Paragraph(claim, "lead"), Paragraph(row.detail, "aside")]
    blocks += [Facts(facts)] if is_proven else []
    evidence = [*_hunks(row, shown), *_test(row)]
    is_settled = row.accepted or row.verdict is FindingVerdict.NOT_REPRODUCED
    blocks += [PageOnly(evidence)] if is_settled else evidence
    if row.fingerprint and not row.accepted:
        caption = f"To accept it, add this to {RULES_FILE} on the base branch"
        blocks.append(Listing(caption, as_toml(row.fingerprint)))
    blocks += [] if is_proven else [Facts(facts)]
    blocks.append(
        PageOnly([Facts([("Runner", row.runner), ("Took", f"{row.seconds:.1f} s{cost}")])])
    )
    note = "" if is_proven else shorten(claim, 90, placeholder=" …")
    is_open = is_proven and not row.accepted
    card: Literal["open", "closed"] = "open" if is_open else "closed"
    return Section(wording.title(row), blocks, wording.badge(row), note, f"finding-{row.id}", card)


def _hunks(row: FindingRow, shown: set[HunkRow]) -> Iterator[Block]:
    hunks, note = wording.split_hunks(row, shown, _MAX_HUNKS)
    for number, hunk in enumerate(hunks):
        listing = Listing(f"The change in {hunk.file}", hunk.diff, keep="start", is_diff=True)
        yield listing if number < _MAX_PLAIN_HUNKS else PageOnly([listing])
    if note:
        yield Paragraph(note, "aside")


def _test(row: FindingRow) -> Iterator[Block]:
    if row.probe:
        yield PageOnly([Listing("The test", row.probe, row.probe_path)])
    if row.patch:
        caption = f"The test, as a patch (--out writes it to patches/{row.id}.patch)"
        yield PlainOnly([Listing(caption, _first(row.patch, _MAX_PATCH_LINES))])
        yield Download("Download the test as a patch", f"patches/{row.id}.patch")
    if row.base_output or row.head_output:
        is_proven = row.verdict is FindingVerdict.REPRODUCED
        sides = (
            ("Base", row.base_output, Badge("passes", Tone.GOOD)),
            ("Head", row.head_output, Badge("fails", Tone.BAD)),
        )
        outputs = SideBySide(
            [Listing(name, text, mark if is_proven else None, "end") for name, text, mark in sides]
        )
        yield PageOnly([outputs]) if row.is_minor else outputs
    if row.command and row.patch:
        yield PlainOnly(
            [Listing("To run it, `git apply` that patch on the head, then", row.command)]
        )
        yield PageOnly([Listing(f"To run it, save it as {row.probe_path}, then", row.command)])
    elif row.command:
        yield Listing("To run it on the head", row.command)


def _first(text: str, count: int) -> str:
    lines = text.rstrip("\n").split("\n")
    return "\n".join(lines[:count]) + (" …" if lines[count:] else "")
