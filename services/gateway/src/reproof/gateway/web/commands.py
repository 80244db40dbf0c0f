"""Reads what a `CommandRan` event ran, and names it as its user would."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import reproof
from reproof.shared.blobs import Blob, BlobStore
from reproof.shared.errors import ReproofError


class RanCommand(NamedTuple):
    command: str
    """The user's command or the agent's action, or else the script of one of Reproof's helpers."""
    headline: str
    is_helper: bool = False


def read_command(data: Mapping[str, Any], blobs: BlobStore) -> RanCommand:
    text = read_part(data, "shown" if data.get("shown") else "script", blobs) or ""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    if helper := next(filter(None, map(_helpers().get, lines[:10])), None):
        return RanCommand(text, f"Reproof's helper {helper}", is_helper=True)
    code = [line for line in lines if not line.startswith("#")] or lines or [""]
    return RanCommand(text, code[0] + " …" * (len(code) > 1))


def read_part(data: Mapping[str, Any], part: str, blobs: BlobStore) -> str | None:
    """Return the text of one of the event's blobs, or None if it is erased or damaged."""
    try:
        return blobs.get(Blob(data[part])).decode(errors="replace")
    except ReproofError:
        return None


@cache
def _helpers() -> dict[str, str]:
    """Map the comment that opens each of Reproof's shell scripts to the script's name."""
    found: dict[str, str] = {}
    for path in (path for root in reproof.__path__ for path in Path(root).rglob("*.sh")):
        lines = path.read_text("utf-8").splitlines()[:2]
        found |= {line.strip(): path.name for line in lines if line.startswith("# ")}
    return found
