"""Describes one case of a replay."""

from collections.abc import Iterator

from reproof.replayer.fixes.records import FixOrigin
from reproof.replayer.fixes.verdict import FixVerdict
from reproof.replayer.replay.describe.continuations import describe_continuations
from reproof.replayer.replay.report.cases import Attempt, CaseReport, TaskCheckRun
from reproof.replayer.replay.verdict import CaseVerdict
from reproof.replayer.reporting.phrases import (
    count,
    ending,
    fidelity,
    name,
    output,
    steps_named,
    table,
)
from reproof.replayer.trajectory.describe import first_line
from reproof.replayer.trajectory.steps import Basis
from reproof.shared.document import (
    Badge,
    Block,
    Code,
    Facts,
    Heading,
    Listing,
    PageOnly,
    Paragraph,
    SideBySide,
    Tone,
)

_MAX_DIFFS, _MAX_DIFF_LINES = 3, 16
_TONES: dict[str, Tone] = {
    CaseVerdict.REPRODUCED: Tone.GOOD,
    CaseVerdict.NOT_REPRODUCED: Tone.BAD,
    CaseVerdict.ERROR: Tone.BAD,
    FixVerdict.FLIPPED: Tone.GOOD,
    FixVerdict.NOT_FLIPPED: Tone.BAD,
    FixVerdict.VACUOUS: Tone.BAD,
}


def describe_case(
    case: CaseReport, *, whole: bool = False, corpus: bool = False, detail: bool = True
) -> Iterator[Block]:
    """Describe a case. With `whole`, for the case's own file, no command or diff is cut."""
    title = name(case.corpus if corpus or whole else None, case.id, case.k)
    yield Heading(title, badge(case.verdict))
    if detail:
        yield Paragraph(case.detail)
    if found_facts := list(facts(case)):
        yield Facts(found_facts)
    if whole and case.action:
        yield Listing(f"Step {case.k}", case.action)
    unlike = case.verdict in (CaseVerdict.NOT_REPRODUCED, CaseVerdict.DIVERGED)
    if case.replay and case.replay.output and (whole or unlike):
        yield Listing("The end of the replay's output", case.replay.output)
    drifts = case.drifts
    if first := case.first_divergence:
        matter = tuple(each for each in drifts if each.step_id in (first.step_id, case.k))
        drifts = matter + tuple(each for each in drifts if whole and each not in matter)
    for drift in drifts[: None if whole else _MAX_DIFFS]:
        yield Listing(f"Step {drift.step_id} drifted", drift.diff if whole else _head(drift.diff))
    attempts = case.fix.attempts if case.fix else ()
    rows = [(_command(a), badge(a.verdict), attempt_result(a)) for a in attempts]
    yield from table(("Fix", "Verdict", "Result"), rows)
    if whole:
        yield from (Listing(f"Fix {n}", each.command) for n, each in enumerate(attempts, 1))
    yield from describe_after_fixes(case, whole=whole)


def describe_after_fixes(case: CaseReport, *, whole: bool = False) -> Iterator[Block]:
    """Say why the model gave no fix, and how the task's check and the continuations went."""
    if stopped := case.no_model_fix:
        yield Paragraph(f"No fix from the model: {stopped.reason}. {stopped.detail or ''}".strip())
    if check := case.check:
        results = [("Without a fix", check.without_fix), ("With the fix", check.with_fix)]
        found = [(label, check_result(result)) for label, result in results if result]
        yield PageOnly([Heading("The task's check, after the recorded later steps")])
        yield Facts([("Check", Code(first_line(check.command))), *found])
        if first_line(check.command) != check.command.strip():
            yield PageOnly([Listing("The check", check.command)])
        outputs = [output(label, result.run) for label, result in results if result]
        yield PageOnly([SideBySide(outputs)])
    if case.continuations:
        yield PageOnly([Heading("The run, as a model continued it")])
        yield from describe_continuations(case.continuations, whole=whole)


def badge(verdict: CaseVerdict | FixVerdict | None) -> Badge:
    text = verdict or "unjudged"
    return Badge(text, _TONES.get(text, Tone.UNSURE))


def urgency(case: CaseReport) -> int:
    """Order cases for a reader: those that failed to reproduce, then those whose fix failed."""
    if case.verdict is not CaseVerdict.REPRODUCED:
        return 0 if case.verdict else 2
    return 1 if case.fix and badge(case.fix.verdict).tone is Tone.BAD else 3


def recorded(case: CaseReport) -> str:
    code = "no exit code" if case.returncode is None else f"exit {case.returncode}"
    return f"{code}, {first_line(case.signature, 300)}" if case.signature else code


def drifted(case: CaseReport) -> str:
    """Name the steps that drifted. Only count those that do not matter or that are not listed."""
    listed = {*case.prefix.output_drift, *(drift.step_id for drift in case.drifts)}
    total = case.prefix.drift_count + (case.k in listed)
    first = case.first_divergence
    named = sorted(listed & {first.step_id, case.k} if first else listed)
    rest = total - len(named)
    others = count(rest, "other step" if named else "earlier step") if rest else ""
    return ", and ".join(filter(None, (steps_named(named) if named else "", others)))


def check_result(check: TaskCheckRun) -> Badge:
    if check.passed:
        return Badge("passes", Tone.GOOD)
    why = ending(check.run) if check.run and not check.error else first_line(check.error or "")
    if check.passed is None:
        return Badge(f"no result: {why}", Tone.UNSURE)
    return Badge(f"fails: {why}", Tone.BAD)


def facts(case: CaseReport) -> Iterator[tuple[str, str]]:
    if case.action is None:
        return
    yield "Command", first_line(case.action)
    yield "Recorded", recorded(case)
    if case.replay:
        yield "Replayed", ending(case.replay)
    if case.first_divergence and case.prefix.executed:
        yield "First divergence", case.first_divergence.reason
    if case.replay or case.prefix.executed:
        yield "Prefix", fidelity(case.prefix)
        yield "Drift", drifted(case) or "none"
    if case.basis is Basis.OUTPUT:
        yield "Basis", "output, since this format records no exit codes"
    for found in [found for found in case.prefix.divergences if found.reason][:_MAX_DIFFS]:
        yield f"Step {found.step_id}", f"not replayed: {found.reason}"
    if case.leftovers:
        yield "Forks", f"each replayed the steps that leave {' and '.join(case.leftovers)}"


def _command(attempt: Attempt) -> str:
    return first_line(attempt.command) + (" (model's)" if attempt.origin is FixOrigin.MODEL else "")


def attempt_result(attempt: Attempt) -> str:
    if attempt.vacuous:
        reason = f"it {attempt.vacuous.replace('-', ' ')}"
        return f"{reason}. {attempt.detail}" if attempt.detail else reason
    if attempt.rerun:
        return f"the step then gave: {ending(attempt.rerun)}"
    return f"the fix gave: {ending(attempt.run)}" if attempt.run else attempt.error or ""


def _head(diff: str) -> str:
    lines = diff.splitlines()
    kept = [line if len(line) <= 200 else f"{line[:200]} …" for line in lines[:_MAX_DIFF_LINES]]
    return "\n".join(kept + ["…"] * (len(lines) > len(kept)))
