"""The result of verifying the log, for reading."""

from reproof.cli import terminal
from reproof.shared.document import Badge, Facts, Heading, Paragraph, Tone
from reproof.shared.log.verification import MAX_PROBLEMS, Verification


def show_verification(result: Verification) -> None:
    if result.ok:
        counts = {"Events": result.events, "Jobs": result.jobs, "Blobs": result.blobs}
        facts = [*((name, f"{count:,}") for name, count in counts.items()), ("Head", result.head)]
        badge = Badge("verified", Tone.GOOD)
        terminal.show([Heading("Every event and blob matches its hash.", badge), Facts(facts)])
        return
    lines = [str(problem) for problem in result.problems]
    if len(lines) >= MAX_PROBLEMS:
        lines.append(f"The check stopped after {len(lines)} problems.")
    badge = Badge("damaged", Tone.BAD)
    terminal.show(
        [Heading("The log is not as it was written.", badge), Paragraph("\n".join(lines))]
    )
