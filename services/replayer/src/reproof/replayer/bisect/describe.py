"""Describes the `bisect` report for the terminal, Markdown and the page."""

from collections.abc import Iterator

from reproof.replayer.bisect.cause import RunCause
from reproof.replayer.bisect.events import FollowedTest
from reproof.replayer.bisect.report import (
    Bisection,
    BisectReport,
    BlamedStep,
    CheckChange,
    ShownStep,
)
from reproof.replayer.bisect.verdict import BisectVerdict
from reproof.replayer.checking.results import Passing
from reproof.replayer.reporting import phrases
from reproof.replayer.reporting.phrases import ending, output, steps_named, table
from reproof.replayer.trajectory.describe import first_line
from reproof.shared.document import (
    Badge,
    Block,
    Code,
    Facts,
    Heading,
    Listing,
    PageOnly,
    Paragraph,
    PlainOnly,
    Section,
    SideBySide,
    Tone,
    Widget,
)

_MAX_DETAILED, _MAX_ON_PAGE, _MAX_PLAIN_TESTS = 3, 17, 10
_TONES = {BisectVerdict.CHANGED: Tone.GOOD, BisectVerdict.ERROR: Tone.BAD}
_CAUSE_TONES = {RunCause.SOLVED: Tone.GOOD, RunCause.ENVIRONMENT: Tone.UNSURE}
_MEANINGS = {
    RunCause.BROKE_TESTS: "Tests that passed fail at the end.",
    RunCause.LOST_SOLUTION: "The run made the check pass, and then broke it again.",
    RunCause.NEVER_SOLVED: "The run never made the check pass, and broke nothing.",
    RunCause.SOLVED: "The check passes at the end.",
    RunCause.ENVIRONMENT: "The check cannot work here, or the replay is unlike the recorded run.",
    None: "No cause was found.",
}


def outcome(report: BisectReport) -> Badge | None:
    if (count := len(report.trajectories)) != 1:
        solved = sum(each.cause is RunCause.SOLVED for each in report.trajectories)
        tone = Tone.GOOD if solved == count else Tone.UNSURE
        return Badge(f"{solved:,} of {count:,} solved", tone) if count else None
    (found,) = report.trajectories
    step, mark = _headline_step(found), badge(found)
    return Badge(f"{mark.text} at step {step}", mark.tone) if step else mark


def describe(report: BisectReport) -> Iterator[Block]:
    order = sorted([*RunCause, None], key=lambda cause: cause is RunCause.SOLVED)
    found = sorted(report.trajectories, key=lambda each: order.index(each.cause))
    several = len({each.corpus for each in found} | {e.corpus for e in report.excluded}) > 1
    names = [phrases.name(each.corpus if several else None, each.id) for each in found]
    is_short = len(found) <= _MAX_DETAILED
    failures = {failure.reason for failure in report.failures}  # The job lists these itself.

    def card(index: int) -> Section:
        each = found[index]
        return Section(
            phrases.name(None, names[index], _headline_step(each)),
            list(_bisection(each, detail=each.detail not in failures)),
            badge(each),
            anchor=f"trajectory-{index + 1}",
            card="open" if is_short else "closed",
        )

    counts = [(_cause_badge(g.cause), f"{g.count:,}", _MEANINGS[g.cause]) for g in report.causes]
    causes = list(table(("Cause", "#Runs", "Meaning"), counts)) if len(found) > 1 else []
    yield PageOnly(causes)
    if is_short:
        yield from map(card, range(len(found)))
    else:
        rows = [(name, *_row(each)) for name, each in zip(names, found, strict=True)]
        plain = table(("Trajectory", "Cause", "Step", "Diverged", "Why"), rows, "trajectories")
        yield Widget("replayer/bisect/cards.html", {"card": card, "count": len(found)}, list(plain))
    yield from phrases.left_out(report.excluded, report.warnings, corpus=several, whole=False)
    yield PlainOnly(causes)


def _headline_step(found: Bisection) -> int | None:
    if found.cause is RunCause.SOLVED:
        return next((each.step_id for each in found.changes[-1:] if each.passed), None)
    return found.blamed_step if found.explanation else found.changed_at


def _row(found: Bisection) -> tuple[str | Badge, ...]:
    why = first_line(found.explanation or found.detail, 200)
    return badge(found), str(_headline_step(found) or ""), _diverged(found), why


def _bisection(found: Bisection, *, detail: bool) -> Iterator[Block]:
    if detail:
        yield Paragraph(found.explanation or found.detail, "lead")
    if found.last is None:
        return
    yield Facts(list(facts(found)))
    if found.blame:
        yield PageOnly([Heading("The step to blame")])
        yield from _blame(found.blame)
    if found.progress or found.tests:
        yield PageOnly([Heading("The tests")])
    yield from _tests(found)
    others = [change for change in found.changes if change.step_id != found.blamed_step]
    shown = {found.blamed_step, *(change.step_id for change in found.changes)}
    moved = [step for step in found.steps if step.step_id not in shown]
    if others or moved:
        which = "Other steps" if found.blame else "Steps"
        yield PageOnly([Heading(f"{which} that changed a result")])
    in_full = 0 if found.blame else _MAX_DETAILED
    for change in others[:in_full]:
        yield from _change(change)
    if later := others[in_full:]:
        rows = [(str(each.step_id), _turn(each), Code(first_line(each.action))) for each in later]
        listed = list(table(("Step", "The check", "Command"), rows, "changes"))
        yield from listed if later[_MAX_ON_PAGE:] else [PlainOnly(listed)]
        yield PageOnly([block for each in later[:_MAX_ON_PAGE] for block in _change(each)])
    for step in moved:
        blocks = list(_step(step, f"Step {step.step_id}"))
        is_last_try = found.cause is RunCause.NEVER_SOLVED and step is moved[-1]
        yield from blocks if is_last_try else [PageOnly(blocks)]
    if not found.changes:
        last = Listing("The end of the check's last output", found.last.output)
        is_needed = found.last.returncode != 0 and last.text and not found.progress
        yield last if is_needed else PageOnly([last])


def facts(found: Bisection) -> Iterator[tuple[str, str]]:
    yield "Check", first_line(found.check)
    if found.explanation:
        source = found.results_from
        yield "Results", f"for each test, from {source}" if source else "for the whole check only"
        yield "First change", found.detail if found.changes else ""
    if found.recorded_pass is not None:
        yield "Recorded", "passed" if found.recorded_pass else "failed"
    yield "Replay", f"diverged at {steps}" if (steps := _diverged(found)) else "did not diverge"
    if found.prefix.output_drift:
        yield "Drift", steps_named(found.prefix.output_drift)
    for reason in dict.fromkeys(gap.reason for gap in found.no_result):
        where = steps_named(gap.step_id for gap in found.no_result if gap.reason == reason)
        yield "No result", f"the check {reason} after {where}"
    if found.processes_from:
        yield "Unseen", f"step {found.processes_from} leaves processes, and forks have only files"


def _blame(blame: BlamedStep) -> Iterator[Block]:
    yield from _step(blame, f"Step {blame.step_id}, which is blamed")
    tests = "the lost test" if len(blame.tests) == 1 else f"the {len(blame.tests):,} lost tests"
    lost = tests if blame.tests else "the check"
    without = f"Without step {blame.step_id}, the run ends with"
    if blame.passed_without:
        yield Paragraph(f"Confirmed. {without} the check passing.")
    elif blame.confirmed:
        yield Paragraph(f"Confirmed. {without} {lost} passing, though the check still fails.")
    else:
        yield Paragraph(
            f"Not confirmed. Without step {blame.step_id}, the later steps do not end with {lost} "
            "passing either: they depend on that step, or do harm of their own."
        )
    yield PageOnly([output("The check at the end of the run without it", blame.without)])


def _tests(found: Bisection) -> Iterator[Block]:
    actions = {step.step_id: Code(first_line(step.action, 60)) for step in found.steps}
    counts = [
        (str(p.step_id or "start"), f"{p.passed:,}", f"{p.failed:,}", actions.get(p.step_id, ""))
        for p in found.progress
    ]
    yield from table(("After step", "#Pass", "#Fail", "Command"), counts, "progress")
    rows = [(Code(t.name), _story(t), first_line(t.message, 200)) for t in found.tests]
    columns = ("Test", "At the end", "Failure")
    yield PageOnly(list(table(columns, rows, "tests")))
    yield PlainOnly(list(table(columns, rows[:_MAX_PLAIN_TESTS])))
    if more := len(rows[_MAX_PLAIN_TESTS:]) + found.tests_omitted:
        yield PlainOnly([Paragraph(f"{more:,} more tests failed at some time; see --json.")])


def _story(test: FollowedTest) -> str:
    if test.flaky:
        return "is flaky"
    if test.end is Passing.FAILED and not test.passed_before:
        return "fails, and never passed"
    words = {Passing.PASSED: "passes", Passing.FAILED: "fails", Passing.SKIPPED: "is skipped"}
    return f"{words[test.end] if test.end else 'does not run'} since step {test.since}"


def _change(change: CheckChange) -> Iterator[Block]:
    yield from _step(change, f"Step {change.step_id}, after which the check {_turn(change)}")
    sides = (("Before", change.before), ("After", change.after))
    yield PlainOnly([Facts([(label, ending(run)) for label, run in sides if run])])
    was, now = ("failed", "passes") if change.passed else ("passed", "fails")
    before = output(f"Before it, the check {was}", change.before)
    yield PageOnly([SideBySide([before, output(f"After it, the check {now}", change.after)])])


def _step(step: ShownStep, caption: str) -> Iterator[Block]:
    if step.words:
        yield Listing(f"What the agent said at step {step.step_id}", step.words, keep="end")
    yield Listing(caption, step.action, keep="start")
    if step.files is None:
        yield Paragraph("Its files could not be listed: that needs GNU find and sha256sum.")
    elif not step.files:
        yield Paragraph("It changed no file.")
    yield from table(
        ("File", "Change"), [(Code(f.path), f.status) for f in step.files or ()], "files"
    )
    if step.files_omitted:
        yield Paragraph(f"It changed {step.files_omitted:,} further files, which are not listed.")
    if step.diff:
        yield Listing("Its diff", step.diff, keep="start", is_diff=True)


def _diverged(found: Bisection) -> str:
    return steps_named(found.diverged) if found.diverged else ""


def _turn(change: CheckChange) -> str:
    return "passes" if change.passed else "fails"


def _cause_badge(cause: RunCause | None) -> Badge:
    return Badge(cause, _CAUSE_TONES.get(cause, Tone.BAD)) if cause else Badge("none", Tone.UNSURE)


def badge(found: Bisection) -> Badge:
    if found.cause:
        return _cause_badge(found.cause)
    if found.explanation:
        return Badge(BisectVerdict.INCONCLUSIVE, Tone.UNSURE)
    tone = _TONES.get(found.verdict, Tone.UNSURE) if found.verdict else Tone.UNSURE
    return Badge(found.verdict or "unjudged", tone)
