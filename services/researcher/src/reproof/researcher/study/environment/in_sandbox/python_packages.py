"""Chooses a Python, and installs packages from PyPI in the versions of the study's date."""

from __future__ import annotations

import re
import subprocess
import sys
import tempfile
from typing import Any

from .compromise import HOME, name_of, note, note_other_versions, satisfy, stop_at_outage

# The day from which the usual scientific packages had wheels for each version.
_WHEELS_SINCE = {
    6: "2017-06-01",
    7: "2018-12-01",
    8: "2020-03-01",
    9: "2021-03-01",
    10: "2022-03-01",
    11: "2023-03-01",
    12: "2024-03-01",
    13: "2025-03-01",
    14: "2026-03-01",
}
_OLDEST = min(_WHEELS_SINCE)
# An old release of one of these takes many minutes to build from source, and then usually fails.
_WHEELS_ONLY = "numpy,scipy,pandas,matplotlib,scikit-learn,scikit-image,statsmodels,pyarrow,h5py"
_WHEELS_ONLY += ",tables,pillow,pyzmq,llvmlite,numba,lxml,opencv-python,opencv-python-headless"
_MAX_EXCEPTIONS = 8
_UV = str(HOME / "tools/uv")
_FIND_MISSING = """import sys
for name in sys.argv[1:]:
    try:
        __import__(name)
    except BaseException as error:
        if ("No module named " + name) in str(error).replace("'", ""):
            print("missing " + name)
"""


def choose_python(wanted: dict[str, Any]) -> str | None:
    """Return the version to install, or None if the image's own is right."""
    own = minor = sys.version_info[1]
    if wanted["own_image"] or not (wanted["pypi"] or wanted["modules"]):
        return None
    oldest = int((wanted["oldest_python"] or f"3.{_OLDEST}")[2:])
    if wanted["python"]:
        minor = int(wanted["python"][2:])
    else:
        if wanted["date"]:
            minor = min(
                own, max([m for m, d in _WHEELS_SINCE.items() if d <= wanted["date"]] or [0])
            )
        minor = max(minor, oldest)
        pins = [line for line in wanted["pypi"] if "==" in line]
        nearest = sorted((m for m in _WHEELS_SINCE if m >= oldest), key=lambda m: abs(m - minor))
        minor = next((m for m in nearest if pins and _resolves(pins, f"3.{m}")), minor)
    return None if minor == own else f"3.{max(minor, _OLDEST)}"


def install_python(python: str, wanted: dict[str, Any], more: list[str]) -> None:
    """Install the requirements, and the package of each module that they do not provide."""
    version = _run([python, "-c", "import sys; print('%d %d' % sys.version_info[:2])"]).split()
    major, minor = int(version[-2]), int(version[-1])
    date = wanted["date"] and max(wanted["date"], _WHEELS_SINCE.get(minor, ""))
    (HOME / "date.txt").write_text(date or "")
    pins = [f"{name}=={pin}" for name, pin in wanted["preferred"].items()]
    tries = list(dict.fromkeys((day, bool(p)) for p in (pins, []) for day in (date, None)))
    used = [tries[0]]

    years_later: dict[str, int] = {}

    def error_of(lines: list[str]) -> str:
        by_pip = [python, "-m", "pip", "install", "--prefer-binary", "--no-compile", *lines]
        if major == 2:
            return _error_of([*by_pip, "-c", _file(pins)])
        error = ""
        for day, is_locked in tries:
            command = [_UV, "pip", "install", "--python", python, "--break-system-packages"]
            command += ["--only-binary", _WHEELS_ONLY, "-r", _file(lines)]
            command += ["-c", _file(pins)] if is_locked else []
            if not (
                error := _error_as_of(command, day, years_later) if day else _error_of(command)
            ):
                used[0] = day, is_locked
                return ""
        # uv refuses some old wheels that an old pip accepts, such as those of pandas before 0.23.
        if "invalid metadata" in error:
            return _error_of([*by_pip, "--only-binary", _WHEELS_ONLY])
        return error

    def add(lines: list[str]) -> None:
        left_out = satisfy(lines, error_of, accepted)
        note_other_versions([line for line in lines if line not in (*accepted, *left_out)])
        for line in left_out:
            note(f"{line} could not be installed, and was left out.")

    accepted: list[str] = []
    listed = wanted["pypi"] + more
    print("Installing Python packages", flush=True)
    add(listed)
    names = {name_of(line) for line in listed}
    absent = re.findall(r"(?m)^missing (\S+)", import_all(python, list(wanted["modules"])))
    add(sorted({wanted["modules"][module] for module in absent} - names))
    if accepted and major == 3 and used[0][0] != date:
        note(f"The Python packages of {date} could not be installed, so later ones were.")
    elif years_later:
        later = ", ".join(sorted(years_later))
        note(f"{later} had no usable release by {date}, so a later one was used.")
    if accepted and major == 3 and pins and not used[0][1]:
        note("The versions in the study's lock file or figures could not all be installed.")


def _error_as_of(command: list[str], day: str, years_later: dict[str, int]) -> str:
    """Keep to the date. A package with no usable release by then gets a later date of its own."""
    tried = dict(years_later)
    for _ in range(_MAX_EXCEPTIONS):
        dates = [f"--exclude-newer={day}T23:59:59Z"]
        for name, years in tried.items():
            dates.append(f"--exclude-newer-package={name}={int(day[:4]) + years}-12-31T00:00:00Z")
        if not (error := _error_of(command + dates)):
            years_later.update(tried)
            break
        blamed = re.findall(r"`([\w.-]+)` was filtered by `exclude-newer", error)
        if not (blamed := [name for name in blamed if tried.get(name, 0) < 15]):
            break
        tried.update({name: 2 * tried.get(name, 0) + 1 for name in blamed})
    return error


def import_all(python: str, modules: list[str]) -> str:
    """Import the modules, which also writes their bytecode. Print those that are missing."""
    return _run([python, "-c", _FIND_MISSING, *modules])


def _resolves(lines: list[str], version: str) -> bool:
    options = ["--quiet", "--python-version", version, "--only-binary", _WHEELS_ONLY, "--no-deps"]
    return not _error_of([_UV, "pip", "compile", *options, _file(lines)])


def _error_of(command: list[str]) -> str:
    """Run an installer, and return what it said if it failed."""
    done = subprocess.run(command, capture_output=True, errors="replace")
    print(done.stderr[-3000:], end="", flush=True)
    if done.returncode:
        stop_at_outage(done.stderr)
    return (done.stderr or "It failed.") if done.returncode else ""


def _run(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, errors="replace", cwd="/").stdout


def _file(lines: list[str]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".txt", delete=False) as file:
        file.write("".join(f"{line}\n" for line in lines))
    return file.name
