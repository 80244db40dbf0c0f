"""Reads the packages that a Dockerfile, a script or a notebook would install. None is run."""

import re

from reproof.researcher.study.contents.files import StudyFiles
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.environment.package_files import add_requirement, read_requirements

_COMMAND = re.compile(
    r"(?:\b(pip3?|conda|(?:micro)?mamba|apt(?:-get)?)(?: +-[\w-]+)* +install|(install2?\.r))\b"
    r"([^\n;&|]*)"
)
_OPTION_WITH_VALUE = re.compile(
    r" (-[rcenif]|--(file|channel|name|deps|repos?|ncpus|[\w-]*-url|requirement|target)) +\S+"
)
_R_CALL = re.compile(
    r"\b(?:install\.packages|p_load|pkg_install|pak|shelf|groundhog\.library)"
    r"\(\s*(c\([^()]*\)|[^()]*)"
)
_R_VERSION = re.compile(
    r"""install_version\(\W*([\w.]+)\\?["'], *(?:version *= *)?\\?["']([\d.-]+)"""
)
_R_LIST = re.compile(
    r"(?i)\b[\w.]*(?:packages|pkgs|libs|libraries|deps)[\w.]* *(?:<-|=) *c\(([^()]*)\)"
)
_REQUIREMENTS_FILE = re.compile(r" (?:-r|--requirement) +(?:\S*/)?(\S+\.(?:txt|in|lock))\b")
# A variable that names a path or an index is about the image, and a locale may not be there.
_PLAIN_VARIABLE = re.compile(
    r"""(?:^|(?<=\s))(?!LANG|LC_|PIP_|UV_|BASH|REPROOF)([A-Z_][A-Z\d_]*)[= ]"""
    r"""["']?([\w.-]+(?:/[A-Z]\w+)?)["']?(?=\s|$)"""
)
_SYSTEM_PACKAGES = {"pandoc": "pandoc", "graphviz": "dot", "jags": "jags", "make": "make"}


def read_dockerfile(files: StudyFiles, path: str, needs: Needs) -> None:
    text = re.sub(r"(?m)^\s*#.*\n", "", files.text(path))
    for image in re.findall(r"(?im)^FROM +(?:--\S+ +)?(\S+)", text):
        if python := re.search(r"python[:-]?([23]\.\d+)", image):
            needs.set_python(python[1])
        if r := re.search(
            r"(?:rocker/[\w-]+|\br-base|\br-studio|codeocean/r):?.*?\b([34]\.\d)", image
        ):
            needs.add_r("R", r[1])
    read_commands(text, needs)
    for name in _REQUIREMENTS_FILE.findall(text):
        for listed in files.named(re.escape(name))[:1]:
            read_requirements(files, listed, needs)
    for line in re.findall(r"(?im)^ENV +(.*)", text.replace("\\\n", " ")):
        needs.variables |= dict(_PLAIN_VARIABLE.findall(line))
    needs.notes.append(f"{path} was read for its packages, and its image was not built.")


def read_script(files: StudyFiles, path: str, needs: Needs) -> None:
    read_commands(re.sub(r"(?m)#.*", "", files.text(path)), needs)


def read_apt_list(files: StudyFiles, path: str, needs: Needs) -> None:
    for name in re.sub(r"(?m)#.*", "", files.text(path)).split():
        _add_system_package(name, needs)


def read_commands(text: str, needs: Needs) -> None:
    text = re.sub(r"\\[ \t]*\n", " ", text)
    for installer, r_installer, arguments in _COMMAND.findall(text):
        words = (word.strip("\"'") for word in _OPTION_WITH_VALUE.sub("", arguments).split())
        for word in words:
            if word.startswith((">", "2>", "#")):
                break
            if not re.fullmatch(r"[A-Za-z][\w.\[\],-]*([<>=~][\w.*<>=,!-]+)?", word):
                continue
            if r_installer:
                needs.add_r(word)
            elif installer.startswith("pip"):
                add_requirement(word, needs)
            elif installer.startswith("apt"):
                _add_system_package(word.partition("=")[0], needs)
            else:
                needs.add_conda(word)
    for name, version in _R_VERSION.findall(text):
        needs.add_r(name, version)
    for name in r_packages_installed(text):
        needs.add_r(name)


def r_packages_installed(text: str) -> list[str]:
    """Return the packages that R code installs, by a call or from a list with a telling name."""
    names = []
    for call in _R_CALL.finditer(text):
        listed = re.sub(r"[\w.]+ *=[^,]*", "", call[1])
        is_bare = call[0].startswith(("p_load", "shelf"))
        names += re.findall(r"[\w.]+" if is_bare else r"""["']([\w.]+)\\?["']""", listed)
    if re.search(r"install\.packages|\b(library|require|requireNamespace)\b", text):
        names += re.findall(r"""["']([\w.]+)["']""", " ".join(_R_LIST.findall(text)))
    return names


def _add_system_package(name: str, needs: Needs) -> None:
    if name.startswith("r-cran-"):
        needs.add_r(name.removeprefix("r-cran-"))
    elif name in _SYSTEM_PACKAGES:
        needs.programs[_SYSTEM_PACKAGES[name]] = name
