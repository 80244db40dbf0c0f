"""The contract: snapshots."""

import uuid

import pytest

from reproof.shared.sandbox.choice import choose_backend
from reproof.shared.sandbox.interface import SandboxError
from reproof.shared.settings import Settings
from tests.shared.sandbox.steps import output, sleepers


def test_forks_share_a_past_and_nothing_else(start):
    original = start()
    output(original, "echo past >/tmp/file; sleep 100 &")
    snapshot = original.snapshot()
    left, right = start(snapshot), start(snapshot)
    output(original, "echo original >>/tmp/file")
    output(left, "echo left >>/tmp/file")
    assert output(left, "cat /tmp/file") == "past\nleft\n"
    assert output(right, "cat /tmp/file") == "past\n"
    assert (sleepers(original), sleepers(right)) == (["100"], [])


def test_snapshots_keep_deletions_modes_and_times(start):
    first = start()
    output(
        first, "mkdir -p /d/old /shut; touch /d/gone; touch -d @1000 /shut/f; chmod 0 /shut{/f,}"
    )
    second = start(first.snapshot())
    output(second, "rm -r /d /etc/group; mkdir /d; touch /d/new")
    script = "ls /d; test ! -e /etc/group && stat -c '%a %Y' /shut/f"
    assert output(start(second.snapshot()), script) == "new\n0 1000\n"


def test_a_keyed_snapshot_outlives_its_ancestors_and_is_found_again(start, backend):
    key = f"any text / {uuid.uuid4()}"
    assert backend.find(key) is None
    first = start()
    output(first, "echo one >/file")
    parent = first.snapshot()
    second = start(parent)
    output(second, "echo two >>/file")
    kept = second.snapshot(key)
    first.close()
    second.close()
    backend.discard(parent)
    backend.discard(kept)
    found = choose_backend(Settings()).backend.find(key)
    assert found == kept
    assert output(start(found), "cat /file") == "one\ntwo\n"


def test_a_discarded_snapshot_is_gone(start, backend):
    snapshot = start().snapshot()
    backend.discard(snapshot)
    backend.discard(snapshot)
    with pytest.raises(SandboxError, match="no longer"):
        start(snapshot)


def follow_chain(start, length):
    snapshot, env = None, output(start(), "env")
    for number in range(length):
        sandbox = start(snapshot)
        output(sandbox, f"echo {number} >>/log; rm -f /last-*; touch /last-{number}")
        snapshot = sandbox.snapshot()
        sandbox.close()
    last = start(snapshot)
    assert output(last, "wc -l </log; ls /last-*") == f"{length}\n/last-{length - 1}\n"
    assert output(last, "env") == env


@pytest.mark.exhaustive
def test_merging_a_chain_of_snapshots_keeps_its_files_and_environment(start, monkeypatch):
    monkeypatch.setattr("reproof.shared.sandbox.docker.snapshots.MOST_LAYERS", 2)
    monkeypatch.setattr("reproof.shared.sandbox.bubblewrap.sandbox.MOST_LAYERS", 2)
    follow_chain(start, 3)


@pytest.mark.parametrize("sandbox_target", ["bubblewrap"], indirect=True)
@pytest.mark.exhaustive
def test_a_chain_may_be_longer_than_the_kernel_can_stack(start):
    follow_chain(start, 235)
