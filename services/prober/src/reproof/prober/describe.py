"""The `probe` report, for reading."""

from collections.abc import Iterator

from reproof.prober.report import ProbeReport
from reproof.prober.request import Revision
from reproof.prober.verdict import Verdict
from reproof.shared.document import Badge, Block, Facts, Heading, Listing, Paragraph, Tone

# A reproduced finding is bad news for the change.
_TONES = {Verdict.REPRODUCED: Tone.BAD, Verdict.NOT_REPRODUCED: Tone.GOOD}


def describe(report: ProbeReport) -> Iterator[Block]:
    for finding in report.findings:
        place = finding.file if finding.line is None else f"{finding.file}:{finding.line}"
        yield Heading(place, Badge(finding.verdict, _TONES.get(finding.verdict, Tone.UNSURE)))
        yield Paragraph(finding.detail)
        for side, output in (("base", finding.base_output), ("head", finding.head_output)):
            if output:
                yield Listing(f"The end of the output on the {side}", output)
    yield from map(Paragraph, report.notes)
    if any(finding.verdict is Verdict.REPRODUCED for finding in report.findings):
        yield Paragraph("Reproduced means that behaviour changed. The change may be intended.")
    yield Facts([("Base", _name(report.base)), ("Head", _name(report.head))])


def _name(revision: Revision) -> str:
    return f"{revision.name} ({revision.commit[:12]})" if revision.commit else revision.name
