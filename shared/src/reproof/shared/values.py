"""The base of everything that crosses a border: requests, events and reports."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError


class Value(BaseModel):
    """Immutable, and strict about unknown fields and about numbers that JSON cannot hold."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def explain(error: ValidationError | Iterable[Mapping[str, Any]]) -> str:
    """One line that names each offending field, and never repeats its value."""
    problems = []
    for problem in error.errors() if isinstance(error, ValidationError) else error:
        place = ".".join(str(part) for part in problem["loc"])
        message = problem["msg"].removeprefix("Value error, ")
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)
