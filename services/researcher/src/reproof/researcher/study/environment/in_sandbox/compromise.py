"""Installs as much of a list of packages as can be had, and records each departure from it."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

HOME = Path("/opt/study")
_OUTAGE = re.compile(
    r"error sending request|operation timed out|HTTP status server error|Too Many Requests"
    r"|NewConnectionError|ReadTimeoutError|No space left on device|dns error"
)


def note(sentence: str) -> None:
    print(sentence, flush=True)
    with (HOME / "notes.txt").open("a", encoding="utf-8") as notes:
        print(sentence, file=notes)


def name_of(spec: str) -> str:
    found = re.match(r"(\w[\w.-]*)\s*($|[\[(<>=!~;@ ])", spec)
    return found[1].lower() if found else spec


def stop_at_outage(error: str) -> None:
    """Fail, because an install that went without a package for this reason must not be cached."""
    if _OUTAGE.search(error):
        print(error, flush=True)
        sys.stdout.flush()
        os._exit(os.EX_TEMPFAIL)


def satisfy(
    wanted: list[str], error_of: Callable[[list[str]], str], accepted: list[str]
) -> list[str]:
    """Move what can be installed to `accepted`, and return the rest.

    A version that cannot be had gives way to another version of the same package.
    """
    if not wanted or not (error := error_of(accepted + wanted)):
        accepted += wanted
        return []
    if len(wanted) > 1:
        # Each try is slow, and an error usually names its package, so those are tried last.
        words = set(re.findall(r"\w[\w.-]*\w", error.lower()))
        last = [spec for spec in wanted if name_of(spec) in words]
        last = last if 0 < len(last) < len(wanted) else wanted[len(wanted) // 2 :]
        first = [spec for spec in wanted if spec not in last]
        return satisfy(first, error_of, accepted) + satisfy(last, error_of, accepted)
    name = name_of(wanted[0])
    if name != wanted[0].lower() and not error_of([*accepted, name]):
        accepted.append(name)
        return []
    return wanted


def note_other_versions(specs: list[str]) -> None:
    if specs:
        listed = ", ".join(specs[:5]) + (f" and {len(specs) - 5} more" if specs[5:] else "")
        note(f"Another version was installed in place of {listed}.")
