"""What was run, and in which environment."""

from collections.abc import Iterator

from reproof.researcher.reproduce.describe.cells import named_table, shortened
from reproof.researcher.reproduce.describe.results import was_compared
from reproof.researcher.reproduce.report import ReproduceReport, Reproduction
from reproof.researcher.study.options import SCRIPT
from reproof.researcher.study.plan import PlanOrigin, StudyPlan
from reproof.researcher.study.records import StepRun
from reproof.shared.document import (
    Badge,
    Block,
    Cell,
    Code,
    Facts,
    Listing,
    PageOnly,
    Paragraph,
    PlainOnly,
    Section,
    Tone,
)

_MAX_FAILURES = 3
_ORIGINS = {
    PlanOrigin.SETTINGS: "the study's reproof.toml",
    PlanOrigin.FLAGS: "the flags",
    PlanOrigin.MODEL: "a model",
}


def describe_output(report: Reproduction) -> Iterator[Block]:
    failed = [step for step in report.steps if not step.succeeded and step.output]
    output = Listing("The end of the output", report.output)
    if failed:
        listings = [Listing(f"The end of {s.name}", s.output, keep="end") for s in failed]
        yield Section("", listings[:_MAX_FAILURES], anchor="run-output")
    elif report.output and report.verdict and not was_compared(report):
        yield Section("", [output], anchor="run-output")
    elif report.output:
        yield PageOnly([Section("The run's output", [output], anchor="run-output", card="closed")])


def describe_run(report: ReproduceReport) -> Iterator[Block]:
    plan, built = report.plan, report.environment
    facts = [
        *(_plan_facts(plan) if plan else [("Command", shortened(report.command))]),
        *(("Set-up", shortened(command)) for command in report.setup),
        *(("Note", note) for note in (built.notes if built else ())),
        ("Tolerance", f"{report.rtol:g} relative, or {report.atol:g} absolute"),
    ]
    blocks: list[Block] = [Facts(facts)]
    if report.plan_only and plan:
        results = ("Results", shortened(", ".join(plan.results)))
        note = "Nothing was run. To check the study, submit it again and choose “Run it”."
        blocks = [PlainOnly([Facts([*facts, results])]), PageOnly([Paragraph(note), *blocks])]
    if report.steps:
        rows = [(Code(shortened(s.name)), _outcome(s), f"{s.seconds:.1f}") for s in report.steps]
        blocks += named_table("steps", ("Step", "Outcome", "#Seconds"), rows)
    is_own_script = plan and plan.workflow == "reproof" and report.command == SCRIPT
    if plan and (report.plan_only or not is_own_script):
        planned = [(Code(shortened(s.command)), Code(s.folder)) for s in plan.steps]
        blocks += named_table("commands", ("Command", "In"), planned)
    if plan and report.plan_only:
        paths = [(Code(path),) for path in plan.results]
        blocks.append(PageOnly(named_table("results", ("Result to compare",), paths)))
    proposals = [
        (each.subject, Code(each.proposal), each.reason, "used" if each.is_used else "not used")
        for each in report.proposals
    ]
    columns = ("A model proposed", "Proposal", "Its reason, unchecked", "Outcome")
    blocks += named_table("proposals", columns, proposals)
    if built and built.packages:
        listed = [Listing("Each with its version", "\n".join(built.packages))]
        count = f"{len(built.packages):,}"
        installed = Section("Installed packages", listed, None, count, "packages", "closed")
        blocks.append(PageOnly([installed]))
    title = "How it was run" if report.status.is_final else "How it is run"
    yield Section("The plan" if report.plan_only else title, blocks, card="fixed")


def _plan_facts(plan: StudyPlan) -> Iterator[tuple[str, Cell]]:
    yield "Workflow", f"{plan.workflow}. {plan.reason}"
    yield "Chosen by", _ORIGINS.get(plan.origin, "")
    yield "Other candidates", shortened(", ".join(plan.candidates))
    yield "Declared as inputs, and not checked", shortened(", ".join(plan.inputs))
    environment = plan.environment
    yield "Environment from", shortened(", ".join(environment.sources))
    yield "Packages", shortened(", ".join(environment.packages))
    yield "Unpinned packages as of", environment.date or "" if environment.packages else ""


def _outcome(step: StepRun) -> Badge:
    if step.succeeded:
        return Badge("succeeded", Tone.GOOD)
    return Badge("did not finish" if step.exit_code is None else f"exit {step.exit_code}", Tone.BAD)
