"""Works on the log directly, and is its own dispatcher."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import IO

from reproof.shared.blobs import Blob
from reproof.shared.jobs.board import Board
from reproof.shared.jobs.lane import Lane
from reproof.shared.jobs.queues import dispatching
from reproof.shared.jobs.requests import Request
from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.settings import Settings


class LocalClient(Board):
    def __init__(self, settings: Settings, lanes: Sequence[Lane]) -> None:
        super().__init__(settings, lanes)
        self._settings = settings

    def put(self, content: bytes | IO[bytes]) -> Blob:
        return self.blobs.put(content)

    def submit(self, request: Request, idempotency_key: str | None = None) -> str:
        if not self._settings.broker_url:
            choose_backend(self._settings)  # better one message now than a job that must fail
        return super().submit(request, idempotency_key)

    def attending(self, job_id: str) -> AbstractContextManager[None]:
        return dispatching(self, self._settings, only_job=job_id)

    def detach(self, job_id: str) -> None:
        # -P keeps the user's folder, which may hold the code under test, off the import path.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "reproof.cli", "report", "--wait", job_id],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
