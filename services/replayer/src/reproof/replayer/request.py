"""A replay's request, and how files become one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from reproof.replayer.formats import MAX_TRAJECTORY_BYTES, parse_trajectory, trajectory_id
from reproof.replayer.trajectory import MAX_STEP_SECONDS, MAX_STEPS, Trajectory
from reproof.shared.archives import store_archive, walk
from reproof.shared.blobs import Blob, Blobs, Uploader
from reproof.shared.errors import InputError
from reproof.shared.jobs.requests import Line, Request, Script
from reproof.shared.text import printable, read_input
from reproof.shared.values import Value

MAX_TRAJECTORIES = 10_000


class Recording(Value):
    """One trajectory, which is one task. Each of its `at` is a case."""

    id: Line
    corpus: Line | None = Field(None, description="Tells apart trajectories that share an id.")
    file: Blob
    at: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1, max_length=MAX_STEPS)

    @field_validator("at")
    @classmethod
    def _once_each_in_order(cls, at: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(at)))

    def load(self, blobs: Blobs) -> Trajectory:
        trajectory = parse_trajectory(blobs.get(self.file, MAX_TRAJECTORY_BYTES), self.id)
        _check_range(trajectory, self.at, self.id)
        return trajectory


class ReplayRequest(Request):
    kind: Literal["replay"] = "replay"
    trajectories: tuple[Recording, ...] = Field(min_length=1, max_length=MAX_TRAJECTORIES)
    workspace: Blob | None = Field(None, description="A tar, unpacked in the working directory.")
    cwd: Line | None = Field(None, description="In place of the recorded working directory.")
    fix_commands: tuple[Script, ...] = Field((), max_length=100)
    step_timeout: float | None = Field(None, gt=0, le=MAX_STEP_SECONDS)

    @field_validator("cwd")
    @classmethod
    def _absolute(cls, cwd: str | None) -> str | None:
        if cwd is not None and not cwd.startswith("/"):
            raise ValueError("must be an absolute path inside the sandbox")
        return cwd

    @field_validator("fix_commands")
    @classmethod
    def _not_blank(cls, commands: tuple[str, ...]) -> tuple[str, ...]:
        if not all(command.strip() for command in commands):
            raise ValueError("a fix must not be blank")
        return commands

    @property
    def tasks(self) -> dict[str, Recording]:
        return {f"trajectory-{n}": recording for n, recording in enumerate(self.trajectories, 1)}


def upload_trajectories(
    paths: Sequence[Path], at: Sequence[int], workspace: Path | None, uploader: Uploader
) -> dict[str, Any]:
    """The request's fields that come from files."""
    if workspace is not None and not workspace.is_dir():
        raise InputError(f"the workspace {workspace} is not a folder")
    if len(paths) > MAX_TRAJECTORIES:
        raise InputError(f"a job takes at most {MAX_TRAJECTORIES:,} trajectories")
    recordings = []
    for path in {path.absolute(): path for path in paths}.values():
        content = read_input(path, MAX_TRAJECTORY_BYTES)
        _check_range(parse_trajectory(content, str(path)), at, str(path))
        recordings.append(
            {
                "id": trajectory_id(path),
                "corpus": printable(path.parent.resolve().name) or None,
                "file": uploader.put(content),
                "at": at,
            }
        )
    return {
        "trajectories": recordings,
        "workspace": store_archive(walk(workspace), uploader) if workspace else None,
    }


def _check_range(trajectory: Trajectory, at: Sequence[int], name: str) -> None:
    count = len(trajectory.steps)
    for k in at:
        if not 1 <= k <= count:
            has = f"steps 1 to {count}; `reproof steps` lists them" if count else "no executed step"
            raise InputError(f"step {k} is out of range: {name} has {has}")
