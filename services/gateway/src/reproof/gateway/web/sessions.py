"""Who is signed in. All follows from the token, so any gateway that has it honours a cookie."""

import hashlib
import hmac
import secrets

from fastapi import HTTPException, Request
from itsdangerous import BadData, TimestampSigner
from starlette.datastructures import FormData

COOKIE = "reproof_session"
LIFETIME_SECONDS = 7 * 24 * 3600


class Sessions:
    def __init__(self, token: str) -> None:
        self._token = token.encode()
        self._signer = TimestampSigner(
            token, salt=COOKIE, key_derivation="hmac", digest_method=hashlib.sha256
        )

    def is_token(self, given: bytes) -> bool:
        return hmac.compare_digest(given.strip(), self._token)

    def new_cookie(self) -> str:
        return self._signer.sign(secrets.token_hex(16)).decode()

    def session_of(self, cookie: str) -> str | None:
        try:
            return self._signer.unsign(cookie, LIFETIME_SECONDS).decode()
        except BadData:
            return None

    def form_token(self, session: str) -> str:
        """What each of this session's forms must send back."""
        return hmac.new(self._token, f"form:{session}".encode(), "sha256").hexdigest()


def check_form(request: Request, form: FormData) -> None:
    given = str(form.get("form_token", "")).encode(errors="replace")
    if not hmac.compare_digest(given, request.state.form_token.encode()):
        raise HTTPException(403, "This form is not from this session. Load its page again.")
