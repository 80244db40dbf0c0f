import json

from tests.support.trajectories import traceback, write_trajectory


def test_steps_gives_one_json_document_a_file(reproof, tmp_path):
    first = write_trajectory(tmp_path / "a.traj.json", [("run", 1, traceback("OSError: full"))])
    second = write_trajectory(tmp_path / "B.v2.JSON", [], image="debian")

    lines = reproof.run("steps", first, second, "--json").stdout.splitlines()

    common = {"format": "mini-swe-agent-2", "cwd": "/tmp", "cwd_source": "config"}
    common |= {"persistence": "none", "basis": "returncode", "unexecuted": []}
    step = {"step_id": 1, "action": "run", "returncode": 1, "signature": "OSError: full"}
    step |= {"place": 1, "unreplayable": None}
    assert [json.loads(line) for line in lines] == [
        {"id": "a", "image": None, "steps": [step], **common},
        {"id": "B.v2", "image": "debian", "steps": [], **common},
    ]
