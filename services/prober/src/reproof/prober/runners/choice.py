"""Which runner runs a probe."""

from enum import StrEnum
from pathlib import PurePosixPath

from reproof.prober.runners import Runner
from reproof.prober.runners.pytest import Pytest
from reproof.prober.trees import Tree
from reproof.shared.errors import InputError


class Language(StrEnum):
    PYTHON = "python"
    JAVASCRIPT = "javascript"
    """And TypeScript."""


_LANGUAGES = {
    ".py": Language.PYTHON,
    **dict.fromkeys(
        (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts"), Language.JAVASCRIPT
    ),
}


def language_of(name: str) -> Language | None:
    return _LANGUAGES.get(PurePosixPath(name).suffix.lower())


def runner_for(name: str, tree: Tree, text: str = "") -> Runner:
    """`name` is a probe's path and `text` its content; or, with no probe yet, a source file's."""
    if language_of(name) is Language.JAVASCRIPT:
        raise InputError(f"{name} is not Python, and pytest is the only runner")
    return Pytest()
