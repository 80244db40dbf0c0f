"""Scripted trajectories, replayed by the real command in a real sandbox."""

import json

import pytest

from tests.support.trajectories import DOCKER, traceback, write_trajectory

PASSES = ("true", 0)
NEEDS_KEY = """python3 -c 'import os; dict.fromkeys(os.listdir())["key"]'"""
FAILS = (NEEDS_KEY, 1, traceback("KeyError: 'key'"))


@pytest.fixture
def replay(warm_reproof, tmp_path):
    """Replays the steps at the last of them, and gives that case."""

    def run(steps, *flags, status=0, image="host", **settings):
        path = write_trajectory(tmp_path / "run.traj.json", steps, **settings)
        arguments = ("replay", path, "--at", len(steps), "--image", image, *flags)
        (case,) = warm_reproof.json(*arguments, status=status)["cases"]
        return case

    return run


def fixes(*commands):
    return [word for command in commands for word in ("--fix-command", command)]


def test_each_arm_sees_the_prefix_and_nothing_of_another_arm(replay):
    case = replay(
        [("echo once >> prefix", 0), (f"touch arm-a; {NEEDS_KEY}", *FAILS[1:])],
        *fixes("touch key first-fix; exit 3", "ls; cat prefix; touch key", "echo never tried"),
    )

    first, second = case["fix"]["attempts"]
    assert (first["verdict"], first["rerun"]) == ("not_flipped", None)
    assert second["run"]["output"] == "prefix\nonce"
    assert (case["verdict"], case["fix"]["verdict"]) == ("reproduced", "flipped")


def test_a_fix_that_leaves_the_step_failing_is_only_substituted(replay):
    fix = replay([FAILS], *fixes(f"{NEEDS_KEY} || true", "touch other"))["fix"]

    assert [attempt["verdict"] for attempt in fix["attempts"]] == ["not_flipped", "substituted"]
    assert fix["attempts"][1]["rerun"]["signature"] == "KeyError: 'key'"


def test_every_verdict_is_a_row_and_the_rates_count_them_all(warm_reproof, tmp_path):
    wrong, unknown = ("false", 0), ("true", None)
    runs = {
        "one-in-ten": [wrong, *[PASSES] * 9, FAILS],
        "two-in-ten": [wrong, unknown, *[PASSES] * 8, FAILS],
        "missing-module": [*[PASSES] * 10, ("python3 -c 'import absent'", *FAILS[1:])],
        "missing-file": [*[PASSES] * 10, ("cat absent | grep key", 1, "")],
        "fine": [PASSES] * 11,
        "no-code": [*[PASSES] * 10, unknown],
    }
    paths = [write_trajectory(tmp_path / f"{name}.json", steps) for name, steps in runs.items()]
    paths.append(write_trajectory(tmp_path / "nowhere.json", runs["fine"], cwd=""))
    flags = ("--at", 11, "--image", "host", *fixes("touch key"))

    text = warm_reproof.run("replay", *paths, *flags, "--out", tmp_path / "out").stdout

    report = json.loads((tmp_path / "out" / "report.json").read_text())
    assert {case["id"]: (case["verdict"], bool(case["fix"])) for case in report["cases"]} == {
        "one-in-ten": ("reproduced", True),
        "two-in-ten": ("diverged", False),
        "missing-module": ("not_reproduced", False),
        "missing-file": ("not_reproduced", False),
        "fine": ("no_failure", False),
    }
    prefix = report["cases"][1]["prefix"]
    assert [found["step_id"] for found in prefix.pop("divergences")] == [1, 2]
    assert prefix == {
        "executed": 10,
        "confirmed": 8,
        "returncode_mismatches": 1,
        "unknown_expectations": 1,
    }
    assert {row["id"]: row["reason"] for row in report["excluded"]} == {
        "no-code": "no-recorded-returncode-at-k",
        "nowhere": "cwd-underivable",
    }
    assert {name: (r["numerator"], r["denominator"]) for name, r in report["headline"].items()} == {
        "replayability": (3, 5),
        "signature_strict": (1, 5),
        "fix_flip": (1, 1),
        "fix_flip_strict": (1, 1),
    }
    assert "diverged  two-in-ten at step 11" in text
    assert "1 of 5 (95% interval 4% to 62%)" in text


def test_one_prefix_serves_several_steps(warm_reproof, tmp_path):
    count = "echo x >> count; exit $(wc -l < count)"
    path = write_trajectory(tmp_path / "run.json", [(count, n) for n in range(1, 7)])
    at = [word for k in (6, 2, 1, 3, 5, 4, 2) for word in ("--at", k)]

    report = warm_reproof.json("replay", path, *at, "--image", "host")

    assert [(case["k"], case["verdict"]) for case in report["cases"]] == [
        (k, "reproduced") for k in range(1, 7)
    ]
    events = warm_reproof.events(report["job_id"])
    phases = [event["data"]["phase"] for event in events if event["type"] == "CommandRan"]
    assert phases.count("prefix") == 5
    assert [e["data"]["rule_version"] for e in events if e["type"] == "CaseJudged"] == [1] * 6
    assert "signature_strict" in warm_reproof.run("report", report["job_id"]).stdout


@pytest.mark.parametrize(
    ("settings", "shell"),
    [
        ({}, "/bin/sh"),
        ({"environment_type": DOCKER}, "bash login"),
        ({"environment_type": DOCKER, "interpreter": ["bash", "-c"]}, "bash"),
    ],
)
def test_the_recorded_shell_directory_and_variables_are_used(replay, settings, shell):
    show = "echo $0 $(shopt -q login_shell 2>/dev/null && echo login) $PWD $A $B"
    recorded = {"cwd": "/usr", "env": {"A": "recorded", "B": "recorded"}, **settings}

    case = replay([(show, 0)], "--env", "B=given", **recorded)

    assert case["replay"]["output"] == f"{shell} /usr recorded given"


def test_the_workspace_is_copied_to_the_directory_and_set_up_there(replay, tmp_path):
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    (workspace / "given").write_text("copied\n")
    flags = ("--workspace", workspace, "--cwd", "/a b/c", "--setup", "cp given made")

    case = replay([("rm given", 0), ("pwd; cat made", 0)], *flags)

    assert case["replay"]["output"] == "/a b/c\ncopied"
    assert [path.name for path in workspace.iterdir()] == ["given"]


def test_the_recorded_timeout_holds_unless_the_flag_replaces_it(replay):
    steps = [(f"sleep 1; {NEEDS_KEY}", *FAILS[1:])]

    cut = replay(steps, timeout=0.2)

    assert (cut["verdict"], cut["replay"]["limit"]) == ("not_reproduced", "time")
    assert replay(steps, "--step-timeout", 60, timeout=0.2)["verdict"] == "reproduced"


def test_a_missing_directory_is_an_error_though_the_exit_code_would_match(replay):
    case = replay([("grep -q absent file", 1)], cwd="/testbed", status=1)

    assert case["verdict"] == "error"
    assert "/testbed in this image; give --workspace or --cwd" in case["detail"]


def test_a_failed_setup_is_an_error_with_its_reason(replay):
    case = replay([FAILS], "--setup", "echo no compiler; exit 7", status=1)

    assert case["verdict"] == "error"
    assert "exited 7\nno compiler" in case["detail"]


def test_an_image_that_cannot_be_had_is_a_row(replay, tmp_path):
    case = replay([FAILS], image=f"dir:{tmp_path}/absent")

    assert (case["verdict"], case["signature"]) == ("image_unavailable", "KeyError: 'key'")
    assert "absent" in case["detail"]


def test_a_case_is_a_row_before_it_runs(reproof, tmp_path):
    path = write_trajectory(tmp_path / "run.json", [FAILS])

    with reproof.using(REPROOF_ALLOWED_IMAGES="host").serving(tmp_path / "user") as user:
        slow = ("--setup", "sleep 600", "--image", "host")
        report = user.json("replay", path, "--at", 1, *slow, "--detach")
        user.run("cancel", report["job_id"])

    assert [(case["id"], case["k"], case["verdict"]) for case in report["cases"]] == [
        ("run", 1, None)
    ]


def test_odd_characters_stay_text_in_every_report(warm_reproof, tmp_path):
    command = ": \ud800 \x1b[2J; printf 'a\\0\\377\\033]0;title\\a'; exit 1"
    path = write_trajectory(tmp_path / "[b]\udcff.json", [(command, 1, traceback("E: \ud800\0"))])
    flags = ("--at", 1, "--image", "host", "--out", tmp_path / "out")

    shown = warm_reproof.run("replay", path, *flags).stdout + warm_reproof.run("steps", path).stdout

    assert "not_reproduced  [b]\ufffd at step 1" in shown
    assert not {"\0", "\x1b"} & set(shown + (tmp_path / "out" / "report.md").read_text())
