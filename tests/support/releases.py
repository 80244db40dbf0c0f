"""Source releases from the package index, downloaded once into `.cache/`."""

import subprocess
import sys
import tarfile

from tests.support.rootfs import cached


def source_release(package, version):
    """The unpacked sdist. Shared by every run: never write to it."""

    def download(folder):
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        wanted = ["--no-binary", package, f"{package}=={version}"]
        subprocess.run([*pip, "-d", folder, *wanted], check=True)
        (archive,) = folder.iterdir()
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
        archive.unlink()

    (tree,) = cached(f"{package}-{version}", "sdist", download).iterdir()
    return tree
