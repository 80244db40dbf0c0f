"""Checks every request's credentials and rights, and limits the size of its body."""

from fastapi import HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reproof.gateway.errors import error_response
from reproof.gateway.rights import missing_right
from reproof.gateway.web import access
from reproof.gateway.web.sessions import Sessions
from reproof.shared.blobs import MAX_BLOB_BYTES
from reproof.shared.errors import StorageError

MAX_JSON_BYTES = 16 << 20
_OPEN_PATHS = frozenset({"/healthz", "/webhooks/github"})
_BODY_LIMITS = {
    "/v1/blobs": MAX_BLOB_BYTES,
    "/v1/blobs/parcel": MAX_BLOB_BYTES,
    "/webhooks/github": 25 << 20,
    "/sign-in": 1 << 20,
}


class AuthMiddleware:
    """Requires credentials on every path that is not listed as open, including new routes."""

    def __init__(self, app: ASGIApp, sessions: Sessions) -> None:
        self._app = app
        self._sessions = sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers, path = Headers(scope=scope), scope["path"]
        if refusal := await self._refusal(scope, _bearer_token(headers)):
            return await refusal(scope, receive, send)
        is_form = path.startswith("/new/")
        limit = MAX_BLOB_BYTES if is_form else _BODY_LIMITS.get(path, MAX_JSON_BYTES)
        declared = int(headers.get("content-length", 0))
        return await self._app(scope, _capped(receive, declared, limit), send)

    async def _refusal(self, scope: Scope, token: str) -> Response | None:
        if scope["path"] in _OPEN_PATHS:
            return None
        if scope["type"] == "http" and access.is_page(scope["path"]):
            return await access.refusal(Request(scope), self._sessions, token)
        try:
            caller = await run_in_threadpool(self._sessions.holder_of, token)
        except StorageError:
            return error_response(503, "the token cannot be checked: the database is unavailable")
        if caller is None:
            refusal = error_response(401, "send a valid token as `Authorization: Bearer TOKEN`")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return refusal
        if reason := missing_right(caller, scope.get("method", ""), scope["path"]):
            return error_response(403, reason)
        scope.setdefault("state", {})["caller"] = caller
        return None


def _bearer_token(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.encode("latin-1").decode(errors="replace") if scheme.lower() == "bearer" else ""


def _capped(receive: Receive, declared: int, limit: int) -> Receive:
    received = 0

    async def capped() -> Message:
        nonlocal received
        if declared <= limit:
            message = await receive()
            received += len(message.get("body", b""))
            if received <= limit:
                return message
        raise HTTPException(413, f"the body is larger than the limit of {limit >> 20} MiB")

    return capped
