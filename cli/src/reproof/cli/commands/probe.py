from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from reproof.cli import options

commands = typer.Typer()


class FailOn(StrEnum):
    REPRODUCED = "reproduced"


@commands.command()
def probe(
    repo: Annotated[Path, typer.Argument(metavar="[REPO]", help="A git repository.")] = Path(),
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="What the change is for. Default: the default branch."),
    ] = None,
    head: Annotated[
        str | None, typer.Option(metavar="REF", help="The change. Default: the working tree.")
    ] = None,
    test: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="A pytest file to run. Repeatable.")
    ] = None,
    fail_on: Annotated[
        FailOn | None,
        typer.Option(case_sensitive=False, help="Exit 1 if a finding has this verdict."),
    ] = None,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="For each run of a file; at most 3600.")
    ] = 120,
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
    """Show whether a test passes before a change and fails after it."""
    from reproof.cli.running import run_job
    from reproof.prober.report import ProbeReport
    from reproof.prober.request import ProbeRequest
    from reproof.prober.upload import upload_change
    from reproof.shared.errors import InputError

    if fail_on and detach:
        raise InputError("--fail-on needs the result, which --detach does not wait for")
    tests = test or []
    report = run_job(
        ProbeRequest,
        repo.resolve().name or "repository",
        lambda uploader: {"timeout": timeout} | upload_change(repo, base, head, tests, uploader),
        options.JobOptions(image, setup, env, jobs, out, detach, json, model, budget),
    )
    assert isinstance(report, ProbeReport)
    if fail_on and any(finding.verdict.value == fail_on for finding in report.findings):
        raise typer.Exit(1)
