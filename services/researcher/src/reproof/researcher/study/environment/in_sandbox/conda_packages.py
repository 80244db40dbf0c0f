"""Installs packages from conda-forge, in the versions of the study's date where it can."""

from __future__ import annotations

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

from .compromise import HOME, name_of, note, note_other_versions, satisfy, stop_at_outage

PREFIX = HOME / "conda"
_SCRATCH = "/var/tmp/rattler"
_CHANNELS = ["conda-forge"]
# Packages that are older than this were built for system libraries that are gone.
_FIRST_DATE = "2019-09-01"
# R depends on these only so that it can build packages, and they are half of its size.
_COMPILERS = re.compile(
    r"(gcc|gxx|gfortran|binutils|ld|sysroot|kernel-headers|lib\w+-devel)(_impl)?_linux-.*"
    r"|libsanitizer"
)


def install_conda(
    specs: list[str], date: str | None, *, compiles: bool = False, prefix: Path = PREFIX
) -> list[str]:
    """Install the packages, list them beside `prefix`, and return those that could not be had."""
    pip = [str(HOME / "tools/uv"), "pip", "install", "--quiet", "--python", sys.executable]
    unpinned = {name: value for name, value in os.environ.items() if name != "UV_CONSTRAINT"}
    subprocess.run([*pip, "--target", _SCRATCH, "py-rattler>=0.30,<1"], check=True, env=unpinned)
    sys.path.insert(0, _SCRATCH)
    import rattler

    gateway = rattler.Gateway(cache_dir=f"{_SCRATCH}/index")
    solution: dict[str, Any] = {}

    def error_of(wanted: list[str], days: Sequence[datetime | None] = (None,)) -> str:
        failure = ""
        for day in days:
            try:
                solving = rattler.solve(
                    _CHANNELS,
                    wanted,
                    gateway,
                    virtual_packages=rattler.VirtualPackage.detect(),
                    exclude_newer=day,
                    timestamp_policy="allow-missing",
                    timeout=timedelta(seconds=60),
                )
                solution.update(records=asyncio.run(solving), day=day)
                return ""
            except Exception as error:
                stop_at_outage(failure := str(error) or "It failed.")
                if type(error).__name__ in ("GatewayError", "FetchRepoDataError"):
                    raise
        return failure

    # Every package comes before any version, since an old R lacks many packages. Python's version
    # is the exception, because the code may not run on another.
    accepted: list[str] = []
    satisfy([spec for spec in specs if name_of(spec) == "python"], error_of, accepted)
    absent = satisfy([n for n in map(name_of, specs) if n != "python"], error_of, accepted)
    missing = [spec for spec in specs if name_of(spec) in absent]
    pins = [spec for spec in specs if spec not in (*accepted, *missing)]
    of_r = [spec for spec in pins if name_of(spec) == "r-base"]
    satisfy(of_r, error_of, accepted)
    # The R packages of one time were not built for a later R.
    hopeless = () if set(of_r) <= set(accepted) else ("r-",)
    satisfy([p for p in pins if p not in of_r and not p.startswith(hopeless)], error_of, accepted)
    note_other_versions([spec for spec in pins if spec not in accepted])
    if not accepted:
        return missing
    days = _days(date)
    error_of(accepted, days)
    if date and solution["day"] != days[0]:
        used = f"those of {solution['day']:%Y-%m-%d}" if solution["day"] else "the latest"
        note(f"The conda packages of {date} do not fit together, so {used} were installed.")
    records = [
        record
        for record in solution["records"]
        if compiles or not _COMPILERS.fullmatch(record.name.normalized)
    ]
    print(f"Downloading {len(records)} conda packages", flush=True)
    installing = rattler.install(
        records,
        prefix,
        cache_dir=f"{_SCRATCH}/packages",
        execute_link_scripts=True,
        show_progress=False,
    )
    asyncio.run(installing)
    lines = sorted(f"{r.name.normalized}={r.version}\n" for r in records)
    prefix.with_suffix(".txt").write_text("".join(lines))
    return missing


def _days(date: str | None) -> list[datetime | None]:
    """Return the study's date, then later and later ones, and at last no date."""
    if date is None:
        return [None]
    first = datetime.fromisoformat(max(date, _FIRST_DATE)).replace(tzinfo=timezone.utc)  # noqa: UP017
    return [*(first + timedelta(days=days) for days in (1, 180, 365, 730, 1095, 1825)), None]
