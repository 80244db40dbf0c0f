"""Connections to SQLite and PostgreSQL, and the few places where the two differ."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Self

from sqlalchemy import URL, Connection, create_engine, event, exc, make_url, text

from reproof.shared.errors import InputError, ReproofError
from reproof.shared.settings import Settings


class DatabaseError(ReproofError):
    """The database is unreachable, full or damaged. Nothing of the transaction was kept."""


class Database:
    def __init__(self, url: str | URL) -> None:
        self.url = _parse(url)
        self.file: Path | None = None
        self._turn: AbstractContextManager[object] = nullcontext()
        if self.url.get_backend_name() == "sqlite":
            self.file = Path(self.url.database or "")
            self.file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite's waiting writers sleep and poll. Threads that queue on a lock lose no time.
            self._turn = threading.Lock()
            self.engine = create_engine(self.url, connect_args={"timeout": 60}, max_overflow=-1)
            event.listen(self.engine, "connect", _configure_sqlite)
        else:
            arguments = {} if "connect_timeout" in self.url.query else {"connect_timeout": 5}
            self.engine = create_engine(self.url, connect_args=arguments, pool_pre_ping=True)

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        default = URL.create("sqlite", database=str(settings.home / "log.db"))
        return cls(settings.database_url or default)

    def __str__(self) -> str:
        """Where it is, with no password."""
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            cause = str(getattr(error, "orig", error)).strip().partition("\n")[0]
            raise DatabaseError(f"cannot use the database at {self}: {cause}") from error

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self._turn, self.reading() as connection:
            if self.file:
                # A plain BEGIN that reads and then writes fails at once if another writer is in.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def now(self, connection: Connection) -> float:
        """The one clock that all hosts share, so that skew between them expires no lease."""
        if self.file:
            return time.time()
        return float(connection.scalar(text("SELECT extract(epoch FROM clock_timestamp())")))

    def close(self) -> None:
        self.engine.dispose()


def _parse(address: str | URL) -> URL:
    forms = "REPROOF_DATABASE_URL must be sqlite:///FILE or postgresql://USER@HOST/NAME"
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        raise InputError(forms) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise InputError(forms)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `writing` begins transactions itself
    connection.execute("PRAGMA synchronous = FULL")
    # A damaged byte must reach `audit verify`, which names its place, and not stop the driver.
    connection.text_factory = lambda raw: raw.decode(errors="replace")
