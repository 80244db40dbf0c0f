"""What a check concludes. Only proof can block a merge."""

from reproof.prober.github.events import Conclusion
from reproof.prober.github.report import PullRequestReport
from reproof.shared.jobs.events import Status


def conclude(report: PullRequestReport) -> Conclusion:
    pull = report.pull_request
    if not pull.block or pull.superseded:
        return Conclusion.NEUTRAL
    # Or a change could get round the block by using up the budget.
    if report.reproduced and report.status in (Status.COMPLETED, Status.BUDGET_EXCEEDED):
        return Conclusion.FAILURE
    return Conclusion.SUCCESS if report.status is Status.COMPLETED else Conclusion.NEUTRAL
