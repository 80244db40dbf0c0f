"""Installs Microsoft's core fonts where Matplotlib and Fontconfig look for them."""

from __future__ import annotations

import os
import shutil
import subprocess
from pathlib import Path

from .compromise import HOME
from .conda_packages import install_conda


def main() -> None:
    install_conda(["mscorefonts"], None, prefix=HOME / "fonts")
    shutil.copytree(HOME / "fonts/fonts", Path.home() / ".fonts/core")
    # Matplotlib lists the fonts once, and would otherwise have to do so again in every run.
    shutil.rmtree(Path.home() / ".cache/matplotlib", ignore_errors=True)
    subprocess.run(["python3", "-c", "import matplotlib.pyplot"], capture_output=True)
    subprocess.run(["rm", "-rf", "/var/tmp/uv-cache", "/var/tmp/rattler"])


if __name__ == "__main__":
    main()
    os._exit(0)  # the conda library's threads can crash Python as it shuts down
