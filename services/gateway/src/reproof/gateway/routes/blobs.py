import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import IO

from fastapi import APIRouter, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field
from starlette.requests import ClientDisconnect

from reproof.gateway.rights import CurrentCaller
from reproof.shared.access.callers import Caller
from reproof.shared.access.uploads import record_upload
from reproof.shared.audit import leaks
from reproof.shared.blobs import Blob
from reproof.shared.blobs.chunks import Digest
from reproof.shared.blobs.parcels import unpack
from reproof.shared.jobs.service import JobService
from reproof.shared.values import FrozenModel

_RAW_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}


class Stored(FrozenModel):
    blob: Blob


class Chunks(FrozenModel):
    model_config = ConfigDict(defer_build=False)  # FastAPI warns about a body that is built late

    chunks: list[Digest] = Field(max_length=50_000)
    """The SHA-256 of each, in hex."""


class Erased(Stored):
    jobs: list[str]
    """The jobs that record the erasure."""


def routes(service: JobService) -> APIRouter:
    router = APIRouter(tags=["blobs"])

    def store(file: IO[bytes], caller: Caller) -> Stored:
        blob = service.blobs.put(file)
        record_upload(service.log.database, caller, blob)
        return Stored(blob=blob)

    def store_unpacked(parcel: IO[bytes], caller: Caller) -> Stored:
        with tempfile.TemporaryFile() as file:
            unpack(parcel, service.blobs.chunked, file)
            return store(file, caller)

    @router.post("/blobs", status_code=201, openapi_extra={"requestBody": _RAW_BODY})
    async def put_blob(request: Request, caller: CurrentCaller) -> Stored:
        """Store the request body, and return the address that a job's request uses to refer to
        it."""
        async with _body(request) as file:
            return await run_in_threadpool(store, file, caller)

    @router.post("/blobs/missing-chunks")
    def missing_chunks(asked: Chunks) -> Chunks:
        """Say which of these chunks the store lacks, and a parcel must therefore hold."""
        return Chunks(chunks=service.blobs.chunked.missing(asked.chunks))

    @router.post("/blobs/parcel", status_code=201, openapi_extra={"requestBody": _RAW_BODY})
    async def put_parcel(request: Request, caller: CurrentCaller) -> Stored:
        """Store a large blob, given as a zip file of its recipe and its missing chunks."""
        async with _body(request) as parcel:
            return await run_in_threadpool(store_unpacked, parcel, caller)

    @router.post("/blobs/{blob}/erase")
    def erase_blob(blob: Blob, caller: CurrentCaller, reason: str = "") -> Erased:
        """Delete a blob permanently, and record that in each job that refers to it."""
        jobs = leaks.erase(service.log, service.blobs, blob, reason, caller.name)
        return Erased(blob=blob, jobs=jobs)

    return router


@asynccontextmanager
async def _body(request: Request) -> AsyncIterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(1 << 20) as file:
        try:
            async for piece in request.stream():
                await run_in_threadpool(file.write, piece)
        except ClientDisconnect:
            raise HTTPException(400, "the upload was cut short") from None
        yield file
