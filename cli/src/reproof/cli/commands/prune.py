from json import dumps
from typing import Annotated

import typer

from reproof.cli import options

commands = typer.Typer()


@commands.command()
def prune(
    keep_days: Annotated[
        int, typer.Option(metavar="N", min=0, max=36_500, help="Keep what was used this recently.")
    ] = 0,
    json: options.Json = False,
) -> None:
    """Remove this host's cached images and snapshots, except those in use."""
    from reproof.shared.errors import ReproofError
    from reproof.shared.sandbox import pruning
    from reproof.shared.settings import load_settings

    results = list(pruning.prune(load_settings(), keep_days))
    freed = sum(result.freed_bytes for result in results)
    if json:
        backends = [result.model_dump() for result in results]
        print(dumps({"freed_bytes": freed, "backends": backends}, indent=2))
    else:
        for result in (result for result in results if not result.error):
            counts = f"images and installs: {result.removed}, orphans: {result.orphans}"
            print(f"Removed from {result.backend}: {counts}.")
        print(f"Freed {freed / 2**20:,.1f} MiB.")
    if errors := [f"{r.backend} was not pruned: {r.error}" for r in results if r.error]:
        raise ReproofError("; ".join(errors))
