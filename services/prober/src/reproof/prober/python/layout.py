"""What a Python project's files say about installing it."""

import re
import tomllib
from collections.abc import Container, Iterator
from typing import Any

from reproof.prober.trees import PROJECT, Tree

_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPMENT = ("dev", "develop", "development")
_RUNTIME_FILES = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")
_FILE_PATTERNS = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)
_PYTEST_SETTINGS = ("pytest.toml", "pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_ADDOPTS = re.compile(r"^addopts *=(.*(?:\n[ \t].*)*)", re.MULTILINE)
_NEEDED_OPTIONS = {
    "--import-mode": "--import-mode={}",
    "--asyncio-mode": "--override-ini=asyncio_mode={}",
    "--ds": "--override-ini=DJANGO_SETTINGS_MODULE={}",
}


def is_packaged(tree: Tree) -> bool:
    """A `pyproject.toml` that holds only tools' settings does not make a package."""
    settings = _pyproject(tree)
    if _table(settings, "tool", "poetry").get("package-mode") is False:
        return False
    if _table(settings, "tool", "uv").get("package") is False:
        return False
    declared = "build-system" in settings or "project" in settings
    return declared or "setup.py" in tree or bool(_table(settings, "tool", "poetry"))


def import_roots(tree: Tree) -> tuple[list[str], str | None]:
    """For a project that no build back end puts on the path: what goes first, and what goes last.

    `src` goes last, as an editable install would put it, so that it shadows no standard module.
    """
    if _has_back_end(tree) and is_packaged(tree):
        return [], None
    src_layout = "src/__init__.py" not in tree and any(name.startswith("src/") for name in tree)
    return [PROJECT], f"{PROJECT}/src" if src_layout else None


def needed_options(tree: Tree) -> list[str]:
    """Those of the project's `addopts` that its tests need, in forms that need no plugin."""
    texts = (tree.text(name) for name in _PYTEST_SETTINGS)
    addopts = next((found[1] for text in texts if (found := _ADDOPTS.search(text))), "")
    return [
        form.format(value)
        for flag, form in _NEEDED_OPTIONS.items()
        for value in re.findall(rf"""{flag}[=\s"',]+([\w.]+)""", addopts)
    ]


def runtime_requirements(tree: Tree) -> list[list[str]]:
    """Arguments for the installer: alternatives, of which the first that works is taken."""
    listed = _strings(_table(_pyproject(tree), "project").get("dependencies"))
    if not is_packaged(tree):
        return [[*_runtime_files(tree), "--", *listed]]
    if not _has_back_end(tree):  # an application, which may not be laid out as a package
        return [["-e", "."], ["--", *listed]]
    return [["-e", "."], ["."]]


def testing_requirements(tree: Tree) -> list[str]:
    """Those named for tests, or else those named for development; empty if there are none."""
    packaged = is_packaged(tree)
    extras, arguments = _named(tree, _FOR_TESTS)
    if not extras and not arguments:
        extras, arguments = _named(tree, _FOR_DEVELOPMENT)
    arguments += _runtime_files(tree) if packaged else []
    if packaged and _has_back_end(tree) and (extras or arguments):
        # Naming the project keeps the installer from putting a release in its place.
        return ["-e", f".[{','.join(extras)}]" if extras else ".", *arguments]
    optional = _table(_pyproject(tree), "project", "optional-dependencies")
    listed = [requirement for extra in extras for requirement in _strings(optional.get(extra))]
    return [*arguments, "--", *listed] if listed else arguments


def _named(tree: Tree, names: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The extras with these names, and the arguments for such groups and requirements files."""
    settings = _pyproject(tree)
    extras = {*_table(settings, "project", "optional-dependencies"), *_setuptools_extras(tree)}
    groups = _among(names, _table(settings, "dependency-groups"))
    files = _among([pattern.format(name) for name in names for pattern in _FILE_PATTERNS], tree)
    arguments = [*(f"--group={group}" for group in groups), *(f"-r{file}" for file in files)]
    return _among(names, extras), arguments


def _setuptools_extras(tree: Tree) -> Iterator[str]:
    """A guess, since `setup.py` is a program. Asking for an extra that is not there is harmless."""
    for name in ("setup.py", "setup.cfg"):
        if "extras_require" in (text := tree.text(name)):
            yield from re.findall(r"""\b(\w{3,11})["']?\]? ?[:=]""", text)


def _runtime_files(tree: Tree) -> list[str]:
    return [f"-r{name}" for name in _among(_RUNTIME_FILES, tree)[:1]]


def _has_back_end(tree: Tree) -> bool:
    return "setup.py" in tree or "build-system" in _pyproject(tree)


def _pyproject(tree: Tree) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text("pyproject.toml"))
    except (ValueError, RecursionError):
        return {"build-system": {}}  # the installer then fails, and says what is wrong


def _table(settings: dict[str, Any], *keys: str) -> dict[str, Any]:
    for key in keys:
        found = settings.get(key)
        settings = found if isinstance(found, dict) else {}
    return settings


def _strings(value: object) -> list[str]:
    items = value if isinstance(value, list) else []
    return [item for item in items if isinstance(item, str) and "\0" not in item]


def _among(names: tuple[str, ...] | list[str], present: Container[str]) -> list[str]:
    return [name for name in names if name in present]
