import os

import pytest

from tests.support.studies import NORRIS, altered_norris, study, writes


def test_norris_gives_nists_certified_values(deployment):
    report = deployment.json("reproduce", NORRIS, "--image", deployment.image)

    assert (report["status"], report["verdict"]) == ("completed", "reproduced")
    assert [metric["match"] for metric in report["metrics"]] == [True] * 7


def test_one_altered_number_is_a_mismatch(deployment, tmp_path):
    folder = altered_norris(tmp_path / "study")
    report = deployment.json("reproduce", folder, "--image", deployment.image, status=1)

    assert (report["status"], report["verdict"]) == ("completed", "mismatch")
    assert [metric["key"] for metric in report["metrics"] if not metric["match"]] == ["b1"]


def test_the_claimed_results_cannot_be_reached_even_by_a_link(warm_reproof, tmp_path):
    folder = study(tmp_path, "cp data/claims.json results/metrics.json; ls -A . results; exit 0")
    (folder / "data/claims.json").symlink_to(folder / "results/metrics.json")
    (folder / "notes.txt").write_text("42")
    report = warm_reproof.json("reproduce", folder, status=1)

    assert report["verdict"] == "failed"
    assert "There is no file results/metrics.json" in report["detail"]
    assert "notes.txt" not in report["output"]


def test_a_product_older_than_its_source_is_still_older_in_the_sandbox(deployment, tmp_path):
    rebuilds = f"if [ code/source -nt data/product ]; then {writes(answer=41)}; fi"
    folder = study(tmp_path, f"{writes(answer=42)}; {rebuilds}")
    for seconds, name in enumerate(("data/product", "code/source"), 1_700_000_000):
        (folder / name).touch()
        os.utime(folder / name, (seconds, seconds))
    report = deployment.json("reproduce", folder, "--image", deployment.image, status=1)
    assert report["verdict"] == "mismatch"


def test_metrics_written_by_the_setup_do_not_count(warm_reproof, tmp_path):
    setup = f"mkdir results && {writes(answer=42)}"
    report = warm_reproof.json("reproduce", study(tmp_path, "true"), "--setup", setup, status=1)
    assert report["verdict"] == "failed"


def test_a_metrics_file_under_data_is_not_copied_and_flags_name_the_rest(warm_reproof, tmp_path):
    folder = study(tmp_path, "true")
    (folder / "results/metrics.json").rename(folder / "data/m.json")
    command = """test ! -e data/m.json && echo '{"metrics": {"answer": '$N'}}' > data/m.json"""
    flags = ["--metrics", "data/m.json", "--command", command, "--env", "N=43"]

    assert warm_reproof.json("reproduce", folder, *flags, status=1)["verdict"] == "mismatch"
    shown = warm_reproof.run("reproduce", folder, *flags, "--rtol", 0.1).stdout
    assert shown.startswith("reproduced")
    assert "0.1 relative" in shown
    assert command in shown


def test_nan_and_missing_metrics_are_mismatches_in_strict_json(warm_reproof, tmp_path):
    nan = float("nan")
    folder = study(tmp_path, writes(a=nan, c=1), {"a": nan, "b": None})
    report = warm_reproof.json("reproduce", folder, status=1)

    assert report["metrics"] == [
        {"key": "a", "claimed": "NaN", "reproduced": "NaN", "missing": False, "match": False},
        {"key": "b", "claimed": None, "reproduced": None, "missing": True, "match": False},
    ]
    assert report["unclaimed"] == ["c"]


def test_the_right_numbers_from_a_run_that_timed_out_are_a_failure(warm_reproof, tmp_path):
    folder = study(tmp_path, f"{writes(answer=42)}; sleep 60")
    report = warm_reproof.json("reproduce", folder, "--timeout", 1, status=1)
    assert (report["verdict"], report["detail"]) == ("failed", "The command hit the time limit.")


@pytest.mark.parametrize("first_line", ["#!/usr/bin/env bash", "# no interpreter named"])
def test_a_study_saved_on_windows_reproduces(warm_reproof, tmp_path, first_line):
    folder = study(tmp_path, f"{first_line}\nset -euo pipefail\n\n{writes(answer=42)}\n")
    for path in (folder / "code/reproduce.sh", folder / "results/metrics.json"):
        path.write_text(path.read_text(), "utf-8-sig", newline="\r\n")
    assert warm_reproof.json("reproduce", folder)["verdict"] == "reproduced"


def test_bad_input_is_turned_away_before_any_job(reproof, tmp_path):
    folder = study(tmp_path / "study", "true")
    assert "is not a folder" in reproof.refuses("reproduce", tmp_path / "absent")
    assert "cannot read" in reproof.refuses("reproduce", folder, "--metrics", "absent.json")
    assert "rtol" in reproof.refuses("reproduce", folder, "--rtol", "nan")
    assert "timeout" in reproof.refuses("reproduce", folder, "--timeout", 2401)
    (folder / "results/metrics.json").write_text('{"answer": 42}')
    assert 'the form {"metrics"' in reproof.refuses("reproduce", folder)
    (folder / "results/metrics.json").write_text('{"metrics": {')
    assert "not valid JSON" in reproof.refuses("reproduce", folder)
    (folder / "code/reproduce.sh").unlink()
    assert "--command" in reproof.refuses("reproduce", folder)

    assert reproof.json("jobs") == {"jobs": []}
