"""What a study needs in order to run. Each reader of its files adds to one `Needs`."""

import datetime
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from reproof.researcher.study.plan import EnvironmentPlan

_PART_OF_R = frozenset(
    "base compiler datasets graphics grdevices grid methods parallel splines stats stats4 tcltk"  # noqa: SIM905
    " tools utils".split()
)


# They are large, and a notebook is run without them.
_JUPYTER_INTERFACES = ("jupyter", "jupyterlab", "notebook", "qtconsole")


@dataclass(frozen=True)
class PathLink:
    """A path as the code spells it, and the study's file or folder that it is taken to mean."""

    spelled: str
    target: str
    folder: str
    """Where the code runs, which matters unless the path starts with `/` or `~/`."""


@dataclass
class Needs:
    """For each package or version, the first file that gives one decides."""

    date: datetime.date | None = None
    python: str | None = None
    """The minor version that the study names, such as `3.9`."""
    oldest_python: str | None = None
    pypi: dict[str, str] = field(default_factory=dict)
    """Requirements, by package. So is `conda`."""
    conda: dict[str, str] = field(default_factory=dict)
    preferred: dict[str, str] = field(default_factory=dict)
    """Versions of Python packages, from lock files, that count only if the package is needed."""
    modules: dict[str, str] = field(default_factory=dict)
    """The package to install for each imported module, unless the module is already there."""
    programs: dict[str, str] = field(default_factory=dict)
    """The conda package to install for each program, unless the program is already there."""
    tools: set[str] = field(default_factory=set)
    """Python programs that run the study, and are installed apart from its packages."""
    kernels: dict[str, str] = field(default_factory=dict)
    """The language of each Jupyter kernel that a notebook names."""
    own_installs: list[str] = field(default_factory=list)
    """Commands that install the study's own package. A failure is only noted."""
    compiles: bool = False
    """Whether the study or its set-up may compile code, and so needs conda's compilers."""
    variables: dict[str, str] = field(default_factory=dict)
    """The environment variables of every step."""
    links: tuple[PathLink, ...] = ()
    sources: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.pypi or self.conda or self.modules or self.programs or self.tools)

    def add_pypi(self, requirement: str) -> None:
        name = package_name(requirement)
        if name in _JUPYTER_INTERFACES:
            self.modules.setdefault("ipykernel", "ipykernel")
            if pinned := re.search(r"==\s*([\w.]+)", requirement):  # another package may need it
                self.preferred.setdefault(name, pinned[1])
        elif not re.search(r"[<>=@]", self.pypi.get(name, "")):
            self.pypi[name] = requirement.strip()

    def add_conda(self, spec: str) -> None:
        """Drop the channel and the build, which tie a package to its author's machine."""
        spec = spec.rpartition("::")[2].strip()
        if found := re.match(
            r"([\w.-]+)\s*([<>=!~]*)\s*([\w.*+,<>!|]*(?:(?<=[<>!])=[\w.*]+)?)", spec
        ):
            name, operator, version = found[1].lower(), found[2], found[3]
            operator = "=" if version and operator in ("", "==") else operator
            if name == "python" and operator == "=":
                self.set_python(version)
                version = self.python or version
            if name == "matplotlib" and not version.startswith(("1", "2")):
                name = "matplotlib-base"  # the same library, without Qt
            if name in _JUPYTER_INTERFACES:
                self.conda.setdefault("ipykernel", "ipykernel")
            elif self.conda.get(name, name) == name:
                self.conda[name] = f"{name}{operator}{version}"

    def add_r(self, name: str, version: str = "") -> None:
        if name == "R":
            self.add_conda(f"r-base={'.'.join(version.split('.')[:2])}" if version else "r-base")
        elif name.lower() not in _PART_OF_R and re.fullmatch(r"[A-Za-z][A-Za-z0-9.]+", name):
            self.add_conda(f"r-{name}={version.replace('-', '_')}" if version else f"r-{name}")

    def add_packages(self, packages: Iterable[str]) -> None:
        """Add packages that a user or a model names, in place of what the study says of them."""
        for package in packages:
            name = package_name(package.removeprefix("conda:"))
            if name == "python":
                self.python = None
                self.set_python(package)
                self.conda[name] = f"python={self.python}" if self.python else name
            elif package.startswith("conda:"):
                self.conda.pop(re.split(r"[<>=!~ ]", package[6:].lower())[0], None)
                self.add_conda(package[6:])
            else:
                self.preferred.pop(name, None)
                self.pypi[name] = package

    def set_python(self, text: str) -> None:
        if self.python is None and (version := re.search(r"(?<![\d.])([23])\.(\d+)", text)):
            # These are the oldest versions for which packages can still be installed.
            self.python = "2.7" if version[1] == "2" else f"3.{max(int(version[2]), 6)}"

    def as_plan(self) -> EnvironmentPlan:
        imported = [name for name in self.modules.values() if package_name(name) not in self.pypi]
        pypi = [*self.pypi.values(), *(name for name in imported if name not in self.conda)]
        packages = [
            *(
                [f"conda python={self.python}"]
                if self.python and "python" not in self.conda
                else ()
            ),
            *(f"conda {spec}" for spec in (*self.conda.values(), *self.programs.values())),
            *(f"pypi {requirement}" for requirement in (*pypi, *sorted(self.tools))),
        ]
        return EnvironmentPlan(
            sources=tuple(dict.fromkeys(self.sources)),
            date=self.date.isoformat() if self.date and not self.is_empty else None,
            packages=() if self.is_empty else tuple(dict.fromkeys(packages)),
        )


def package_name(requirement: str) -> str:
    """Return a Python package's name in its normal form, or all of a bare URL."""
    found = re.match(r"\s*(\w[\w.-]*)\s*($|[\[(<>=!~;@])", requirement)
    return re.sub(r"[-_.]+", "-", found[1]).lower() if found else requirement
