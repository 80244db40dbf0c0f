import pytest

from tests.support.trajectories import write_trajectory


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.json --at 1", "cannot read absent.json: No such file"),
        ("run.json broken.json --at 1", "broken.json is not valid JSON"),
        ("other.json --at 1", "other.json is in no known format"),
        ("run.json --at 3", "step 3 is out of range: run.json has steps 1 to 2"),
        ("run.json --at 0", "step 0 is out of range"),
        ("run.json --at 1 --workspace absent", "the workspace absent is not a folder"),
        ("run.json --at 1 --cwd here", "cwd: must be an absolute path"),
        ("run.json --at 1 --step-timeout 0", "step_timeout: Input should be greater than 0"),
    ],
)
def test_bad_input_gets_one_message(reproof, tmp_path, arguments, message):
    write_trajectory(tmp_path / "run.json", [("true", 0), ("false", 1)])
    (tmp_path / "broken.json").write_text('{"messages": [')
    (tmp_path / "other.json").write_text('{"name": "a package"}')

    refusal = reproof.refuses("replay", *arguments.split(), "--image", "host", cwd=tmp_path)

    assert message in refusal
    assert refusal.count("\n") == 1


def test_a_step_out_of_range_in_one_file_makes_no_job(reproof, tmp_path):
    long = write_trajectory(tmp_path / "long.json", [("true", 0)] * 2)
    short = write_trajectory(tmp_path / "short.json", [("true", 0)])

    assert "short.json" in reproof.refuses("replay", long, short, "--at", 2, "--image", "host")
    assert "replay" not in reproof.run("jobs", "--json").stdout
