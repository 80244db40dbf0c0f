"""The sentences that every form of a `probe` report shares."""

from collections import Counter

from reproof.prober.probe.events import LocationBasis
from reproof.prober.probe.finding import Gravity, Intent
from reproof.prober.probe.report import FindingRow, HunkRow, ProbeReport
from reproof.prober.probe.request import Revision
from reproof.prober.probe.verdict import FindingVerdict, ProbeOutcome
from reproof.shared.document import Badge, Tone

CAUTION = "Each test passes on the base and fails on the head. That change may be intended."
_HEADLINES = {
    ProbeOutcome.PARTLY_CHECKED: Badge("Partly checked", Tone.UNSURE),
    ProbeOutcome.NOTHING_TO_CHECK: Badge("Nothing to check", Tone.UNSURE),
    ProbeOutcome.INCOMPLETE: Badge("The check is incomplete", Tone.BAD),
    ProbeOutcome.NOTHING_CHECKED: Badge("Nothing could be checked", Tone.BAD),
}
_GRAVITIES = {
    Gravity.CRASH: "a new error",
    Gravity.OTHER_RESULT: "a different result",
    Gravity.OTHER_ERROR: "an error that changed or went away",
    Gravity.LAST_DIGIT: "a last digit that rounds differently",
}
_BASES = {
    LocationBasis.TRACEBACK: "This changed line is in the failure's traceback.",
    LocationBasis.RUN: "The test runs this changed line.",
    LocationBasis.HUNK: "The hunk that causes it starts here.",
}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def headline(report: ProbeReport) -> Badge | None:
    """Name the outcome, unless the findings' verdicts already say it."""
    return _HEADLINES.get(report.outcome) if report.outcome else None


def proven(report: ProbeReport) -> str:
    """Count the proven findings, as in "2 proven findings, and 1 accepted"."""
    count, accepted = len(report.unaccepted), len(report.reproduced) - len(report.unaccepted)
    if not count:
        return counted(accepted, "accepted finding") if accepted else "No proven findings"
    return counted(count, "proven finding") + (f", and {accepted:,} accepted" if accepted else "")


def kinds(report: ProbeReport) -> str:
    """Say what kinds of difference are left to look at, the gravest first."""
    counts = Counter(label(row) for row in report.unaccepted if row.gravity)
    if [*counts.values()] == [len(report.unaccepted)] and report.unaccepted[1:]:
        return f"each is {next(iter(counts))}"
    return "; ".join(text if n == 1 else f"{text} ({n:,})" for text, n in counts.items())


def label(row: FindingRow) -> str:
    """Say in a few words how much a proven finding should worry the reader."""
    parts = [_GRAVITIES[row.gravity]] if row.gravity else []
    if row.is_described:
        parts.append("which the change describes")
    elif row.intent is not Intent.UNJUDGED:
        parts.append(f"{row.intent}, model-labelled")
    return ", ".join(parts)


def title(row: FindingRow) -> str:
    return f"{row.place}: {label(row)}" if row.gravity else row.place


def verdict_badge(verdict: FindingVerdict) -> Badge:
    # A reproduced finding is bad news for the change.
    tones = {FindingVerdict.REPRODUCED: Tone.BAD, FindingVerdict.NOT_REPRODUCED: Tone.GOOD}
    return Badge(verdict, tones.get(verdict, Tone.UNSURE))


def badge(row: FindingRow) -> Badge:
    if row.accepted:
        return Badge("accepted", Tone.GOOD)
    return Badge(row.verdict, Tone.UNSURE) if row.is_minor else verdict_badge(row.verdict)


def extent(report: ProbeReport) -> str:
    """Say in one line how much of the change was run."""
    edited = [function for function in report.functions if not function.is_indirect]
    untried = FindingVerdict.NOT_PROBED, FindingVerdict.INCONCLUSIVE
    probes = sum(row.verdict not in untried for row in report.findings)
    parts = []
    if exercised := sum(function.exercised for function in edited):
        parts.append(f"{exercised:,} of {counted(len(edited), 'edited function')} in the search")
    if report.tests_compared:
        parts.append(f"{report.tests_compared:,} of the project's test files")
    if probes:
        parts.append(f"the {'test' if probes == 1 else 'tests'} of {counted(probes, 'finding')}")
    return f"Run on both sides: {'; '.join(parts) or 'nothing'}."


def function_rows(report: ProbeReport) -> list[tuple[str, str, str]]:
    """List the edited functions, first those that the search did not exercise."""
    edited = (function for function in report.functions if not function.is_indirect)
    return [
        (f.name, f"{f.file}:{f.line}", "yes" if f.exercised else f"no. {f.detail}")
        for f in sorted(edited, key=lambda function: (function.exercised, function.is_new))
    ]


def indirect_functions(report: ProbeReport) -> str:
    """Sum up the functions that changed only through something that they use."""
    found = [function for function in report.functions if function.is_indirect]
    if not found:
        return ""
    names = ", ".join(function.name for function in found[:3]) + (", …" if found[3:] else "")
    return (
        f"An edited constant or class body may affect {counted(len(found), 'unedited definition')}"
        f" ({names}). The search exercised {sum(function.exercised for function in found):,}."
    )


def facts_of(row: FindingRow) -> list[tuple[str, str]]:
    facts = []
    if accepted := row.accepted:
        who = f"By {accepted.by}, in a comment" if accepted.by else "In .reproof.toml"
        facts.append(("Accepted", f"{who}. {accepted.reason}".strip()))
    if row.description:
        facts.append(("Described by the change", row.description))
    if row.intent_reason:
        mark = "" if row.intent is Intent.UNJUDGED else " (model-labelled)"
        facts.append(("Intent", f"{row.intent}{mark}. {row.intent_reason}"))
    cause = [row.cause.detail] if row.cause else []
    if cause := cause + ([_BASES[row.location.basis]] if row.location else []):
        facts.append(("Cause", " ".join(cause)))
    facts.append(("Source", f"{row.source}, {row.severity}" if row.severity else str(row.source)))
    if row.reached_by_tests is not None:
        reach = "reach" if row.reached_by_tests else "do not reach"
        facts.append(("Existing tests", f"{reach} its file"))
    return facts


def split_hunks(row: FindingRow, shown: set[HunkRow], limit: int) -> tuple[list[HunkRow], str]:
    """Return the finding's hunks that are not in `shown`, adding them, and a note on the rest."""
    hunks = row.cause.hunks if row.cause else ()
    # The hunk that has the finding's line comes first.
    hunks = tuple(sorted(hunks, key=lambda hunk: not hunk.has(row.location)))
    new, old = [h for h in hunks if h not in shown][:limit], [h for h in hunks if h in shown]
    shown.update(new)
    places = ", ".join(hunk.place for hunk in old[:3]) + (", …" if old[3:] else "")
    return new, f"The change at {places} is shown above." if old else ""


def places(row: FindingRow) -> list[tuple[str, int | None, int | None]]:
    """Return where to annotate a finding: its line, then the other hunks that cause it."""
    hunks = row.cause.hunks if row.cause and row.cause.minimal else ()
    found = [(h.file, h.line, h.end_line) for h in hunks if not h.has(row.location)]
    if location := row.location:
        found.insert(0, (location.file, location.line, location.line))
    return found or [(row.file, row.line, row.line)]


def annotation(row: FindingRow) -> str:
    command = f"Run: {row.command}" if row.command else ""
    return "\n".join(filter(None, [row.message, row.detail, row.description, command]))


def other_notes(report: ProbeReport) -> list[str]:
    return [note for note in report.notes if note not in report.outcome_reasons]


def revision_name(revision: Revision) -> str:
    return f"{revision.name} ({revision.commit[:12]})" if revision.commit else revision.name
