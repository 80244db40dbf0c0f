"""What compose.yaml would pull or download, made here from Debian's packages and the pins."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from tests.support.real_parts.docker_engine import import_rootfs
from tests.support.real_parts.package_index import wheel_index
from tests.support.real_parts.rootfs import PACKAGES, cached, debian_rootfs, require
from tests.support.shared_data import ROOT


def base_images(engine):
    """By the variables that name them."""
    full = debian_rootfs(f"{PACKAGES},postgresql,redis-server,texlive-latex-recommended")
    images = {"PYTHON_IMAGE": import_rootfs(engine, debian_rootfs(f"{PACKAGES},nftables"))}
    images["RESEARCH_IMAGE"] = import_rootfs(engine, full)
    with engine.client() as client:
        for server in ("postgres", "redis"):
            tag = images[f"{server.upper()}_IMAGE"] = f"reproof-test:{server}"
            client.images.build(
                path=str(Path(__file__).with_name("images")),
                dockerfile=f"{server}.Dockerfile",
                buildargs={"BASE": images["RESEARCH_IMAGE"]},
                tag=tag,
                rm=True,
            )
    return images


def package_index():
    """Reproof's own requirements, and those of the projects that the tests probe."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    pins, others = ROOT / "constraints.txt", wheel_index(debian_rootfs())
    extra = _only_for_the_image(pins)

    def fill(folder):
        pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder]
        subprocess.run([*pip, "--constraint", pins, *wanted], check=True)
        for pin in extra:
            subprocess.run([*pip, "--no-deps", "--ignore-requires-python", pin], check=True)
        for wheel in [*folder.glob("*.whl"), *others.glob("*/*.whl")]:
            page = folder / parse_wheel_filename(wheel.name)[0]
            page.mkdir(exist_ok=True)
            (page / wheel.name).write_bytes(wheel.read_bytes())

    return cached("compose-wheels", (wanted, extra, pins.read_text(), others.name), fill)


def _only_for_the_image(pins):
    """The pins that apply to the image's Python and not to this one, which pip would leave out."""
    ask = [require("chroot", "coreutils"), debian_rootfs(), "/usr/bin/python3", "-V"]
    version = subprocess.check_output(ask, text=True).split()[1]
    image = {"python_full_version": version, "python_version": version.rpartition(".")[0]}
    return [
        f"{pin.name}{pin.specifier}"
        for pin in map(Requirement, pins.read_text().splitlines())
        if pin.marker and pin.marker.evaluate(image) and not pin.marker.evaluate()
    ]
