"""Puts a job's outcome on GitHub, however the job ended."""

from reproof.prober.github import wording
from reproof.prober.github.api import Api
from reproof.prober.github.checks import Check, find_check, set_status
from reproof.prober.github.conclusion import conclude
from reproof.prober.github.errors import AwayError
from reproof.prober.github.events import Conclusion, ResultPublished
from reproof.prober.github.payloads import Comment, Pull
from reproof.prober.github.report import EVENTS, PullRequestReport, project
from reproof.prober.github.request import PullRequestRequest
from reproof.shared.errors import StorageError
from reproof.shared.jobs import reports
from reproof.shared.jobs.events import JobSuperseded, Status, TaskClaimed
from reproof.shared.jobs.leases import NotYetError
from reproof.shared.jobs.series import predecessor_is_closing
from reproof.shared.jobs.task import Task
from reproof.shared.log.events import Event


def publish(task: Task[PullRequestRequest]) -> list[Event]:
    superseded, claims = bool(task.history(JobSuperseded)), task.history(TaskClaimed)
    if superseded and len(claims) == 1:
        return []  # it never began, so GitHub has nothing of it
    api = Api(task.sandboxes.settings, task.request)
    # A required check that never comes blocks the merge. But a stopped `announce` may be making it.
    began = any(claim.task != task.key for claim in claims)
    stopped = superseded or (began and job_so_far(task).status is Status.CANCELLED)
    check = find_check(task, api, create=not stopped)
    report = finish(task, api, check)
    conclusion, comment = conclude(report), None
    if _has_the_last_word(task, api):
        try:
            comment = _keep_comment(task, api, wording.body(report))
        finally:
            if check is None:
                set_status(api, task.request.head, conclusion, wording.title(report))
    check_url, comment_url = check.opened.url if check else None, comment and comment.html_url
    return [ResultPublished(conclusion=conclusion, check_url=check_url, comment_url=comment_url)]


def finish(task: Task[PullRequestRequest], api: Api, check: Check | None) -> PullRequestReport:
    """Conclude the check, as neutral if the result itself cannot be put there."""
    try:
        report = _outcome(task)
        if check:
            shown = () if report.pull_request.superseded else wording.annotations(report)
            check.finish(conclude(report), wording.title(report), wording.body(report), shown)
    except (AwayError, StorageError):
        raise
    except Exception:
        title = "Reproof could not publish its result"
        if check:
            check.finish(Conclusion.NEUTRAL, title, f"Job {task.lease.id.job_id} has it.")
        elif not task.history(JobSuperseded):
            set_status(api, task.request.head, Conclusion.NEUTRAL, title)
        raise
    return report


def job_so_far(task: Task[PullRequestRequest]) -> reports.Report:
    job_id = task.lease.id.job_id
    return reports.fold(job_id, task.lease.log.read(job_id, reports.FOLDED))


def read_pull(api: Api, request: PullRequestRequest) -> Pull:
    return api.read(Pull, "GET", f"{api.repository}/pulls/{request.number}")


def has_moved_on(pull: Pull, request: PullRequestRequest) -> bool:
    """GitHub's API can lag behind its deliveries, and then it is not believed."""
    lags = pull.updated_at and request.updated_at and pull.updated_at < request.updated_at
    return pull.head.sha != request.head and not lags


def _outcome(task: Task[PullRequestRequest]) -> PullRequestReport:
    """With the status that the job will have once this task is done."""
    job = job_so_far(task)
    if not job.status.is_final:
        job = job.model_copy(update={"status": Status.FAILED if job.failures else Status.COMPLETED})
    return project(job, task.request, task.history(*EVENTS), task.blobs)


def _has_the_last_word(task: Task[PullRequestRequest], api: Api) -> bool:
    """An older job that got past this before it was superseded must write first."""
    if task.history(JobSuperseded) or has_moved_on(read_pull(api, task.request), task.request):
        return False
    if predecessor_is_closing(task.lease, task.request.series):
        raise NotYetError("an earlier job of this pull request is still publishing", 1)
    return not task.history(JobSuperseded)


def _keep_comment(task: Task[PullRequestRequest], api: Api, body: str) -> Comment:
    thread, login = f"{api.repository}/issues/{task.request.number}/comments", api.login().lower()
    ours = (
        comment
        for comment in api.pages(Comment, thread)
        if comment.user and comment.user.login.lower() == login
        if (comment.body or "").startswith(wording.MARKER)
    )
    comment = next(ours, None)
    task.note("Writing the comment")  # which an attempt that has lost its lease cannot
    if comment is None:
        return api.read(Comment, "POST", thread, {"body": body})
    path = f"{api.repository}/issues/comments/{comment.id}"
    return api.read(Comment, "PATCH", path, {"body": body})
