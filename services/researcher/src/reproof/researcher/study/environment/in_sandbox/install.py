"""Installs what `building.install_packages` asks for, which it reads as JSON on standard input."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .compromise import HOME, name_of, note
from .conda_packages import PREFIX, install_conda
from .python_packages import choose_python, import_all, install_python

_ACTIVATE = f"""unset BASH_ENV
if [ -d {PREFIX} ]; then
    export CONDA_PREFIX={PREFIX} PATH={PREFIX}/bin:$PATH
    for script in {PREFIX}/etc/conda/activate.d/*.sh; do . "$script"; done > /dev/null 2>&1
fi
export PATH={HOME}/bin:$PATH JUPYTER_PATH={HOME}/jupyter
"""
# This is what `-m ipykernel_launcher` does, which ipykernel before 4.6 lacks.
_LAUNCH_KERNEL = (
    "import sys; sys.path[:] = filter(None, sys.path)\n"
    "from ipykernel import kernelapp; kernelapp.launch_new_instance()"
)
_KERNELS = {
    # Jupyter would take a bare `python` to mean its own, which lacks the study's packages.
    "python": ["env", "python", "-c", _LAUNCH_KERNEL, "-f", "{connection_file}"],
    "r": ["R", "--slave", "-e", "IRkernel::main()", "--args", "{connection_file}"],
}
_ON_PYPI_AS = {"snakemake-minimal": "snakemake", "pytorch": "torch", "pytables": "tables"}
# A script's author closed each window that `plt.show()` opened, so the next plot began afresh.
_BACKEND = """from matplotlib.backends.backend_agg import *
FigureCanvas = FigureCanvasAgg

def show(block=None):
    from matplotlib import pyplot
    if block or (block is None and not pyplot.isinteractive()):
        pyplot.close("all")
"""
_PRINT_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"


def main(wanted: dict[str, Any]) -> None:
    specs = list(wanted["conda"])
    if not any(name_of(spec) == "python" for spec in specs):
        lists_python_packages = any(not spec.startswith("r-") for spec in specs)
        if lists_python_packages and not wanted["python"] and wanted["modules"]:
            specs.append("python")
        elif version := choose_python(wanted):
            specs.append(f"python={version}")
    specs += [package for name, package in wanted["programs"].items() if not shutil.which(name)]
    specs += ["pip"] * any(name_of(spec) == "python" for spec in specs)

    from_pypi = []
    date = wanted["date"] if wanted["conda"] else None
    for spec in install_conda(specs, date, compiles=wanted["compiles"]) if specs else ():
        name = name_of(spec)
        if name in _ON_PYPI_AS or name.replace("-", "_") in wanted["modules"]:
            from_pypi.append(_ON_PYPI_AS.get(name, name) + re.sub("^=", "==", spec[len(name) :]))
        else:
            note(f"{spec} could not be installed from conda-forge, and was left out.")

    (HOME / "activate.sh").write_text(_ACTIVATE)
    (HOME / "bin/install-study").symlink_to(HOME / "installer/install-study.sh")
    for name, language in wanted["kernels"].items():
        kernel = {"argv": _KERNELS[language], "display_name": name, "language": language}
        _write(HOME / "jupyter/kernels" / name / "kernel.json", json.dumps(kernel))
    if wanted["pypi"] or wanted["modules"] or from_pypi:
        python = str(PREFIX / "bin/python") if (PREFIX / "bin/python").exists() else sys.executable
        install_python(python, wanted, from_pypi)
        _configure(Path(subprocess.check_output([python, "-c", _PRINT_SITE], text=True).strip()))
        import_all(python, [*wanted["modules"], "matplotlib.pyplot", "ipykernel.kernelapp"])
    subprocess.run(["rm", "-rf", "/var/tmp/uv-cache", "/var/tmp/rattler"])


def _configure(site: Path) -> None:
    # Editors put a project's top folder on the import path, and many studies rely on that.
    _write(site / "study.pth", "/study\n/study/src\n")
    if (defaults := site / "matplotlib/mpl-data/matplotlibrc").exists():
        _write(site / "closing_agg.py", _BACKEND)
        others = re.sub(rb"(?m)^backend *:.*", b"", defaults.read_bytes())
        defaults.write_bytes(others + b"\nbackend: module://closing_agg\n")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    main(json.load(sys.stdin))
    sys.stdout.flush()
    os._exit(0)  # the conda library's threads can crash Python as it shuts down
