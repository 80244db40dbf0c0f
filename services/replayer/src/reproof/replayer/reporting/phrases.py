"""Phrases and tables that the descriptions of both job types use."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from reproof.replayer.comparison.prefix import Prefix
from reproof.replayer.comparison.transcript import StepResult
from reproof.replayer.corpus.exclusions import CorpusWarning, Excluded
from reproof.replayer.reporting.rates import Rate
from reproof.replayer.reporting.rows import RunSummary
from reproof.replayer.trajectory.describe import first_line
from reproof.shared.document import Block, Cell, Listing, Section, Table


def count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def steps_named(step_ids: Iterable[int]) -> str:
    numbers = list(map(str, step_ids))
    more = f" and {len(numbers) - 12} more" if len(numbers) > 12 else ""
    return f"{'step' if len(numbers) == 1 else 'steps'} {', '.join(numbers[:12])}{more}"


def proportion(rate: Rate) -> str:
    low, high = rate.interval or (0, 1)
    counts = f"{rate.numerator:,} of {rate.denominator:,}"
    return f"{counts}, {rate.value or 0:.1%} (95% interval {low:.1%} to {high:.1%})"


def ending(run: RunSummary) -> str:
    how = f"hit the {run.limit} limit" if run.limit else f"exit {run.returncode}"
    return f"{how}, {first_line(run.signature, 300)}" if run.signature else how


def fidelity(prefix: Prefix) -> str:
    parts = [f"{prefix.confirmed} of {count(prefix.executed, 'step')} confirmed"]
    if prefix.divergences:
        parts.append(f"not {steps_named(found.step_id for found in prefix.divergences)}")
    if earlier := prefix.executed - prefix.confirmed - len(prefix.divergences):
        parts.append(f"not {count(earlier, 'step')} before step {prefix.listed_from}")
    if prefix.cut:
        parts.append(f"cut by --prefix-limit, which left out {count(prefix.omitted, 'step')}")
    return "; ".join(parts)


def table(
    columns: Sequence[str], rows: Sequence[Sequence[Cell]], name: str | None = None
) -> Iterator[Block]:
    """Yield a table without its empty columns. One with a `name` is paged or cut if it is long."""
    if rows:
        used = [index for index in range(len(columns)) if any(row[index] for row in rows)]
        yield Table([columns[i] for i in used], [[row[i] for i in used] for row in rows], name)


def left_out(
    excluded: Sequence[Excluded], warnings: Sequence[CorpusWarning], *, corpus: bool, whole: bool
) -> Iterator[Block]:
    """List the exclusions and warnings. With `corpus`, each row says which one it is from."""
    rows = [(name(e.corpus if corpus else None, e.id, e.k), e.reason, e.detail) for e in excluded]
    if listed := list(
        table(("Trajectory", "Reason", "Detail"), rows, None if whole else "excluded")
    ):
        reasons = tally(Counter(str(each.reason) for each in excluded))
        yield Section("Excluded", listed, note=reasons, anchor="excluded")
    notes = [(name(w.corpus if corpus else None, w.id), w.message) for w in warnings]
    if listed := list(table(("Trajectory", "Warning"), notes, None if whole else "warnings")):
        yield Section("Warnings", listed, anchor="warnings")


def output(caption: str, run: RunSummary | StepResult | None) -> Block:
    """Show a run's output, with how it ended."""
    if run is None:
        return Listing(caption, "", "did not run")
    code = "no exit code" if run.returncode is None else f"exit {run.returncode}"
    return Listing(caption, run.output, f"hit the {run.limit} limit" if run.limit else code)


def tally(counts: Mapping[str, int]) -> str:
    each = ", ".join(f"{number:,} {word}" for word, number in Counter(counts).most_common())
    return each if len(counts) == 1 else f"{sum(counts.values()):,} ({each})"


def name(corpus: str | None, trajectory_id: str, k: int | None = None) -> str:
    return (f"{corpus}/" if corpus else "") + trajectory_id + ("" if k is None else f" at step {k}")
