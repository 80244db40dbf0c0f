"""Source releases that stand in for the /testbed of a recorded run's image."""

import subprocess
import sys
import tarfile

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
