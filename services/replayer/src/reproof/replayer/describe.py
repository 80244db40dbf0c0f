"""The `replay` report, for reading."""

from collections.abc import Iterator

from reproof.replayer.events import Exclusion
from reproof.replayer.rates import Rate
from reproof.replayer.report import Attempt, Case, Excluded, ReplayReport, Run
from reproof.replayer.verdict import FixVerdict, Prefix, Verdict
from reproof.shared.document import Badge, Block, Facts, Heading, Listing, Paragraph, Table, Tone

_MAX_DETAILED = 5
_MAX_ROWS = 200
_TONES: dict[str, Tone] = {
    Verdict.REPRODUCED: Tone.GOOD,
    Verdict.NOT_REPRODUCED: Tone.BAD,
    Verdict.ERROR: Tone.BAD,
    FixVerdict.FLIPPED: Tone.GOOD,
    FixVerdict.NOT_FLIPPED: Tone.BAD,
}
_EXCLUSIONS = {
    Exclusion.CWD_UNDERIVABLE: "The recording names no directory; give --cwd or --workspace.",
    Exclusion.NO_RECORDED_RETURNCODE: "The step has no recorded exit code to compare with.",
}


def describe(report: ReplayReport) -> Iterator[Block]:
    cases, excluded = report.cases, report.excluded
    if len(cases) <= _MAX_DETAILED:
        for case in cases:
            yield from _case(case)
    else:
        yield Table(("Case", "Verdict", "Fix", ""), [*map(_row, cases[:_MAX_ROWS])])
    if excluded:
        rows = [(_name(e), e.reason, _EXCLUSIONS[e.reason]) for e in excluded[:_MAX_ROWS]]
        yield Table(("Excluded", "Reason", ""), rows)
    if max(len(cases), len(excluded)) > _MAX_ROWS:
        yield Paragraph(f"A table stops at {_MAX_ROWS} rows. The JSON report has them all.")
    if len(cases) > 1:
        yield Facts([(name, _rate(rate)) for name, rate in report.headline if rate.denominator])


def first_line(text: str, width: int = 100) -> str:
    whole = text.strip()
    line = whole.partition("\n")[0][:width]
    return line if line == whole else f"{line} …"


def _case(case: Case) -> Iterator[Block]:
    yield Heading(_name(case), _badge(case.verdict))
    if case.verdict is not Verdict.ERROR:  # the job's failures are listed with their reasons
        yield Paragraph(case.detail)
    if case.replay is None:
        return
    recorded = f"exit {case.returncode}" + (f", {case.signature}" if case.signature else "")
    yield Facts(
        [
            ("Command", first_line(case.action or "")),
            ("Recorded", recorded),
            ("Replayed", _ending(case.replay)),
            ("Prefix", _prefix(case.prefix)),
        ]
    )
    if case.verdict in (Verdict.NOT_REPRODUCED, Verdict.DIVERGED) and case.replay.output:
        yield Listing("The end of the replay's output", case.replay.output)
    if case.fix:
        rows = [(first_line(a.command), _badge(a.verdict), _result(a)) for a in case.fix.attempts]
        yield Table(("Fix", "Verdict", "Result"), rows)


def _row(case: Case) -> tuple[str | Badge, ...]:
    fix = _badge(case.fix.verdict) if case.fix else ""
    return _name(case), _badge(case.verdict), fix, first_line(case.detail)


def _name(case: Case | Excluded) -> str:
    return f"{case.id} at step {case.k}"


def _badge(verdict: Verdict | FixVerdict | None) -> Badge:
    text = verdict or "unjudged"
    return Badge(text, _TONES.get(text, Tone.UNSURE))


def _ending(run: Run) -> str:
    ending = f"hit the {run.limit} limit" if run.limit else f"exit {run.returncode}"
    return f"{ending}, {run.signature}" if run.signature else ending


def _result(attempt: Attempt) -> str:
    if attempt.rerun:
        return f"the step then gave: {_ending(attempt.rerun)}"
    return f"the fix gave: {_ending(attempt.run)}" if attempt.run else attempt.error or ""


def _prefix(prefix: Prefix) -> str:
    confirmed = f"{prefix.confirmed} of {prefix.executed} exit codes confirmed"
    others = first_line(", ".join(str(found.step_id) for found in prefix.divergences))
    return f"{confirmed}; not at step {others}" if others else confirmed


def _rate(rate: Rate) -> str:
    low, high = rate.interval or (0, 1)
    return f"{rate.numerator} of {rate.denominator} (95% interval {low:.0%} to {high:.0%})"
