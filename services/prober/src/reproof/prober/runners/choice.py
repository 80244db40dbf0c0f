"""Which runner runs a probe."""

from pathlib import PurePosixPath

from reproof.prober.runners import Runner
from reproof.prober.runners.pytest import Pytest
from reproof.shared.errors import InputError

_PYTEST = Pytest()
_JAVASCRIPT = (".js", ".jsx", ".cjs", ".mjs", ".ts", ".tsx", ".cts", ".mts")


def runner_for(name: str) -> Runner:
    if PurePosixPath(name).suffix.lower() in _JAVASCRIPT:
        raise InputError(f"{name} is not Python, and pytest is the only runner")
    return _PYTEST
