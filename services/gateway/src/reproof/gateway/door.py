"""What every request passes first: the token, and a limit on the size of its body."""

import hmac

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reproof.gateway.errors import error_response
from reproof.shared.blobs import MAX_BLOB_BYTES

MAX_JSON_BYTES = 16 << 20
_OPEN_PATHS = frozenset({"/healthz", "/webhooks/github"})
_BODY_LIMITS = {"/v1/blobs": MAX_BLOB_BYTES, "/webhooks/github": 25 << 20}


class Door:
    """Closed unless a path is listed as open, so that a new route cannot forget the token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        if scope["path"] not in _OPEN_PATHS and not self._admits(headers):
            refusal = error_response(401, "send the header `Authorization: Bearer TOKEN`")
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return await refusal(scope, receive, send)
        limit = _BODY_LIMITS.get(scope["path"], MAX_JSON_BYTES)
        declared = int(headers.get("content-length", 0))
        return await self._app(scope, _capped(receive, declared, limit), send)

    def _admits(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(token.strip().encode("latin-1"), self._token)
        return matches and scheme.lower() == "bearer"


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
