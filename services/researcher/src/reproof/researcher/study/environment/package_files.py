"""Reads the files in which a study lists its Python, conda and R packages."""

import posixpath
import re
import shlex
import sys
import tomllib
from collections.abc import Callable, Iterable
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from reproof.researcher.study.contents.files import (
    StudyFiles,
    folder_of,
    items_of,
    joined,
    table_of,
)
from reproof.researcher.study.environment.needs import Needs, package_name
from reproof.shared.errors import InputError
from reproof.shared.text import parse_json

_SERVED_BY_CONDA_FORGE = ("conda-forge", "defaults", "nodefaults", "anaconda", "main", "r")
# These come with every exported environment, and no study's code needs them.
_CONDA_ITSELF = re.compile(r"_.*|(ana)?conda([-_].*)?|mamba|pip|spyder.*|rstudio.*|.*mkl.*")
_MAX_INCLUDES = 2


def read_requirements(files: StudyFiles, path: str, needs: Needs, depth: int = 0) -> None:
    for line in files.text(path).replace("\\\n", " ").split("\n"):
        included = re.match(r"\s*(?:-r|--requirement)[ =]*(\S+)", line)
        if included and depth < _MAX_INCLUDES and joined(folder_of(path), included[1]) != path:
            read_requirements(files, joined(folder_of(path), included[1]), needs, depth + 1)
        elif re.fullmatch(r"[\w.-]+=[\w.]+=\w+\s*", line):  # from `conda list --export`
            _add_conda([line], needs)
        else:
            add_requirement(line, needs)


def add_requirement(line: str, needs: Needs) -> None:
    """Add one line of a requirements file. Options and paths on the author's disk are dropped."""
    line = re.sub(r"(^|\s)#.*|\s--hash.*|\s*@ *file:.*|^\s*-e\s+(?=git\+)", "", line).strip()
    line = re.sub(r"^([\w.-]+)(?:\s*=\s*|\s+v?)(?=\d)", r"\1==", line)
    if re.match(r"(git\+)?https?://\S+$", line):
        needs.add_pypi(line)
    elif line and not line.startswith(("-", ".", "/")):
        try:
            name = package_name(Requirement(line).name)
        except InvalidRequirement:
            needs.notes.append(f"The requirement {line[:100]!r} cannot be read, and was left out.")
            return
        if name == "python":
            needs.set_python(line if "==" in line else "")
        elif name not in sys.stdlib_module_names:  # on an index, that name is a stranger's
            needs.add_pypi(re.sub(r"^sklearn\b.*", "scikit-learn", line))


def read_conda_environment(files: StudyFiles, path: str, needs: Needs) -> None:
    document = files.yaml(path)
    dependencies = items_of(document.get("dependencies"))
    _add_conda((entry for entry in dependencies if isinstance(entry, str)), needs)
    for entry in dependencies:
        for line in items_of(table_of(entry).get("pip")):
            if isinstance(line, str):
                add_requirement(line, needs)
    channels = (c for c in items_of(document.get("channels")) if isinstance(c, str))
    if others := [name[:60] for name in channels if name not in _SERVED_BY_CONDA_FORGE]:
        needs.notes.append(f"Only conda-forge and PyPI were used, not {', '.join(others[:5])}.")


def read_pyproject(files: StudyFiles, path: str, needs: Needs) -> None:
    document = _toml(files, path)
    project, tool = table_of(document.get("project")), table_of(document.get("tool"))
    for line in items_of(project.get("dependencies")):
        add_requirement(str(line), needs)
    poetry = table_of(table_of(tool.get("poetry")).get("dependencies"))
    _add_table({name: v for name, v in poetry.items() if name != "python"}, needs)
    _read_pixi(table_of(tool.get("pixi")), needs)
    versions = str(project.get("requires-python") or poetry.get("python") or "")
    if exact := re.match(r"\s*(?:==\s*3\.\d+|~=\s*3\.\d+\.\d+)", versions):
        needs.set_python(exact[0])
    elif oldest := re.search(r"(?:>=?|\^|~=?)\s*(3\.\d+)", versions):
        needs.oldest_python = oldest[1]
    if "build-system" in document:
        read_setup_script(files, path, needs)


def read_setup_script(files: StudyFiles, path: str, needs: Needs) -> None:
    """The study is a Python package. Installing it also installs what it requires."""
    if path.endswith(".py") and not re.search(r"setuptools|distutils", files.text(path)):
        return
    command = f"install-study python {shlex.quote(folder_of(path))}"
    needs.own_installs += [command] * (command not in needs.own_installs)
    needs.modules.setdefault("setuptools", "setuptools")


def read_pixi(files: StudyFiles, path: str, needs: Needs) -> None:
    _read_pixi(_toml(files, path), needs)


def read_toml_lock(files: StudyFiles, path: str, needs: Needs) -> None:
    """Read the lock file of uv, Poetry or PDM. A package with several versions is left open."""
    packages = [table_of(entry) for entry in items_of(_toml(files, path).get("package"))]
    names = [str(package.get("name")) for package in packages]
    for name, package in zip(names, packages, strict=True):
        is_local = table_of(package.get("source")).keys() & {"editable", "virtual", "git"}
        if names.count(name) == 1 and "version" in package and not is_local:
            needs.preferred.setdefault(package_name(name), str(package["version"]))


def read_pipfile(files: StudyFiles, path: str, needs: Needs) -> None:
    document = _toml(files, path)
    _add_table(table_of(document.get("packages")), needs)
    needs.set_python(str(table_of(document.get("requires")).get("python_version")))


def read_pipfile_lock(files: StudyFiles, path: str, needs: Needs) -> None:
    for name, entry in table_of(_json(files, path).get("default")).items():
        if version := table_of(entry).get("version"):
            needs.preferred.setdefault(package_name(name), str(version).lstrip("="))


def read_renv_lock(files: StudyFiles, path: str, needs: Needs) -> None:
    document = _json(files, path)
    needs.add_r("R", str(table_of(document.get("R")).get("Version", "")))
    for name, entry in table_of(document.get("Packages")).items():
        needs.add_r(name, str(table_of(entry).get("Version", "")))


def read_description(files: StudyFiles, path: str, needs: Needs) -> None:
    text = files.text(path)
    for names in re.findall(r"(?m)^(?:Depends|Imports|LinkingTo):(.*(?:\n[ \t].*)*)", text):
        for name in re.sub(r"\(.*?\)", "", names, flags=re.S).split(","):
            needs.add_r(name.strip())
    if re.search(r"(?m)^Package:", text) and joined(folder_of(path), "R") in files.folders:
        needs.add_r("R")
        needs.own_installs.append(f"install-study r {shlex.quote(folder_of(path))}")


def read_runtime(files: StudyFiles, path: str, needs: Needs) -> None:
    """Read `.python-version`, or Binder's `runtime.txt`: `python-3.9` or `r-4.1-2022-01-01`."""
    text = files.text(path).strip()
    if r := re.match(r"r-(?:(\d\.\d)[\d.]*-)?\d{4}", text):
        needs.add_r("R", r[1] or "")
    else:
        needs.set_python(text)


def read_post_build(files: StudyFiles, path: str, needs: Needs) -> None:
    needs.own_installs.append(f"install-study script {shlex.quote(posixpath.normpath(path))}")


def _read_pixi(document: dict[str, Any], needs: Needs) -> None:
    for name, version in table_of(document.get("dependencies")).items():
        _add_conda([f"{name} {version}" if isinstance(version, str) else name], needs)
    _add_table(table_of(document.get("pypi-dependencies")), needs)


def _add_conda(specs: Iterable[str], needs: Needs) -> None:
    for spec in specs:
        if not _CONDA_ITSELF.fullmatch(re.split(r"[<>=!~ ]", spec.rpartition("::")[2])[0]):
            needs.add_conda(spec)


def _add_table(packages: dict[str, Any], needs: Needs) -> None:
    """Add `name = "version"` entries. Poetry's `^` and `~` become lower bounds."""
    for name, value in packages.items():
        if table_of(value).keys() & {"path", "git"}:
            continue
        version = str(value if isinstance(value, str) else table_of(value).get("version", ""))
        version = re.sub(r"^(\^|~(?!=))", ">=", version.strip())
        add_requirement(f"{name} {'' if version == '*' else version}", needs)


def _toml(files: StudyFiles, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(files.text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _json(files: StudyFiles, path: str) -> dict[str, Any]:
    return table_of(parse_json(files.text(path).encode(), path))


Reader = Callable[[StudyFiles, str, Needs], None]
