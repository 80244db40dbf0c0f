"""What a browser may ask for. A cookie opens the pages, and never the API."""

from fastapi import Request, Response

from reproof.gateway.web.responses import error_page
from reproof.gateway.web.sessions import COOKIE, Sessions
from reproof.gateway.web.sign_in import sign_in_page

_OPEN = ("sign-in", "static")
_SIGNED_IN = ("", "jobs", "new", "sign-out")


def is_page(path: str) -> bool:
    return _section(path) in (*_OPEN, *_SIGNED_IN)


def refusal(request: Request, sessions: Sessions, *, has_token: bool) -> Response | None:
    """Before any body is read."""
    if request.method not in ("GET", "HEAD") and _is_cross_site(request):
        return error_page(request, 403, "This form was sent from another site.")
    # A proxy may add the token to whatever a browser sends, so its forms are checked too.
    session = sessions.session_of(request.cookies.get(COOKIE, "")) or ("bearer" * has_token)
    if session:
        request.state.form_token = sessions.form_token(session)
    elif _section(request.scope["path"]) not in _OPEN:
        asked = request.url.path + (f"?{request.url.query}" if request.url.query else "")
        return sign_in_page(request, asked if request.method == "GET" else "/", status=401)
    return None


def _section(path: str) -> str:
    return path.removeprefix("/").partition("/")[0]


def _is_cross_site(request: Request) -> bool:
    """Another port of this host is another site here, though its posts do carry the cookie."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
