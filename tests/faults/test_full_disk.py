"""A small tmpfs under the log, the blobs or the cache fills up in the middle of a corpus."""

import errno
import os
import signal
import subprocess
from contextlib import contextmanager, nullcontext

import pytest

from reproof.shared.archives import File, store_archive
from reproof.shared.errors import ReproofError
from reproof.shared.jobs.leases import TaskId
from reproof.shared.jobs.scheduling.worker import Worker
from reproof.shared.sandbox.disk_space import CacheFullError
from reproof.shared.sandbox.interface import Command
from reproof.shared.sandbox.owners import Owners
from tests.faults.held import corpus, held_at, job_of, verdicts
from tests.support.deployments import embedded
from tests.support.job_services import ChoreDone, ChoreRequest
from tests.support.real_parts.servers import eventually


@pytest.fixture
def disk(tmp_path):
    if os.geteuid() != 0:
        pytest.skip("only root can mount a tmpfs")
    (folder := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(disk):
    with (
        (disk / "filler").open("wb", buffering=0) as filler,
        pytest.raises(OSError, match=os.strerror(errno.ENOSPC)),
    ):
        all(filler.write(bytes(1 << 20)) for _ in range(100))
    try:
        yield
    finally:
        (disk / "filler").unlink()


@pytest.mark.parametrize(
    "part", ["log", *(pytest.param(p, marks=pytest.mark.exhaustive) for p in ("blobs", "cache"))]
)
@pytest.mark.exhaustive
def test_it_is_named_nothing_is_lost_and_resume_goes_on(
    disk, part, tmp_path, bubblewrap_target, model_server
):
    reproof = embedded(tmp_path / "home", bubblewrap_target, disk if part == "cache" else None)
    place = {
        "log": {"REPROOF_DATABASE_URL": f"sqlite:///{disk}/log.db"},
        "blobs": {"REPROOF_BLOB_URL": disk},
    }
    reproof = reproof.using(REPROOF_LEASE_SECONDS=3, **place.get(part, {}))
    arguments = corpus(tmp_path / "runs", 3)

    with held_at(model_server, 2) as hold, reproof.started(*arguments) as process:
        hold.wait()
        job_id = job_of(process)
        before = reproof.events(job_id)
        with filled(disk):
            hold.release()
            if part == "log":  # not even a failure can be recorded, so the command waits for room
                eventually(lambda: "disk is full" in process.output(), "the warning")
                process.send_signal(signal.SIGINT)
                eventually(lambda: "interrupt again" in process.output(), "the notice")
                process.send_signal(signal.SIGINT)
            assert process.wait(120) == (130 if part == "log" else 1)

    said = " ".join(process.output().split())
    assert "Traceback" not in said
    assert ("disk is full" if part == "log" else "No space left on device") in said
    assert str(reproof.home / "cache" if part == "cache" else disk) in said.replace(" ", "")
    assert reproof.events(job_id)[: len(before)] == before

    assert verdicts(reproof.json("resume", job_id)) == [("reproduced", "flipped")] * 3
    assert reproof.json("audit", "verify")["ok"]


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
@pytest.mark.parametrize("method", ["put", "write", "unpack"])
def test_copying_files_into_a_sandbox_fails_the_task_and_gives_no_verdict(
    disk, service, settings, chores, method
):
    settings.cache.symlink_to(disk)
    files = {"large": bytes(4 << 20)}
    members = [File(*item) for item in files.items()]
    content = {"put": members, "write": files, "unpack": store_archive(members, service.blobs)}

    def handler(task):
        condition = filled(disk) if task.lease.attempt == 1 else nullcontext()
        with task.sandboxes.open(task.sandboxes.image(), "phase") as session, condition:
            try:
                getattr(session, method)(content[method], "/project")
            except ReproofError:  # which lanes turn into a row of the report
                return [ChoreDone(text="inconclusive")]
        return [ChoreDone(text="judged")]

    chores.handler = handler
    job_id, worker = service.submit(ChoreRequest()), Worker(service, settings)
    worker.work(TaskId(job_id, "only"))
    report = service.report(job_id)
    assert (report.status, report.done) == ("failed", ())
    assert os.strerror(errno.ENOSPC) in report.failures[0].reason

    service.resume(job_id)
    worker.work(TaskId(job_id, "only"))
    assert service.report(job_id).done == ("judged",)


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_command_that_fills_the_disk_and_empties_it_again_gives_no_verdict(
    disk, service, settings, chores
):
    settings.cache.symlink_to(disk)

    def handler(task):
        with task.sandboxes.open(task.sandboxes.image(), "phase") as session:
            script = "cat /dev/zero > /large; status=$?; sleep 1; rm /large; exit $status"
            return [ChoreDone(text=f"exited {session.run(Command(script, 120)).exit_code}")]

    chores.handler = handler
    job_id = service.submit(ChoreRequest())
    Worker(service, settings).work(TaskId(job_id, "only"))

    report = service.report(job_id)
    assert (report.status, report.done) == ("failed", ())
    assert os.strerror(errno.ENOSPC) in report.failures[0].reason


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_worker_that_starts_on_a_full_disk_does_not_blame_its_back_end(disk, service, settings):
    settings.cache.symlink_to(disk)
    worker = Worker(service, settings.model_copy(update={"sandbox": "bubblewrap"}))

    subprocess.run(["mount", "-o", "remount,nr_inodes=1", disk], check=True)
    with pytest.raises(CacheFullError):  # lanes would turn a `SandboxError` into a verdict
        worker.choose_sandbox()

    subprocess.run(["mount", "-o", "remount,nr_inodes=10000", disk], check=True)
    assert worker.choose_sandbox().backend.name == "bubblewrap"


def test_a_cache_that_is_first_used_on_a_full_disk_gets_its_id_later(disk):
    with filled(disk), pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        _ = Owners(disk).host

    assert len(Owners(disk).host) == 16


@pytest.mark.exhaustive
def test_doctor_names_a_full_disk_and_blames_nothing_else(disk, tmp_path, bubblewrap_target):
    reproof = embedded(tmp_path / "home", bubblewrap_target, disk)
    with filled(disk):
        checks = reproof.json("doctor", status=1)["checks"]

    [failed] = [check for check in checks if check["status"] != "ok"]
    assert failed["name"] == "disk"
    assert f"{reproof.home / 'cache'} is full" in failed["detail"]
