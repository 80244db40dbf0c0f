"""Renders pages as HTTP responses with security headers, and turns errors into pages."""

from collections.abc import Callable, Coroutine, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from reproof.gateway.errors import status_of
from reproof.gateway.web.assets import address_of
from reproof.gateway.web.problems import as_sentence
from reproof.shared.access.callers import Right
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.job_type import Lane
from reproof.shared.pages.forms import Form
from reproof.shared.pages.templates import render

_POLICY = (
    *("default-src 'none'", "base-uri 'none'", "frame-ancestors 'none'"),
    *(f"{name} 'self'" for name in ("style-src", "script-src", "img-src", "connect-src")),
    "form-action 'self'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_HEADINGS = {
    403: "Not allowed",
    404: "Not found",
    405: "Not found",
    409: "Not possible now",
    422: "This cannot be used",
}


def page(request: Request, template: str, status: int = 200, /, **values: object) -> Response:
    caller = getattr(request.state, "caller", None)
    common = {
        "form_token": getattr(request.state, "form_token", None),
        "signed_in": caller,
        "can_submit": caller is not None and caller.can.includes(Right.SUBMIT),
        "asset": address_of,
        "forms": forms_of(request),
    }
    html = render(f"gateway/web/templates/{template}.html", **common, **values)
    return HTMLResponse(html, status, _HEADERS)


def forms_of(request: Request) -> dict[str, Form]:
    """Return the form of each job type that has one."""
    lanes: Sequence[Lane] = request.app.state.lanes
    return {kind.name: kind.form for lane in lanes for kind in lane.job_types if kind.form}


def error_page(request: Request, status: int, detail: str) -> Response:
    heading = _HEADINGS.get(status) or HTTPStatus(status).phrase
    return page(request, "error", status, heading=heading, detail=as_sentence(detail))


def see_other(address: str) -> Response:
    return RedirectResponse(address, 303)


def back_from(posted: FormData, job_id: str) -> Response:
    """Return to the page whose button was pressed: the job's, or the list with its filters."""
    return see_other(f"/?{posted['list']}".rstrip("?") if "list" in posted else f"/jobs/{job_id}")


def unchanged(request: Request, stamp: int) -> bool:
    """Whether a polling page already shows the current version, which it sends as its stamp."""
    return request.headers.get("reproof-stamp") == str(stamp)


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def explained(request: Request) -> Response:
            try:
                return await handler(request)
            except HTTPException as error:
                return error_page(request, error.status_code, error.detail)
            except RequestValidationError as error:
                name = error.errors()[0]["loc"][1]
                return error_page(request, 422, f"The address has a wrong value for “{name}”.")
            except ClientDisconnect:
                return error_page(request, 400, "The upload was cut short.")
            except (ReproofError, OSError) as error:
                return error_page(request, status_of(error), str(error))

        return explained
