import os
import signal

import pytest

from reproof.prober.handler import plan
from reproof.prober.request import ProbeRequest
from reproof.shared.archives import archive_of
from reproof.shared.blobs import Blobs
from reproof.shared.errors import InputError
from tests.support.repositories import write
from tests.support.servers import eventually


def test_fail_on_exits_1_and_the_text_shows_both_sides(warm_reproof, change):
    flags = "--test=test_calc.py", "--fail-on=reproduced"
    shown = warm_reproof.run("probe", change, *flags, status=1).stdout
    assert shown.startswith("reproduced")
    assert "1 passed" in shown
    assert "assert 2 == 1" in shown
    assert "same files" in warm_reproof.run("probe", change, *flags, "--head=base").stdout


def test_a_job_that_cannot_start_still_has_a_row_for_each_finding(reproof, change):
    report = reproof.json("probe", change, "--test=test_calc.py", "--image=dir:/absent", status=1)
    (finding,) = report["findings"]
    assert finding["verdict"] == "not_probed"
    assert "/absent" in finding["detail"]


def test_a_resumed_job_judges_only_what_was_left(warm_reproof, change):
    write(change, {"empty.py": ""})
    tests = "--test=empty.py", "--test=test_calc.py"
    with warm_reproof.started("probe", change, *tests) as process:
        eventually(lambda: "Running test_calc.py" in process.output(), "the second probe")
        os.kill(process.pid, signal.SIGINT)
        process.wait()
        job = process.output().split()[1]
    left = warm_reproof.run("report", job, "--json").stdout
    assert "The job ended as cancelled before this was probed." in left

    verdicts = [finding["verdict"] for finding in warm_reproof.json("resume", job)["findings"]]
    assert verdicts == ["inconclusive", "reproduced"]
    judged = [e["data"] for e in warm_reproof.events(job) if e["type"] == "FindingJudged"]
    assert [(e["finding"], e["rule_version"]) for e in judged] == [("test-1", 1), ("test-2", 1)]


@pytest.mark.parametrize(
    ("archive", "message"),
    [(b"text", "not an uncompressed tar"), (archive_of({"../a": b""}).read(), "leads outside")],
    ids=["text", "escape"],
)
def test_an_uploaded_tree_is_checked_before_the_job_is_accepted(tmp_path, archive, message):
    blobs = Blobs(tmp_path)
    side = {"tree": blobs.put(archive), "name": "side"}
    request = ProbeRequest(base=side, head=side, tests=[{"name": "a", "content": blobs.put(b"")}])
    with pytest.raises(InputError, match=message):
        plan(request, blobs)
