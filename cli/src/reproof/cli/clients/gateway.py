"""The client that works through a gateway's HTTP API."""

import io
import os
import secrets
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import IO, Any
from urllib.parse import quote

import httpx

from reproof.shared.access.callers import Right
from reproof.shared.access.tokens import NewToken, TokenSummary
from reproof.shared.blobs import Blob
from reproof.shared.blobs.store import MAX_WHOLE_BYTES
from reproof.shared.errors import InputError, ReproofError
from reproof.shared.jobs.definition.report import IncompleteReport, Report, UnverifiedReport
from reproof.shared.jobs.definition.request import Request
from reproof.shared.jobs.events import JobStatus
from reproof.shared.jobs.job_type import Lane, find_job_type
from reproof.shared.jobs.service import EventPage, JobSummary
from reproof.shared.settings import Settings
from reproof.shared.text import printable

# How long to retry a gateway that has answered before, for example while it restarts.
_RETRY_SECONDS = 60
# The gateway answers an upload once it has stored it, which for S3 takes a request for each chunk.
_UPLOAD_TIMEOUT = httpx.Timeout(120, connect=5, read=1800)


class GatewayClient:
    def __init__(self, settings: Settings, lanes: Sequence[Lane]) -> None:
        token = settings.token.get_secret_value() if settings.token else None
        if token is None:
            raise InputError("REPROOF_GATEWAY_URL is set, so REPROOF_TOKEN must be too")
        try:
            url = httpx.URL(settings.gateway_url or "")
        except httpx.InvalidURL:
            url = httpx.URL()
        if url.scheme not in ("http", "https") or not url.host:
            raise InputError("REPROOF_GATEWAY_URL must be http://HOST:PORT or https://HOST")
        self._origin = f"{url.scheme}://{url.netloc.decode()}"
        self._lanes = lanes
        self._has_answered = False
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(120, connect=5),
        )

    def close(self) -> None:
        self._http.close()

    def put(self, content: bytes | IO[bytes]) -> Blob:
        file = io.BytesIO(content) if isinstance(content, bytes) else content
        if file.seek(0, os.SEEK_END) > MAX_WHOLE_BYTES:
            # The gateway refuses this if it has just reclaimed a chunk that it said it had.
            with suppress(InputError):
                if blob := self._put_changes(file):
                    return blob
        return self._upload("blobs", content)

    def submit(self, request: Request) -> str:
        once = {"Idempotency-Key": secrets.token_hex(16)}
        accepted = self._call("POST", "jobs", json=request.model_dump(mode="json"), headers=once)
        return str(accepted["job_id"])

    def report(self, job_id: str, at: int | None = None) -> Report:
        document = self._call("GET", _job(job_id), params={} if at is None else {"at": at})
        if (chain := document.get("chain")) and not chain["verified"]:
            return UnverifiedReport.model_validate(document, extra="ignore")
        if document.get("incomplete") is True:
            return IncompleteReport.model_validate(document, extra="ignore")
        _, kind = find_job_type(self._lanes, document["kind"])
        report: Report = kind.report.model_validate(document, extra="ignore")
        return report

    def artifact(self, job_id: str, path: str) -> IO[bytes]:
        file = tempfile.SpooledTemporaryFile(1 << 20)  # noqa: SIM115 - the caller closes it
        try:
            with self._http.stream("GET", f"v1/{_job(job_id)}/artifacts/{quote(path)}") as response:
                if not response.is_success:
                    response.read()
                    self._document(response)
                file.writelines(response.iter_bytes())
        except httpx.HTTPError as error:
            raise ReproofError(f"cannot get {path} from {self._origin}: {error}") from None
        file.seek(0)
        return file

    def events(self, job_id: str, after: int) -> EventPage:
        page = self._call("GET", f"{_job(job_id)}/events", params={"after": after})
        return EventPage.model_validate(page, extra="ignore")

    def jobs(
        self, limit: int, before: int | None, kind: str | None, status: JobStatus | None
    ) -> list[JobSummary]:
        filters = {"limit": limit, "before": before, "kind": kind, "status": status}
        page = self._call("GET", "jobs", params={k: v for k, v in filters.items() if v is not None})
        return [JobSummary.model_validate(job, extra="ignore") for job in page["jobs"]]

    def cancel(self, job_id: str) -> None:
        self._call("POST", f"{_job(job_id)}/cancel")

    def resume(
        self, job_id: str, budget_usd: float | None, changes: Mapping[str, object] | None = None
    ) -> None:
        raised = {} if budget_usd is None else {"budget_usd": budget_usd}
        self._call("POST", f"{_job(job_id)}/resume", params=raised, json=changes or None)

    def erase(self, blob: Blob, reason: str) -> list[str]:
        erased = self._call("POST", f"blobs/{blob}/erase", params={"reason": printable(reason)})
        return list(erased["jobs"])

    def create_token(self, name: str, can: Right) -> NewToken:
        created = self._call("POST", "tokens", json={"name": printable(name), "can": can})
        return NewToken.model_validate(created, extra="ignore")

    def tokens(self) -> list[TokenSummary]:
        listed = self._call("GET", "tokens")["tokens"]
        return [TokenSummary.model_validate(token, extra="ignore") for token in listed]

    def token_events(self) -> list[dict[str, Any]]:
        return list(self._call("GET", "tokens/events")["events"])

    def revoke_token(self, name: str) -> TokenSummary:
        revoked = self._call("POST", f"tokens/{_segment(name)}/revoke")
        return TokenSummary.model_validate(revoked, extra="ignore")

    def dispatching_job(self, job_id: str) -> AbstractContextManager[None]:
        return nullcontext()

    def detach(self, job_id: str) -> None:
        """Do nothing, because the gateway already dispatches the job."""

    def _put_changes(self, file: IO[bytes]) -> Blob | None:
        """Send only the chunks that the gateway lacks, or nothing if it lacks them all."""
        from reproof.shared.blobs.chunks import cut  # most commands never need these
        from reproof.shared.blobs.parcels import pack

        chunks = cut(file).chunks
        asked = {"chunks": sorted(chunks)}
        answer = self._call("POST", "blobs/missing-chunks", json=asked, timeout=_UPLOAD_TIMEOUT)
        if len(answer["chunks"]) == len(chunks):
            return None
        with tempfile.TemporaryFile() as parcel:
            pack(file, answer["chunks"], parcel)
            return self._upload("blobs/parcel", parcel)

    def _upload(self, path: str, content: bytes | IO[bytes]) -> Blob:
        return Blob(self._call("POST", path, content=content, timeout=_UPLOAD_TIMEOUT)["blob"])

    def _call(
        self, method: str, path: str, content: bytes | IO[bytes] | None = None, **options: Any
    ) -> Any:
        """Call the API, retrying while the gateway is down. Every route used is safe to repeat."""
        deadline = time.monotonic() + (_RETRY_SECONDS if self._has_answered else 0)
        while True:
            if content is not None and not isinstance(content, bytes):
                content.seek(0)
            try:
                response = self._http.request(method, f"v1/{path}", content=content, **options)
            except httpx.HTTPError as error:
                problem = f"cannot reach the gateway at {self._origin}: {error}"
            else:
                if response.status_code not in (502, 503, 504):
                    self._has_answered = True
                    return self._document(response)
                problem = f"the gateway at {self._origin} is unavailable: {_detail(response)}"
            if time.monotonic() >= deadline:
                raise ReproofError(problem)
            time.sleep(1)

    def _document(self, response: httpx.Response) -> Any:
        if response.status_code == 401:
            raise InputError(
                f"the gateway at {self._origin} refused REPROOF_TOKEN, which is wrong or revoked"
            )
        if not response.is_success:
            raise (InputError if response.is_client_error else ReproofError)(_detail(response))
        try:
            return response.json()
        except ValueError:
            raise InputError(f"{self._origin} does not answer as a Reproof gateway does") from None


def _job(job_id: str) -> str:
    return f"jobs/{_segment(job_id)}"


def _segment(text: str) -> str:
    return quote(text, safe="", errors="replace").replace(".", "%2E") or "%20"


def _detail(response: httpx.Response) -> str:
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.url.path} gave HTTP {response.status_code}"
