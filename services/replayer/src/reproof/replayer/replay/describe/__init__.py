"""Describes the `replay` report: a few cases in detail or many in a table, and the totals."""

from collections import Counter
from collections.abc import Iterator

from reproof.replayer.replay.describe.case import badge, describe_case, drifted, recorded, urgency
from reproof.replayer.replay.describe.continuations import in_short, passes
from reproof.replayer.replay.report import ReplayReport
from reproof.replayer.replay.report.cases import CaseReport
from reproof.replayer.replay.report.groups import SignatureGroup
from reproof.replayer.reporting.phrases import count, left_out, name, proportion, table, tally
from reproof.replayer.reporting.rates import Rate
from reproof.replayer.trajectory.describe import first_line
from reproof.shared.document import Badge, Block, Code, Facts, PageOnly, Paragraph, Section

_MAX_DETAILED, _MAX_ROWS = 5, 25


def describe(report: ReplayReport) -> Iterator[Block]:
    """Describe the cases and then the totals, which a terminal thus leaves in view."""
    yield from _rows(report, whole=False)
    if len(report.cases) + len(report.excluded) > 1 or report.enumerate_only:
        yield from _totals(report)
    elif remarks := list(notes(report)):
        yield Facts(remarks)


def describe_in_full(report: ReplayReport) -> Iterator[Block]:
    yield from _totals(report)
    yield from _rows(report, whole=True)


def _rows(report: ReplayReport, *, whole: bool) -> Iterator[Block]:
    cases, several = list(report.cases), report.has_several_corpora
    if not whole and cases[_MAX_ROWS:]:
        cases = sorted(cases, key=urgency)[:_MAX_ROWS]
    titles = [name(case.corpus if several else None, case.id, case.k) for case in cases]
    if report.enumerate_only:
        listed = [(title, *_step(case)) for title, case in zip(titles, cases, strict=True)]
        yield from table(("Case", "Command", "Recorded"), listed)
    elif len(cases) <= _MAX_DETAILED:
        failures = {failure.reason for failure in report.failures}  # The job lists these itself.
        for case in cases:
            yield from describe_case(case, corpus=several, detail=case.detail not in failures)
    else:
        rows = [(title, *_outcome(case)) for title, case in zip(titles, cases, strict=True)]
        yield from table(("Case", "Verdict", "Drift", "Fix", "Check", "Continued", ""), rows)
    if omitted := len(report.cases) - len(cases):
        yield Paragraph(f"And {omitted:,} more; --json and --out have them all.")
    yield from describe_groups(report, whole=whole)
    yield from describe_not_run(report, whole=whole)


def describe_groups(report: ReplayReport, *, whole: bool) -> Iterator[Block]:
    """Count the cases of each signature, once there are too many to show in detail."""
    if len(report.cases) <= _MAX_DETAILED:
        return
    several = report.has_several_corpora
    for scratch, title in ((False, "Failures by signature"), (True, "Slips in scratch scripts")):
        groups = [group for group in report.signatures if group.scratch is scratch]
        rows = [_group(group, report.cases[group.cases[0]], several) for group in groups]
        columns = ("Signature", "#Runs", "#Cases", "Verdicts", "First case")
        anchor = "scratch" if scratch else "signatures"
        if listed := list(table(columns, rows, None if whole else anchor)):
            note = count(sum(group.count for group in groups), "case")
            yield Section(title, listed, note=note, anchor=anchor)


def _group(group: SignatureGroup, first: CaseReport, several: bool) -> tuple[str, ...]:
    return (
        first_line(group.signature or "(none)", 100),
        f"{group.trajectories:,}",
        f"{group.count:,}",
        ", ".join(f"{number:,} {verdict}" for verdict, number in group.verdicts.items()),
        name(first.corpus if several else None, first.id, first.k),
    )


def describe_not_run(report: ReplayReport, *, whole: bool) -> Iterator[Block]:
    """List the images that could not be had, the exclusions and the warnings."""
    rows = [(Code(f.image or ""), str(f.cases), f.detail) for f in report.image_failures]
    images = list(table(("Unavailable image", "#Cases", ""), rows, None if whole else "images"))
    yield from images if len(report.cases) > _MAX_DETAILED else [PageOnly(images)]
    several = report.has_several_corpora
    yield from left_out(report.excluded, report.warnings, corpus=several, whole=whole)


def _step(case: CaseReport) -> tuple[str, str]:
    return ("", "") if case.action is None else (first_line(case.action, 60), recorded(case))


def _outcome(case: CaseReport) -> tuple[str | Badge, ...]:
    fix = badge(case.fix.verdict) if case.fix else case.no_model_fix and case.no_model_fix.reason
    results = (case.check.without_fix, case.check.with_fix) if case.check else ()
    words = {True: "passes", False: "fails", None: "no result"}
    check = ", with the fix ".join(words[result.passed] for result in results if result)
    continued = in_short(case.continuations) if case.continuations else ""
    return badge(case.verdict), drifted(case), fix or "", check, continued, first_line(case.detail)


def _totals(report: ReplayReport) -> Iterator[Block]:
    cases = f"{len(report.cases):,}"
    if report.cases and not report.enumerate_only:
        cases = tally(Counter(str(case.verdict or "unjudged") for case in report.cases))
    counts = [("Cases", cases)]
    if report.excluded:
        counts.append(("Excluded", tally(report.exclusions)))
    if report.fixes.no_model_fix:
        counts.append(("No model fix", tally(report.fixes.no_model_fix)))
    yield Facts([*counts, *notes(report)])

    groups: list[list[tuple[str, Rate]]] = [
        list(report.headline),
        [(f"prefix: {kind}", rate) for kind, rate in report.prefix_fidelity if rate.numerator],
        [
            *((f"flips at attempt {rate.attempt}", rate) for rate in report.fixes.by_attempt),
            ("vacuous attempts", report.fixes.vacuous),
            ("check passes without a fix", report.checks.without_fix),
            ("check passes with the fix", report.checks.with_fix),
        ],
    ]
    for group in groups:
        if rows := [(label, proportion(rate)) for label, rate in group if rate.denominator]:
            yield Facts(rows)
    if (continued := report.continuations) and sum(bool(c.continuations) for c in report.cases) > 1:
        yield Facts(
            [
                ("continuations pass with the fix", passes(continued.with_fix)),
                ("continuations pass without it", passes(continued.without_fix)),
            ]
        )


def notes(report: ReplayReport) -> Iterator[tuple[str, str]]:
    """List what was skipped or cut, which a reader needs to know to interpret the rates."""
    narrowing, submits = report.narrowing, report.submit_labels
    if submits.skipped:
        only = f"; {count(submits.only, 'trajectory')} had no other" if submits.only else ""
        yield "Submit labels", f"{submits.skipped:,} skipped{only}"
    if report.continuations and report.continuations.not_continued:
        yield "Not continued", tally(report.continuations.not_continued)
    if any(case.ran_out_of_budget for case in report.cases):
        yield "Budget", f"ran out; to go on, run `reproof resume {report.job_id} --budget USD`"
    if narrowing.filtered_out:
        yield "Left out", f"{count(narrowing.filtered_out, 'trajectory')}, by --case-filter"
    if narrowing.over_limit:
        yield "Left out", f"{count(narrowing.over_limit, 'case')}, by --case-limit"
    if cut := sum(case.prefix.cut for case in report.cases):
        yield "Cut short", f"the prefix of {count(cut, 'case')}, by --prefix-limit"
