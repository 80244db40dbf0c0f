"""The contract: the three kinds of image. Pulls go to a real registry on loopback."""

import contextlib
import gc
import json
import os
import shutil
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest

from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.sandbox.images.directory import tree_digest
from reproof.shared.sandbox.interface import ImageUnavailableError, Limits, SandboxError
from reproof.shared.settings import Settings
from tests.shared.sandbox.steps import output, run
from tests.support.real_parts.docker_engine import Engine, import_rootfs
from tests.support.real_parts.rootfs import require

on_bubblewrap = pytest.mark.parametrize("sandbox_target", ["bubblewrap"], indirect=True)
on_docker = pytest.mark.parametrize("sandbox_target", ["docker"], indirect=True)
ODD = 'two "words" $HOME \\'


@pytest.fixture
def small_root(tmp_path):
    """A few of this machine's programs with their libraries: quick to copy, push and pull."""
    root = tmp_path / "root"
    programs = [Path("/bin", name) for name in ("bash", "cat", "env", "ls", "rm", "stat", "true")]
    linked = subprocess.check_output(["ldd", *programs], text=True).split()
    for path in {*programs, *(Path(w) for w in linked if w.startswith("/") and ".so" in w)}:
        (root / path.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    (root / "old").write_text(uuid.uuid4().hex)
    return root


@pytest.fixture
def built_image(docker_engine, small_root):
    """Two layers, the second with a deletion, and settings that a sandbox must ignore."""
    (small_root / "data").mkdir()
    (small_root / "data/file").write_text("shipped\n")
    base, name = import_rootfs(docker_engine, small_root, uuid.uuid4().hex), uuid.uuid4().hex
    with docker_engine.client() as client:
        container = client.containers.create(base, ["bash", "-c", "rm /old; echo new >/new"])
        container.start()
        container.wait()
        config = {"Env": [f"ODD={ODD}", "PATH=/bin"], "Entrypoint": ["false"], "User": "1234"}
        config["Volumes"] = {"/data": {}}
        container.commit("reproof-test", name, conf=config)
        container.remove()
        yield f"reproof-test:{name}"
        for tag in (f"reproof-test:{name}", base):
            with contextlib.suppress(OSError):
                client.images.remove(tag, force=True)


@contextlib.contextmanager
def registry(beside, folder, image, engine):
    """Serve `image` from a registry in the network namespace of `beside`; give its reference."""

    def argv(port):
        storage = {"filesystem": {"rootdirectory": str(folder / "registry")}}
        config = {"version": "0.1", "storage": storage, "http": {"addr": f"127.0.0.1:{port}"}}
        (folder / "registry.yml").write_text(json.dumps(config))
        return [require("docker-registry", "docker-registry"), "serve", folder / "registry.yml"]

    with engine.client() as client:
        (folder / "saved.tar").write_bytes(b"".join(client.api.get_image(image)))
    with beside.serving(argv, "127.0.0.1") as address:
        push = [require("skopeo", "skopeo"), "copy", "-q", "--dest-tls-verify=false"]
        push += [f"docker-archive:{folder}/saved.tar", f"docker://{address}/some/image:1"]
        subprocess.run(beside.inside(push), check=True)
        yield f"{address}/some/image:1"


def assert_is_the_built_image(sandbox):
    script = 'echo "$UID $ODD $PATH"; cat /new; test ! -e /old'
    assert output(sandbox, script) == f"0 {ODD} /bin\nnew\n"


def test_an_image_that_only_the_engine_has_keeps_its_env_and_nothing_else(
    built_image, docker_host, backend, start, monkeypatch
):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    monkeypatch.setattr("reproof.shared.sandbox.docker.snapshots.MOST_LAYERS", 2)
    sandbox = start(backend.image(built_image).root)
    assert_is_the_built_image(sandbox)
    assert_is_the_built_image(start(sandbox.snapshot()))


def test_files_under_an_images_volume_are_in_its_snapshots(
    built_image, docker_host, backend, start, monkeypatch
):
    monkeypatch.setenv("DOCKER_HOST", docker_host)
    sandbox = start(backend.image(built_image).root)
    output(sandbox, "echo kept >>/data/file")
    assert output(start(sandbox.snapshot()), "cat /data/file") == "shipped\nkept\n"


@pytest.mark.exhaustive
def test_the_engine_pulls_an_image_once(
    built_image, docker_engine, backend, start, monkeypatch, tmp_path
):
    monkeypatch.setenv("DOCKER_HOST", docker_engine.host)
    with registry(docker_engine, tmp_path, built_image, docker_engine) as reference:
        image = backend.image(reference)
        with pytest.raises(ImageUnavailableError, match="some/image:2"):
            backend.image(reference.removesuffix("1") + "2")
    assert backend.image(reference) == image
    assert_is_the_built_image(start(image.root))
    with docker_engine.client() as client:
        kept_in_engine = client.images.list(reference)
        assert bool(kept_in_engine) == (backend.name == "docker")
        for _ in kept_in_engine:
            client.images.remove(reference)


@on_bubblewrap
def test_with_no_engine_skopeo_fetches_an_image_once(
    built_image, docker_engine, backend, start, monkeypatch, tmp_path
):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    with registry(Engine(""), tmp_path, built_image, docker_engine) as reference:
        image = backend.image(reference)
    assert backend.image(reference) == image
    assert_is_the_built_image(start(image.root))
    with pytest.raises(ImageUnavailableError, match=r"no Docker engine.*skopeo cannot fetch"):
        backend.image(f"{reference}-other")


LIST_FOR_X86_ONLY = """
import json, sys, urllib.request as web
kind = "application/vnd.docker.distribution.manifest.%sv2+json"
with web.urlopen(web.Request(sys.argv[1], headers={"Accept": kind % ""})) as one:
    entry = {"mediaType": kind % "", "digest": one.headers["Docker-Content-Digest"]}
    entry |= {"size": len(one.read()), "platform": {"os": "linux", "architecture": "amd64"}}
body = json.dumps({"schemaVersion": 2, "mediaType": kind % "list.", "manifests": [entry]})
web.urlopen(web.Request(sys.argv[1], body.encode(), {"Content-Type": kind % "list."}, method="PUT"))
"""


@pytest.mark.exhaustive
@on_bubblewrap
@pytest.mark.parametrize("tool", ["engine", "skopeo"])
def test_an_arm_machine_gets_an_image_that_is_built_only_for_x86(
    built_image, docker_engine, backend, start, monkeypatch, tmp_path, tool
):
    """Each real tool is told to prefer Arm, unless Reproof names a platform."""
    from docker import APIClient

    asked, pull, run_tool = [], APIClient.pull, subprocess.run

    def pull_on_arm(self, name, platform, **options):
        asked.append(platform)
        return pull(self, name, platform=platform or "linux/arm64", **options)

    def skopeo_on_arm(argv, **options):
        asked.extend(word for word in argv if word.startswith("--override-arch"))
        return run_tool([argv[0], "--override-arch=arm64", *argv[1:]], **options)

    on_arm = SimpleNamespace(**{**vars(subprocess), "run": skopeo_on_arm})
    monkeypatch.setattr(APIClient, "pull", pull_on_arm)
    monkeypatch.setattr("reproof.shared.sandbox.images.skopeo.subprocess", on_arm)
    beside = docker_engine if tool == "engine" else Engine("")
    monkeypatch.setenv("DOCKER_HOST", beside.host or f"unix://{tmp_path}/none")
    with registry(beside, tmp_path, built_image, docker_engine) as reference:
        address = f"http://{reference.partition('/')[0]}/v2/some/image/manifests/1"
        run_tool(beside.inside([sys.executable, "-c", LIST_FOR_X86_ONLY, address]), check=True)
        image = backend.image(f"docker://{reference}")
    assert asked == ([None, "linux/amd64"] if tool == "engine" else ["--override-arch=amd64"])
    assert_is_the_built_image(start(image.root))


def test_a_folder_is_an_image_that_is_never_written_to(backend, start, small_root):
    before = tree_digest(small_root)
    with ThreadPoolExecutor() as pool:
        (image,) = set(pool.map(backend.image, [f"dir:{small_root}"] * 3))
    output(start(image.root), "rm /old; echo new >/bin/new")
    assert tree_digest(small_root) == before
    (small_root / "old").write_text("changed")
    changed = backend.image(f"dir:{small_root}")
    assert changed.digest != image.digest
    assert output(start(changed.root), "cat /old") == "changed"


def test_an_image_without_bash_says_so(backend, start, small_root):
    (small_root / "bin/bash").unlink()
    with pytest.raises(SandboxError, match="bash"):
        start(backend.image(f"dir:{small_root}").root)


def test_a_bad_reference_is_refused_before_any_tool_sees_it(backend, tmp_path):
    for reference in ("", "--help", "a b", "UPPER", "a\n", "oci:/x", "a/../b"):
        with pytest.raises(ImageUnavailableError, match="is not an image"):
            backend.image(reference)
    for path in ("relative", tmp_path / "missing", tmp_path, "/"):
        with pytest.raises(ImageUnavailableError, match=f"image dir:{path}: "):
            backend.image(f"dir:{path}")


@on_docker
def test_docker_has_no_host_image(backend):
    with pytest.raises(ImageUnavailableError, match="bubblewrap"):
        backend.image("host")


@on_bubblewrap
def test_the_host_image_has_this_python_and_none_of_its_packages(sandbox):
    version = output(sandbox, "python -c 'import sys, ssl, sqlite3; print(sys.version)'")
    assert version == f"{sys.version}\n"
    assert run(sandbox, "python -c 'import pytest'").exit_code == 1
    base = f"{sys.base_prefix}/lib/python{sys.version_info[0]}.{sys.version_info[1]}/site-packages"
    assert run(sandbox, 'ls -A "$P" 2>/dev/null', env={"P": base}).text == ""
    assert "Read-only" in run(sandbox, "touch /usr/bin/new").text
    assert run(sandbox, "ls /etc/shadow").exit_code == 2
    script = "python -m venv --without-pip /v && /v/bin/python -c 'import sys; print(sys.prefix)'"
    assert output(sandbox, script) == "/v\n"
    if shutil.which("node"):
        assert output(sandbox, "node -p '6 * 7'") == "42\n"


@on_bubblewrap
def test_a_sandbox_of_roots_has_devices_of_its_own(sandbox):
    if os.geteuid() != 0:
        pytest.skip("only root owns the host's devices")
    host = Path("/dev/null").stat()
    assert output(sandbox, "stat -c '%d %i' /dev/null") != f"{host.st_dev} {host.st_ino}\n"


def test_bubblewrap_evicts_the_least_recently_used_image_that_is_not_in_use(small_root, tmp_path):
    (small_root / "ballast").write_bytes(bytes(20 << 20))
    settings = Settings(home=tmp_path / "home", sandbox="bubblewrap", image_cache_mb=90)
    backend = choose_backend(settings).backend

    def layer_of(name):
        if not (tmp_path / name).exists():
            shutil.copytree(small_root, tmp_path / name)
        return backend.image(f"dir:{tmp_path / name}").root.id

    running = layer_of("running")
    sandbox = backend.start(backend.image(f"dir:{tmp_path}/running").root, Limits())
    with contextlib.closing(sandbox):
        recent, stale = layer_of("recent"), layer_of("stale")
        assert layer_of("recent") == recent
        layer_of("fourth")
        assert (layer_of("running"), layer_of("recent")) == (running, recent)
        assert layer_of("stale") != stale
        assert output(sandbox, "cat /old") == (small_root / "old").read_text()


@on_docker
@pytest.mark.exhaustive
def test_docker_evicts_its_own_idle_images_and_never_the_users(
    built_image, docker_engine, backend, small_root, tmp_path
):
    (small_root / "ballast").write_bytes(bytes(20 << 20))
    settings = Settings(home=tmp_path / "capped", sandbox="docker", image_cache_mb=90)
    capped = choose_backend(settings).backend

    def image_of(name):
        if not (tmp_path / name).exists():
            shutil.copytree(small_root, tmp_path / name)
            (tmp_path / name / "old").write_text(uuid.uuid4().hex)
        return capped.image(f"dir:{tmp_path / name}").root

    users = capped.image(built_image).digest  # its root is Reproof's copy, without the volumes
    held = image_of("held")
    recent, stale = image_of("recent").id, image_of("stale").id
    image_of("recent")
    gc.collect()  # an image is in use for as long as any value names it
    fourth = image_of("fourth").id

    with docker_engine.client() as client:
        present = {image.id for image in client.images.list()}
        for image_id in {held.id, recent, fourth} & present:
            client.images.remove(image_id)
    assert {users, held.id, recent, fourth} <= present
    assert stale not in present


@on_bubblewrap
def test_a_rate_limited_pull_is_tried_again(
    built_image, docker_engine, backend, start, monkeypatch, tmp_path
):
    limited = True

    def pause(_):
        nonlocal limited
        limited = False

    class Front(BaseHTTPRequestHandler):
        def do_GET(self):
            refuse = limited and "/manifests/" in self.path
            self.send_response(429 if refuse else 307)
            self.send_header("Retry-After", "0")
            self.send_header("Location", f"http://{address}{self.path}")
            self.end_headers()
            self.wfile.write(b'{"errors": [{"code": "TOOMANYREQUESTS", "message": "slow down"}]}')

    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    monkeypatch.setattr("reproof.shared.sandbox.images.engine.time", SimpleNamespace(sleep=pause))
    with (
        registry(Engine(""), tmp_path, built_image, docker_engine) as reference,
        ThreadingHTTPServer(("127.0.0.1", 0), Front) as front,
    ):
        address, _, name = reference.partition("/")
        Thread(target=front.serve_forever).start()
        try:
            image = backend.image(f"127.0.0.1:{front.server_port}/{name}")
        finally:
            front.shutdown()
    assert not limited
    assert_is_the_built_image(start(image.root))
