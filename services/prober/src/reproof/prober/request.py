"""A probe job's request: two trees, and what to try on them."""

from typing import Literal

from pydantic import Field

from reproof.shared.blobs import Blob
from reproof.shared.jobs.requests import Line, RelativePath, Request
from reproof.shared.values import Value

MAX_PROBES = 100
MAX_PROBE_BYTES = 1 << 20
MAX_OMITTED = 2000
DEFAULT_SECONDS = 120
MAX_SECONDS = 3600


class Revision(Value):
    tree: Blob = Field(description="An uncompressed tar of the project's files.")
    name: Line = Field(description="What the report calls it.")
    commit: str | None = Field(None, pattern=r"^[0-9a-f]{40,64}$")


class Probe(Value):
    """A test file."""

    name: RelativePath
    content: Blob
    in_project: bool = Field(False, description="Whether `name` is its place in both trees.")


class ProbeRequest(Request):
    kind: Literal["probe"] = "probe"
    base: Revision = Field(description="The merge base.")
    head: Revision
    tests: tuple[Probe, ...] = Field((), max_length=MAX_PROBES)
    omitted: tuple[Line, ...] = Field(
        (),
        max_length=MAX_OMITTED,
        description="Paths that the checkout has and the trees lack: ignored files and submodules.",
    )
    timeout: float = Field(DEFAULT_SECONDS, gt=0, le=MAX_SECONDS, description="Seconds a run.")
