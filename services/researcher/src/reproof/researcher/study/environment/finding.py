"""Gathers what a study needs from all that it has: package files first, then its code."""

import datetime
import re
from collections.abc import Sequence

from packaging.version import Version

from reproof.researcher.study.contents.code import Script, StudyCode, is_authors
from reproof.researcher.study.contents.files import StudyFiles, folder_of, suffix_of
from reproof.researcher.study.environment import exports, imports, install_commands, package_files
from reproof.researcher.study.environment.needs import Needs
from reproof.researcher.study.plan import StudyStep
from reproof.shared.errors import InputError

_READERS: dict[str, package_files.Reader] = {
    r"(uv|poetry|pdm)\.lock": package_files.read_toml_lock,
    r"Pipfile\.lock": package_files.read_pipfile_lock,
    r"renv\.lock": package_files.read_renv_lock,
    r"(conda[_-]?)?env(ironment)?\.ya?ml|conda\.ya?ml": package_files.read_conda_environment,
    r"pixi\.toml": package_files.read_pixi,
    r"requirements[_.-](lock|frozen|freeze|pinned)\.txt": package_files.read_requirements,
    r"requirements?\.txt": package_files.read_requirements,
    r"pyproject\.toml": package_files.read_pyproject,
    r"setup\.py": package_files.read_setup_script,
    r"Pipfile": package_files.read_pipfile,
    r"runtime\.txt|\.python-version": package_files.read_runtime,
    r"Dockerfile": install_commands.read_dockerfile,
    r"install\.R|postInstall": install_commands.read_script,
    r"DESCRIPTION": package_files.read_description,
    r"apt\.txt": install_commands.read_apt_list,
    r"postBuild": package_files.read_post_build,
}
_OF_OTHER_WORK = re.compile(r"(^|/)(docs?|tests?|examples?|vendor|third.party|external)/")
_COMPILES = re.compile(
    r"sourceCpp|cppFunction|c(xx)?function\(|install-study script"
    r"|\b(r?stan|cmdstan\w+|brms|rethinking|nimble|TMB|odin|pomp|pymc3?|theano|pytensor|[cC]ython)\b"
)
_MAX_DEPTH = 2
_MAX_FIGURES, _MAX_FIGURE_BYTES = 20, 4 << 20


def find_needs(
    code: StudyCode, steps: Sequence[StudyStep], date: datetime.date | None, results: Sequence[str]
) -> Needs:
    needs, files = Needs(date=date), code.files
    for name, read in _READERS.items():
        for path in _package_files(files, name):
            try:
                read(files, path, needs)
                needs.sources.append(path)
            except InputError as error:
                needs.notes.append(f"{error}. It was left out.")
    for path in _rule_environments(code, steps):
        package_files.read_conda_environment(files, path, needs)
        needs.sources.append(path)

    before = len(needs.conda)
    scripts = _scripts_run(code, steps)
    imports.read_code(code, scripts, needs)
    if needs.modules.keys() - needs.pypi.keys() - needs.conda.keys() or len(needs.conda) > before:
        needs.sources.append("imports")
    exports.drop_unused(scripts, needs)
    if not any("r" in script.languages for script in scripts) and not any(
        re.search(r"\bRscript\b|\bR (-|CMD)|rpy2", script.text) for script in scripts
    ):  # R is large, and a Dockerfile often has it only because its base image does
        needs.conda = {name: s for name, s in needs.conda.items() if not name.startswith("r-")}
        needs.own_installs = [c for c in needs.own_installs if not c.startswith("install-study r ")]
    if (r := needs.conda.get("r-base")) and _is_before_r_3_6(r, date):
        needs.variables["REPROOF_BEFORE_R_3_6"] = "1"
    needs.compiles = _may_compile(files, scripts, needs)
    if needs.python == "2.7":
        needs.add_conda("python=2.7")
    if "snakemake" in needs.modules:
        # Snakemake 7 asks for any PuLP, and cannot start with 2.8 or later.
        needs.preferred.setdefault("pulp", "2.7.0")
    if version := _matplotlib_version(files, results):
        needs.preferred.setdefault("matplotlib", version)
        if Version(version) < Version("3.8.4"):  # it accepts NumPy 2, and cannot be imported there
            needs.preferred.setdefault("numpy", "1.*")
    return needs


def lists_packages(path: str) -> bool:
    """Whether this is one of the package files in a study's top folder."""
    return any(re.fullmatch(name, path, re.I) for name in _READERS)


def _package_files(files: StudyFiles, name: str) -> list[str]:
    """Return the outermost files of this name. CODECHECK's record of a run is the last resort."""
    found = [path for path in files.named(name) if path.count("/") <= _MAX_DEPTH]
    own = [path for path in found if is_authors(path) and not _OF_OTHER_WORK.search(path)]
    own = own or [path for path in found if path == "codecheck/requirements.txt"]
    return [path for path in own if path.count("/") == own[0].count("/")][:5]


def _rule_environments(code: StudyCode, steps: Sequence[StudyStep]) -> list[str]:
    """Return the conda files of a Snakemake pipeline's rules, which share one environment here."""
    if not any(step.command.startswith("snakemake") for step in steps):
        return []
    return [p for p in code.files.named(r".*\.ya?ml") if folder_of(p).endswith("envs")][:20]


def _scripts_run(code: StudyCode, steps: Sequence[StudyStep]) -> list[Script]:
    runnable = [step for step in steps if not step.licensed]
    commands = "\n".join(step.command for step in runnable)
    reached = code.reached_from(commands, (step.script for step in runnable if step.script))
    by_pattern = re.compile(r"[*%}]\.(py|R|r|Rmd|qmd|ipynb)\b")
    suffixes = {f".{s.lower()}" for script in reached for s in by_pattern.findall(script.text)}
    suffixes |= {".qmd"} if "quarto render --" in commands else set()
    matched = [path for path in code.scripts if suffix_of(path) in suffixes and "test" not in path]
    return (
        code.reached_from(commands, [*matched, *(s.path for s in reached)]) if matched else reached
    )


def _may_compile(files: StudyFiles, scripts: Sequence[Script], needs: Needs) -> bool:
    texts = (*(script.text for script in scripts), *needs.own_installs)
    has_sources = bool(files.named(r".*\.(c|cc|cpp|f|f90|pyx|stan)"))
    is_asked = any(re.search(r"compiler|^g(cc|xx|fortran)", name) for name in needs.conda)
    return has_sources or is_asked or any(map(_COMPILES.search, texts))


def _is_before_r_3_6(r_spec: str, date: datetime.date | None) -> bool:
    if stated := re.search(r"=(\d+\.\d+)", r_spec):
        return Version(stated[1]) < Version("3.6")
    return bool(date and date < datetime.date(2019, 4, 26))


def _matplotlib_version(files: StudyFiles, results: Sequence[str]) -> str | None:
    """A figure names the release that drew it, and another one would draw it a little otherwise."""
    figures = [path for path in results if suffix_of(path) in (".png", ".pdf", ".svg", ".eps")]
    for path in figures[:_MAX_FIGURES]:
        content = files.read(path) if files.size(path) <= _MAX_FIGURE_BYTES else b""
        if found := re.search(rb"[Mm]atplotlib (?:version ?|v)?(\d\.\d+\.\d+)", content):
            return found[1].decode()
    return None
