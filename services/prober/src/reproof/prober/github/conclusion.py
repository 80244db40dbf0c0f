"""What a check concludes. Only proof can block a merge."""

from reproof.prober.github.events import Conclusion
from reproof.prober.github.report import PullRequestReport
from reproof.prober.verdict import Verdict
from reproof.shared.jobs.events import Status


def conclude(report: PullRequestReport) -> Conclusion:
    pull = report.pull_request
    if not pull.block or pull.superseded:
        return Conclusion.NEUTRAL
    # Or a change could get round the block by using up the budget.
    if report.reproduced and report.status in (Status.COMPLETED, Status.BUDGET_EXCEEDED):
        return Conclusion.FAILURE
    # A sandbox or an install that failed shows as an inconclusive finding.
    settled = all(row.verdict is not Verdict.INCONCLUSIVE for row in report.findings)
    passes = settled and report.status is Status.COMPLETED
    return Conclusion.SUCCESS if passes else Conclusion.NEUTRAL
