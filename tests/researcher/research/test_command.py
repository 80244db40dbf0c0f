"""`reproof research`: its flags, what it refuses, and the pause."""

import hashlib
import json
from pathlib import Path

import pytest

from reproof.researcher.research import upload
from reproof.shared.errors import InputError
from reproof.shared.privacy.screening import Screen
from tests.researcher.support.scripted_study import BRIEF, DATA, REVIEWER
from tests.support.stand_ins.model_server import MODEL

DIGEST = hashlib.sha256(f"{BRIEF}\n".encode()).hexdigest()


def test_a_dry_run_shows_the_budgets_and_the_data_and_does_nothing(command, script):
    flags = ("--budget", 20, "--data", DATA, "--reviewer-model", REVIEWER, "--dry-run")
    outlook = command.json("research", BRIEF, *flags)

    assert (outlook["mode"], outlook["brief_sha256"]) == ("data_analysis", DIGEST)
    budgets = [stage["budget_usd"] for stage in outlook["stages"]]
    assert (budgets[0], budgets[4], budgets[8]) == (1, 7.36, 2.34)
    assert [stage["model"] for stage in outlook["stages"]][6:] == [MODEL, REVIEWER, MODEL]
    assert outlook["data"] == [{"path": "data/Norris.dat", "bytes": DATA.stat().st_size}]
    shown = command.run("research", BRIEF, *flags[2:], "--budget", 0.1).stdout
    assert "any part of the data" in shown
    assert "The intake stage would not start" in shown
    assert (script.model.requests, (command.home / "log.db").exists()) == ([], False)


@pytest.mark.exhaustive
def test_a_pause_at_the_plan_goes_on_only_with_the_same_brief(command, script, tmp_path):
    brief, out = tmp_path / "brief.md", tmp_path / "out"
    brief.write_text(f"\ufeff{BRIEF}\r\n\r\n")
    flags = ("--budget", 10, "--data", DATA.parent, "--until", "Plan", "--mode", "Data-Analysis")
    paused = command.json("research", brief, *flags, "--out", out)
    job_id = paused["job_id"]

    assert (paused["status"], paused["paused_after"]) == ("completed", "plan")
    assert [stage["status"] for stage in paused["stages"]] == ["completed"] * 2 + ["pending"] * 7
    assert "The slope differs from one." in (out / "report.md").read_text()
    assert json.loads((out / "input/manifest.json").read_text()) == {
        "brief_sha256": DIGEST,
        "budget_usd": 10,
        "runtime_minutes": 240,
        "model": MODEL,
        "reviewer_model": MODEL,
        "mode": "data_analysis",
        "allowed_domains": [],
    }

    brief.write_text("Another question.")
    assert "the brief has changed" in command.refuses("resume", job_id)
    assert "the brief has changed" in command.refuses("resume", job_id, "--brief", "A third one.")
    (out / "plan/plan.json").write_text("my own")
    refused = command.run("resume", job_id, "--brief", BRIEF, "--out", out, status=2).stderr
    assert "plan.json has been edited" in refused
    assert "the plan is not valid JSON" in refused
    command.run("report", job_id, "--out", out)
    assert [kept.read_text() for kept in out.glob("plan/plan.json.*~")] == ["my own"]
    assert "a new folder" in command.refuses("research", BRIEF, "--budget", 1, "--out", out)

    script.script["data", "work"] = []
    resumed = command.json("resume", job_id, "--brief", BRIEF, "--out", out, status=1)
    assert (resumed["paused_after"], resumed["stages"][2]["status"]) == (None, "completed")
    assert (out / "sources/literature.json").exists()
    assert not list(out.glob("provenance/*~"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["breif.md"], "cannot read breif.md"),
        ([" "], "the brief is empty"),
        ([BRIEF, "--reviewer-model", "unheard-of"], "the price of unheard-of is not known"),
        ([BRIEF, "--until", "lunch"], "until: Input should be 'intake', 'plan'"),
        ([BRIEF, "--mode", "data-analysis"], "a data analysis needs data"),
        ([BRIEF, "--allow-domain", "https://example.org/"], "must be a bare host name"),
    ],
)
def test_bad_input_is_refused_by_name(command, arguments, message):
    assert message in command.refuses("research", *arguments, "--budget", 5, "--dry-run")


def test_a_study_needs_a_model(command):
    refused = command.using(REPROOF_MODEL="").refuses("research", BRIEF, "--budget", 5)

    assert "a study needs a model" in refused


def test_without_tex_nothing_is_spent(new, script):
    broken = "printf 'exit 1' > /opt/venv/bin/pdflatex; chmod +x /opt/venv/bin/pdflatex"
    report = new(setup=[broken]).run()

    assert (report.status, script.model.requests) == ("failed", [])
    assert "The sandbox has no TeX" in report.failures[0].reason


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: None, "holds no files"),
        (lambda folder: (folder / "link").symlink_to(DATA), "links are not followed"),
        (lambda folder: (folder / "a\nb").touch(), "must be printable"),
        (lambda folder: [(folder / str(n)).touch() for n in range(2001)], "limit of 2,000 files"),
        (lambda folder: sparse(folder / "big", 257 << 20), "limit of 256 MiB"),
        (lambda folder: [sparse(folder / n, 250 << 20) for n in "abcde"], "limit of 1 GiB"),
    ],
)
def test_data_beyond_the_limits_is_refused(tmp_path, make, message):
    make(tmp_path)

    with pytest.raises(InputError, match=message):
        upload.find_files(tmp_path, "data", Screen())


def sparse(path: Path, size):
    with path.open("wb") as file:
        file.truncate(size)
