"""A probe job's request: two trees, and what to try on them."""

from pathlib import PurePosixPath
from typing import Literal

from pydantic import Field, field_validator

from reproof.shared.blobs import Blob
from reproof.shared.jobs.requests import Line, Request
from reproof.shared.values import Value

MAX_PROBES = 100
MAX_PROBE_BYTES = 1 << 20
DEFAULT_SECONDS = 120
MAX_SECONDS = 3600


class Revision(Value):
    tree: Blob = Field(description="An uncompressed tar of the project's files.")
    name: Line = Field(description="What the report calls it.")
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40,64}$")


class Probe(Value):
    """A test file."""

    name: Line = Field(description="A relative path.")
    content: Blob
    in_project: bool = Field(False, description="Whether `name` is its place in both trees.")

    @field_validator("name")
    @classmethod
    def _inside_the_project(cls, name: str) -> str:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or not path.parts:
            raise ValueError("must be a relative path inside the project")
        return str(path)


class ProbeRequest(Request):
    kind: Literal["probe"] = "probe"
    base: Revision = Field(description="The merge base.")
    head: Revision
    tests: tuple[Probe, ...] = Field((), max_length=MAX_PROBES)
    timeout: float = Field(DEFAULT_SECONDS, gt=0, le=MAX_SECONDS, description="Seconds a run.")
