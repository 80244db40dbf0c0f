"""The contract: what a sandbox cannot see, and the little that an install can."""

import os
import socket
from pathlib import Path

import pytest

from tests.shared.sandbox.steps import output, run


@pytest.fixture
def listener(sandbox_target, request, tmp_path):
    """The address of a server of the test's own, where a sandbox with network would find it."""
    if sandbox_target.name == "bubblewrap":
        with socket.create_server(("127.0.0.1", 0)) as server:
            yield f"127.0.0.1:{server.getsockname()[1]}"
        return
    from tests.support.package_index import index_server_argv

    engine = request.getfixturevalue("docker_engine")
    with engine.client() as client:
        bridge = client.networks.get("bridge").attrs["IPAM"]["Config"][0]["Gateway"]
    with engine.serving(lambda port: index_server_argv(tmp_path, bridge, port), bridge) as address:
        yield address


def test_only_a_sandbox_with_network_reaches_a_listener(start, listener):
    connect = f": </dev/tcp/{listener.replace(':', '/')}"
    assert run(start(network=True), connect).exit_code == 0
    assert run(start(), connect).exit_code == 1


def test_the_hosts_files_and_environment_are_out_of_sight(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "marker-of-the-host")
    (tmp_path / "note").write_text("private")
    for sandbox in (start(), start(network=True)):
        assert "marker-of-the-host" not in output(sandbox, "env; cat /proc/[0-9]*/environ; true")
        for path in (tmp_path / "note", Path(__file__), os.environ["REPROOF_HOME"]):
            assert run(sandbox, 'test -e "$P"', env={"P": str(path)}).exit_code == 1
        output(sandbox, 'mkdir -p "$P" && echo changed >"$P/note"', env={"P": str(tmp_path)})
        assert run(sandbox, "mount -t tmpfs none /tmp").exit_code != 0
    assert (tmp_path / "note").read_text() == "private"


def test_an_install_sees_index_addresses_without_their_passwords(start, monkeypatch):
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "file:///wheels https://me:hush@index.test/simple")
    online = start(network=True)
    assert output(online, "echo $PIP_EXTRA_INDEX_URL") == "https://index.test/simple\n"
    assert "hush" not in output(online, "env")
    assert "BEGIN CERTIFICATE" in output(online, 'cat "$PIP_CERT"')


def test_an_install_leaves_its_packages_in_the_snapshot_and_none_of_its_settings(start, backend):
    online = start(network=True)
    assert run(online, "python -c 'import sqlparse'").exit_code == 1
    output(online, "pip install sqlparse", timeout=200)
    snapshot = online.snapshot()
    offline = start(snapshot)
    assert output(offline, "echo 'select 1' | sqlformat -k upper -") == "SELECT 1\n"
    assert output(offline, "env | sort") == output(start(), "env | sort")
    backend.discard(snapshot)
