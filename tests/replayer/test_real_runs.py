"""Recordings by the real agent, replayed in every way that Reproof can be run."""

import json

import pytest

from tests.support.shared_data import ROOT, shared_data
from tests.support.testbeds import lean_release

EXAMPLE = ROOT / "examples" / "trajectory"
EXAMPLE_FIX = (
    "sed -i 's/import read_rows/import parse_amount, read_rows/; s/float(/parse_amount(/'"
    " by_category.py"
)


@pytest.mark.parametrize(
    ("run", "release", "packages", "k", "repair", "signature"),
    [
        ("django__django-16527", "Django==4.1.7", "asgiref sqlparse", 8, 9, "KeyError: "),
        ("sympy__sympy-24213", "sympy==1.11.1", "mpmath==1.3.0", 18, 20, "AttributeError: "),
    ],
    ids=["django", "sympy"],
)
def test_a_real_failure_comes_back_and_the_agents_own_repair_flips_it(
    deployment, run, release, packages, k, repair, signature
):
    path = shared_data(f"trajectories/mini-swe-agent-v1/{run}.traj.json")
    fix = deployment.json("steps", path)["steps"][repair - 1]["action"]

    report = deployment.json(
        *("replay", path, "--at", k, "--fix-command", fix, "--image", deployment.image),
        *("--workspace", lean_release(release), "--env", "PYTHONPATH=/testbed"),
        *("--setup", f"pip install --quiet {packages}"),
    )

    (case,) = report["cases"]
    assert (case["id"], case["k"], case["verdict"]) == (run, k, "reproduced"), json.dumps(case)
    assert case["signature"].startswith(signature)
    assert case["prefix"]["executed"] == case["prefix"]["confirmed"] == k - 1
    assert (case["fix"]["command"], case["fix"]["verdict"]) == (fix, "flipped")


def test_the_example_fails_at_step_5_until_amounts_are_parsed(deployment):
    report = deployment.json(
        *("replay", EXAMPLE / "expenses.traj.json", "--at", 5, "--image", deployment.image),
        *("--workspace", EXAMPLE / "workspace", "--fix-command", EXAMPLE_FIX),
    )

    (case,) = report["cases"]
    assert case["signature"] == "ValueError: could not convert string to float: '1,249.00'"
    assert (case["verdict"], case["fix"]["verdict"]) == ("reproduced", "flipped")
    assert "equipment: 1249.00" in case["fix"]["attempts"][0]["rerun"]["output"]
