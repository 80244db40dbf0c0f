"""The base and the head, installed."""

from dataclasses import dataclass

from reproof.prober.trees import Tree
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.installs import InstallError
from reproof.shared.jobs.sandboxes import Environment


@dataclass(frozen=True)
class Side:
    name: str
    tree: Tree
    environment: Environment


@dataclass(frozen=True)
class Sides:
    base: Side
    head: Side
    notes: tuple[str, ...]


class SideError(ReproofError):
    """There is nothing to compare, because an install failed."""

    def __init__(self, subject: str, error: InstallError) -> None:
        super().__init__(f"{subject} could not be installed: {error}")
