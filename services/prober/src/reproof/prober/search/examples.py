"""Calls that the base's own tests, doctests and documents make."""

import re
from typing import Any

from reproof.prober.python.layout import needed_options
from reproof.prober.search.bench import Worker
from reproof.prober.trees import PROJECT
from reproof.shared.values import Value

_DOCUMENT = re.compile(r"(?i:readme)[^/]*|docs?/.*\.(md|rst|txt)")
_MAX_DOCUMENTS = 30
_OVERRIDES = ("addopts=", "filterwarnings=", "required_plugins=", "minversion=0", "timeout=0")


class Recorded(Value):
    skipped: str | None = None
    case: Any = None
    inner: bool = False
    """Made by the project on behalf of another call."""


def record(worker: Worker, tests: list[str], deadline: float) -> list[Recorded]:
    """In a sandbox of its own, since tests may do anything to it."""
    tree = worker.side.tree
    options = [
        *(f"--rootdir={PROJECT}", "-p", "no:randomly", "-p", "no:cacheprovider", "-q", "--tb=no"),
        *("--assert=plain", "--continue-on-collection-errors", "--capture=sys"),
        *(f"--override-ini={override}" for override in _OVERRIDES),
        *needed_options(tree),
    ]
    documents = sorted(filter(_DOCUMENT.fullmatch, tree), key=len)[:_MAX_DOCUMENTS]
    recorded = worker.ask("record", [options, documents, tests], Recorded, deadline)
    return sorted(recorded, key=lambda call: call.inner)
