"""The right that each request needs, and the caller that made it."""

import re
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from reproof.shared.access.callers import Caller, Right
from reproof.shared.jobs.events import JobSubmitted
from reproof.shared.jobs.service import JobService

# The first match decides. A request that matches none needs `admin`, so a new route that
# changes something is closed until it is listed here.
_NEEDED = (
    (r"\w+ /v1/tokens.*", Right.ADMIN),
    (r"\w+ (/new(/.*)?|/jobs/[^/]*/resume)", Right.SUBMIT),
    (r"(GET|HEAD) .*|POST /sign-(in|out)", Right.READ),
    (r"POST (/v1/jobs|(/v1)?/jobs/[^/]*/(cancel|resume))/?", Right.SUBMIT),
    (r"POST /v1/blobs(/missing-chunks|/parcel)?/?", Right.SUBMIT),
)


def missing_right(caller: Caller, method: str, path: str) -> str | None:
    """Say why the caller may not make this request, or return None if it may."""
    matching = (right for form, right in _NEEDED if re.fullmatch(form, f"{method} {path}", re.S))
    needed = next(matching, Right.ADMIN)
    if caller.can.includes(needed):
        return None
    return f"this needs the right `{needed}`, and the token {caller.name} has `{caller.can}`"


def is_submitter_or_admin(service: JobService, caller: Caller, job_id: str) -> bool:
    if caller.can is Right.ADMIN:
        return True
    return caller.name in (event.by for _, event in service.log.read(job_id, [JobSubmitted]))


def require_may_change(service: JobService, caller: Caller, job_id: str) -> None:
    """Refuse changes to another's job that has variables, which new instructions could reveal."""
    has_variables = service.request(job_id)[1].env is not None
    if has_variables and not is_submitter_or_admin(service, caller, job_id):
        raise HTTPException(
            403, f"job {job_id} has variables, so only its submitter or an admin may change it"
        )


def caller_of(request: Request) -> Caller:
    """Return the caller that `AuthMiddleware` admitted."""
    caller: Caller = request.state.caller
    return caller


CurrentCaller = Annotated[Caller, Depends(caller_of)]
