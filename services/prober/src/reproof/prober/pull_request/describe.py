"""Describes a `pull_request` report: a probe's description, with the pull request's facts."""

from collections.abc import Iterator

from reproof.prober.probe import describe as probe
from reproof.prober.pull_request.gate import Gate
from reproof.prober.pull_request.report import PullRequestReport
from reproof.shared.document import Badge, Block, Facts, Tone

_GATES = {
    Gate.SAME_REPOSITORY: "yes, since it is a branch of the same repository",
    Gate.TRUSTED_AUTHOR: "yes, since its author belongs to the project",
    Gate.LABEL: "yes, since a maintainer added the label",
    Gate.DENIED: "no, until a maintainer adds the label",
}


def describe(report: PullRequestReport) -> Iterator[Block]:
    pull = report.pull_request
    known = {
        "Pull request": f"{pull.repository}#{pull.number}",
        "May run": _GATES.get(pull.gate),
        "Superseded by": pull.superseded and (pull.superseded_by or "a newer head"),
        "GitHub's check": pull.conclusion,
    }
    yield from probe.describe(
        report, [(name, str(value)) for name, value in known.items() if value]
    )
    yield Facts([("Check", pull.check_url), ("Comment", pull.comment_url)])


def list_badge(report: PullRequestReport) -> Badge:
    if report.pull_request.gate is Gate.DENIED:
        return Badge("not approved", Tone.UNSURE)
    return probe.list_badge(report)
