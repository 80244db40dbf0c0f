from pathlib import Path
from typing import Annotated

import typer

from reproof.cli import options

commands = typer.Typer()


@commands.command()
def replay(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Trajectory files.")],
    at: Annotated[
        list[int],
        typer.Option(metavar="K", help="The step said to fail; see `reproof steps`. Repeatable."),
    ],
    workspace: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy this to the working directory.")
    ] = None,
    cwd: Annotated[
        str | None, typer.Option(metavar="DIR", help="In place of the recorded working directory.")
    ] = None,
    fix_command: Annotated[
        list[str] | None,
        typer.Option(metavar="CMD", help="Try this in place of step K. Repeatable."),
    ] = None,
    step_timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="In place of the recorded timeout.")
    ] = None,
    image: options.Image = None,
    setup: options.Setup = None,
    env: options.Env = None,
    model: options.Model = None,
    budget: options.Budget = None,
    jobs: options.Jobs = None,
    out: options.Out = None,
    detach: options.Detach = False,
    json: options.Json = False,
) -> None:
    """Replay an agent's run up to step K, and see whether it fails there as recorded."""
    from reproof.cli.running import run_job
    from reproof.replayer.formats import trajectory_id
    from reproof.replayer.request import ReplayRequest, upload_trajectories

    flags = {"cwd": cwd, "fix_commands": fix_command or (), "step_timeout": step_timeout}
    others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    run_job(
        ReplayRequest,
        trajectory_id(paths[0]) + others,
        lambda uploader: flags | upload_trajectories(paths, at, workspace, uploader),
        options.JobOptions(image, setup, env, jobs, out, detach, json, model, budget),
    )


@commands.command()
def steps(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Trajectory files.")],
    json: options.Json = False,
) -> None:
    """List a trajectory's executed steps, with their exit codes and failure signatures."""
    from json import dumps

    from reproof.cli import terminal
    from reproof.replayer.formats import MAX_TRAJECTORY_BYTES, parse_trajectory, trajectory_id
    from reproof.replayer.steps import describe_steps, steps_as_json
    from reproof.shared.text import read_input

    found = [
        (trajectory_id(path), parse_trajectory(read_input(path, MAX_TRAJECTORY_BYTES), str(path)))
        for path in files
    ]
    if json:
        for name, trajectory in found:
            print(dumps(steps_as_json(name, trajectory)))
    else:
        terminal.show(block for entry in found for block in describe_steps(*entry))
