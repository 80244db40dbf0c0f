"""What trying a back end showed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Diagnosis:
    name: str
    usable: bool
    detail: str
    remedy: str
    """Empty when the back end is usable."""
