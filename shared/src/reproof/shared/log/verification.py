"""Checks every hash in the log and every blob that it refers to, and names what fails."""

import json
from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection, func, inspect, select

from reproof.shared.blobs import Blob, Blobs
from reproof.shared.errors import NotFoundError, ReproofError
from reproof.shared.log.chain import ORIGIN, link
from reproof.shared.log.database import Database
from reproof.shared.log.events import BlobErased, Entry
from reproof.shared.log.store import Head, scan
from reproof.shared.log.tables import events, head
from reproof.shared.values import Value

MAX_PROBLEMS = 100
_PAGE = 2000


class Problem(Value):
    position: int
    job_id: str | None = None
    version: int | None = None
    blob: str | None = None
    message: str

    def __str__(self) -> str:
        job = f" (job {self.job_id}, version {self.version})" if self.job_id else ""
        return f"event {self.position}{job}: {self.message}"


class Verification(Value):
    ok: bool
    events: int
    jobs: int
    blobs: int
    head: str
    erased: tuple[str, ...] = ()
    signed: int | None = None
    """The last position for which a signed head was checked."""
    problems: tuple[Problem, ...]


def verify(database: Database, blobs: Blobs | None) -> Verification:
    """Safe beside writers: it checks the log as it stood at the start.

    With no blobs it is the check before a rebuild, which can do without the head too.
    """
    walk = _Walk(blobs)
    problems: list[Problem] = []
    with database.reading() as connection:
        last, recorded = _ends(connection)
        for entry in scan(connection, events.c.position <= last):
            problems.extend(walk.check(entry))
            if len(problems) >= MAX_PROBLEMS:
                break
        else:
            if recorded is None and blobs is not None:
                message = (
                    "the head is missing, so later events may be too; `audit rebuild` makes one"
                )
                problems.append(Problem(position=last, message=message))
            if recorded and recorded != walk.head:
                message = f"the head does not match the log, which ends at {walk.head.position}"
                problems.append(Problem(position=recorded.position, message=message))
            problems += islice(walk.missing.values(), MAX_PROBLEMS - len(problems))
    return Verification(
        ok=not problems,
        events=walk.count,
        jobs=len(walk.streams),
        blobs=len(walk.seen),
        head=walk.head.log_hash,
        erased=tuple(walk.erased),
        problems=tuple(problems),
    )


def verify_job(database: Database, job_id: str, blobs: Blobs | None = None) -> Verification:
    """One job's own chain, and each event's tie to the one before it in the log.

    It reads no other rows, so it cannot tell that the job's last events were removed.
    `head` is the job's last stream hash.
    """
    walk = _Walk(blobs)
    problems: list[Problem] = []
    with database.reading() as connection:
        for entry, previous in _with_previous(connection, job_id):
            walk.head = previous
            problems.extend(walk.check(entry))
            if len(problems) >= MAX_PROBLEMS:
                break
        else:
            problems += islice(walk.missing.values(), MAX_PROBLEMS - len(problems))
    if not walk.count:
        problems.append(Problem(position=0, job_id=job_id, version=1, message="it is missing"))
    return Verification(
        ok=not problems,
        events=walk.count,
        jobs=1,
        blobs=len(walk.seen),
        head=str(walk.streams.get(job_id, (0, ORIGIN))[1]),
        erased=tuple(walk.erased),
        problems=tuple(problems),
    )


def _with_previous(connection: Connection, job_id: str) -> Iterator[tuple[Entry, Head]]:
    earlier = events.alias()
    query = (
        select(events, earlier.c.log_hash.label("previous"))
        .outerjoin(earlier, earlier.c.position == events.c.position - 1)
        .where(events.c.job_id == job_id)
        .order_by(events.c.version)
        .limit(_PAGE)
    )
    rows = connection.execute(query).all()
    while rows:
        for *columns, previous in rows:
            entry = Entry(*columns)
            yield entry, Head(entry.position - 1, previous or ORIGIN)
        rows = connection.execute(query.where(events.c.version > rows[-1].version)).all()


def _ends(connection: Connection) -> tuple[int, Head | None]:
    """The last position and the head, in one statement so that no commit falls between them."""
    last = select(func.coalesce(func.max(events.c.position), 0))
    if inspect(connection).has_table(head.name):
        query = select(last.scalar_subquery(), head.c.position, head.c.log_hash)
        if row := connection.execute(query).first():
            return row[0], Head(row[1], row[2])
    return connection.execute(last).scalar_one(), None


class _Walk:
    """Goes on from each entry's stored hashes, so that damage is named where it is."""

    def __init__(self, blobs: Blobs | None) -> None:
        self.blobs = blobs
        self.count = 0
        self.head = Head(0, ORIGIN)
        self.streams: dict[str, tuple[int, str]] = {}
        self.seen: set[Blob] = set()
        self.missing: dict[str, Problem] = {}
        """Until an erasure further on accounts for them."""
        self.erased: dict[str, set[str]] = {}
        """With the jobs that record it, which may go on naming the blob after a resumption."""

    def check(self, entry: Entry) -> Iterator[Problem]:
        def problem(message: str, blob: Blob | None = None) -> Problem:
            # SQLite lets any column hold any type.
            version = entry.version if isinstance(entry.version, int) else None
            job_id, position = str(entry.job_id), entry.position
            return Problem(
                position=position, job_id=job_id, version=version, blob=blob, message=message
            )

        try:
            referred = self._check_hashes(entry)
            if entry.type == BlobErased.__name__:
                self._erase(entry.decode({entry.type: BlobErased})[1].blob, entry.job_id)
        except ReproofError as error:
            referred = []
            yield problem(str(error))
        for blob in referred:
            needed = entry.job_id not in self.erased.get(blob, ())
            if self.blobs is not None and needed and blob not in self.seen:
                self.seen.add(blob)
                try:
                    self.blobs.open(blob).close()
                except NotFoundError as error:
                    self.missing[blob] = problem(str(error), blob)
                except ReproofError as error:
                    yield problem(str(error), blob)
        self.count += 1
        self.head = Head(entry.position, str(entry.log_hash))
        self.streams[entry.job_id] = (entry.version, entry.stream_hash)

    def _erase(self, blob: str, job_id: str) -> None:
        self.erased.setdefault(blob, set()).add(job_id)
        self.missing.pop(blob, None)
        self.seen.discard(Blob(blob))  # a later job that names it needs it again

    def _check_hashes(self, entry: Entry) -> list[Blob]:
        """The blobs that a sound entry refers to."""
        version, stream_hash = self.streams.get(entry.job_id, (0, ORIGIN))
        if entry.position != self.head.position + 1:
            raise ReproofError(f"it follows event {self.head.position}; those between are missing")
        if link(stream_hash, entry.body) != entry.stream_hash:
            raise ReproofError("its content does not match its hash")
        if link(self.head.log_hash, entry.stream_hash) != entry.log_hash:
            raise ReproofError("it does not continue the log's chain")
        try:
            body = json.loads(entry.body)
            named = (body["job_id"], body["version"], body["type"])
            referred = [Blob(address) for address in body["blobs"]]
        except (ValueError, KeyError, TypeError):
            raise ReproofError("its content is not an event") from None
        if named != (entry.job_id, entry.version, entry.type) or version != entry.version - 1:
            raise ReproofError("its job, version or type is not the one that its content gives")
        return referred
