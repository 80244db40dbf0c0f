from json import dumps
from typing import TYPE_CHECKING

import typer

from reproof.cli import options
from reproof.shared.errors import InputError, ReproofError

if TYPE_CHECKING:
    from reproof.shared.log.database import Database
    from reproof.shared.settings import Settings

commands = typer.Typer(
    help="Check the log, and rebuild what derives from it.", no_args_is_help=True
)


@commands.command()
def verify(json: options.Json = False) -> None:
    """Check every event against both hash chains, and every blob against its hash."""
    from reproof.cli.verification import show_verification
    from reproof.shared.blobs import Blobs
    from reproof.shared.log import verification

    settings, database = _open()
    result = verification.verify(database, Blobs.from_settings(settings))
    if json:
        print(result.model_dump_json(indent=2))
    else:
        show_verification(result)
    raise typer.Exit(0 if result.ok else 1)


@commands.command()
def rebuild(json: options.Json = False) -> None:
    """Drop every projection, and make it again from the events."""
    from reproof.shared.jobs import tables
    from reproof.shared.log.verification import verify

    settings, database = _open()
    if problems := verify(database, blobs=None).problems:
        raise ReproofError(f"nothing was rebuilt, because the log is damaged at {problems[0]}")
    count = tables.rebuild(database, settings.lease_seconds)
    print(dumps({"jobs": count}) if json else f"Rebuilt the projections. Jobs: {count}.")


def _open() -> tuple["Settings", "Database"]:
    from reproof.shared.log.database import Database
    from reproof.shared.log.migrations import ensure_schema
    from reproof.shared.settings import load_settings

    settings = load_settings()
    if settings.gateway_url and not settings.database_url:
        raise InputError(
            "an audit reads the database and the blobs itself, and does not take a gateway's word;"
            " run it with the gateway's settings and without REPROOF_GATEWAY_URL"
        )
    database = Database.from_settings(settings)
    if database.file and not database.file.exists():
        raise ReproofError(f"there is no log at {database}")
    ensure_schema(database)
    return settings, database
