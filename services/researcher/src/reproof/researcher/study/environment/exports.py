"""Treats an export of all that its author had installed as a lock file, and not as a list.

`pip freeze` and `conda env export` name hundreds of packages, of which many are large or only for
the author's system. Few have to do with the study.
"""

import re
from collections.abc import Sequence

from reproof.researcher.study.contents.code import Script
from reproof.researcher.study.environment.needs import Needs, package_name

_MAX_LISTED_PINS = 80
_NOTE = "Of {} listed {} packages, only those in use were installed."


def drop_unused(scripts: Sequence[Script], needs: Needs) -> None:
    used = {"python", "numpy", "scipy", *map(package_name, needs.modules.values())}
    _drop_from_conda(scripts, used, needs)
    _drop_from_pypi(scripts, used, needs)


def _drop_from_conda(scripts: Sequence[Script], used: set[str], needs: Needs) -> None:
    pins = [name for name, spec in needs.conda.items() if spec.startswith(f"{name}=")]
    if len(pins) <= _MAX_LISTED_PINS:
        return
    words = {"pytorch", "pytables", *used, *(n.lower() for script in scripts for n in script.names)}
    for name in pins:
        if not name.startswith("r-") and name.replace("matplotlib-base", "matplotlib") not in words:
            del needs.conda[name]
    needs.notes.append(_NOTE.format(len(pins), "conda"))


def _drop_from_pypi(scripts: Sequence[Script], used: set[str], needs: Needs) -> None:
    """A package that another one needs still gets its pinned version."""
    pins = {name: line for name, line in needs.pypi.items() if "://" not in line}
    if len(pins) <= _MAX_LISTED_PINS:
        return
    commands = {n.lower() for s in scripts if "shell" in s.languages for n in s.names}
    # A package's name usually holds its module's, as `python-louvain` and `pyyaml` do.
    modules = [package_name(module) for module in needs.modules]
    for name, line in pins.items():
        if name in used | commands or any(module in name for module in modules):
            continue
        del needs.pypi[name]
        if pin := re.search(r"== *([\w.!+]+)", line):
            needs.preferred.setdefault(name, pin[1])
    needs.notes.append(_NOTE.format(len(pins), "Python"))
