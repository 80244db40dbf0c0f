"""Where and how a trajectory's commands run: as recorded, unless the request says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass

from reproof.replayer.request import ReplayRequest
from reproof.replayer.trajectory import Trajectory
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.installs import Install, install
from reproof.shared.jobs.sandboxes import Environment
from reproof.shared.jobs.task import Task
from reproof.shared.sandbox.interface import Command
from reproof.shared.text import tail

DEFAULT_STEP_SECONDS = 120
_WORKSPACE = "/workspace"


@dataclass(frozen=True)
class Stage:
    environment: Environment
    cwd: str
    env: Mapping[str, str]
    shell: tuple[str, ...]
    timeout: float

    def command(self, script: str) -> Command:
        return Command(script, self.timeout, self.cwd, self.env, self.shell)


def working_directory(request: ReplayRequest, trajectory: Trajectory) -> str | None:
    return request.cwd or trajectory.cwd or (_WORKSPACE if request.workspace else None)


def prepare(task: Task[ReplayRequest], trajectory: Trajectory, cwd: str) -> Stage:
    request = task.request
    image = task.sandboxes.image(trajectory.image)
    # The set-up has network, so it gets nothing from the recording but the directory.
    setup = Install(request.setup, {cwd: request.workspace} if request.workspace else {}, cwd)
    if not setup.commands and not setup.archives:
        _require_directory(task, image, cwd)
    return Stage(
        environment=install(task, image, setup, "setup"),
        cwd=cwd,
        env={**trajectory.env, **task.sandboxes.env},
        shell=trajectory.shell,
        timeout=request.step_timeout or trajectory.timeout or DEFAULT_STEP_SECONDS,
    )


def _require_directory(task: Task[ReplayRequest], image: Environment, cwd: str) -> None:
    """Without it every step would exit 1, and so would seem to confirm each recorded exit 1."""
    with task.sandboxes.open(image, "directory") as session:
        entered = session.run(Command(":", DEFAULT_STEP_SECONDS, cwd))
    if not entered.succeeded:
        raise ReproofError(f"{tail(entered.text, 1)} in this image; give --workspace or --cwd")
