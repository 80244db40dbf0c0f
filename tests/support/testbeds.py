"""Source releases that stand in for the /testbed of a recorded run's image."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.support.rootfs import cached


def source_release(requirement):
    """Shared by every run: never write to it."""

    def download(folder):
        project = requirement.partition("==")[0]
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "-d", folder]
        subprocess.run([*pip, f"--no-binary={project}", requirement], check=True)
        (archive,) = folder.iterdir()
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        archive.unlink()

    (release,) = cached("testbed", requirement, download).iterdir()
    return release


def lean_release(requirement):
    """Without manuals and translations, which are half of Django's files and slow every copy."""

    def unused(folder, names):
        if Path(folder).name == "locale":
            return [name for name in names if name not in ("en", "__init__.py")]
        return ["doc", "docs"] if Path(folder) == release else []

    release = source_release(requirement)
    return cached(
        "lean-testbed",
        requirement,
        lambda folder: shutil.copytree(release, folder, ignore=unused, dirs_exist_ok=True),
    )
