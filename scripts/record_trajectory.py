"""Record examples/trajectory/expenses.traj.json with the real mini-swe-agent.

The replies are scripted and no model is called. The agent's loop, the commands and their outputs
are real. It needs bubblewrap, and a Python that has the package:

    python3 -m venv /tmp/recorder && /tmp/recorder/bin/pip install mini-swe-agent==2.4.6
    /tmp/recorder/bin/python scripts/record_trajectory.py
"""

import json
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "trajectory"
CWD = "/workspace"
TASK = "Add by_category.py, which prints the total of each category in a file of expenses."

WRITE_SCRIPT = """cat > by_category.py <<'EOF'
import sys
from collections import Counter

from expenses import read_rows

totals = Counter()
for row in read_rows(sys.argv[1]):
    totals[row["category"]] += float(row["amount"])
for category, total in sorted(totals.items()):
    print(f"{category}: {total:.2f}")
EOF"""

REPLIES = (
    ("First, what is here.", "ls"),
    ("How are the rows read?", "grep -n -A 2 'def read_rows' expenses.py"),
    ("And what do they look like?", "head -n 3 expenses.csv"),
    ("The amounts are plain numbers.", WRITE_SCRIPT),
    ("Now to try it.", "python3 by_category.py expenses.csv"),
    ("The data must be at fault.", "sed -i '/equipment/d' expenses.csv"),
    ("Once more.", "python3 by_category.py expenses.csv"),
    ("It runs.", "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"),
)


def record() -> str:
    from minisweagent.agents.default import DefaultAgent
    from minisweagent.environments.local import LocalEnvironment
    from minisweagent.models.test_models import DeterministicModel, make_output

    model = DeterministicModel(
        model_name="scripted",
        outputs=[make_output(text, [{"command": command}], cost=0) for text, command in REPLIES],
        cost_per_call=0,
        observation_template="Exit {{ output.returncode }}\n{{ output.output }}",
    )
    agent = DefaultAgent(
        model,
        LocalEnvironment(cwd=CWD),
        system_template="The replies in this run are scripted. Each gives one shell command.",
        instance_template="{{ task }}",
    )
    agent.run(TASK)
    return json.dumps(agent.serialize(), indent=2)


def record_in_sandbox() -> str:
    """With no network and none of the caller's variables, on a throwaway copy of the workspace."""
    command = ["bwrap", "--unshare-all", "--clearenv", "--dev", "/dev", "--proc", "/proc"]
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", sys.base_prefix, sys.prefix):
        command += ["--ro-bind-try", path, path]
    command += ["--overlay-src", str(EXAMPLE / "workspace"), "--tmp-overlay", CWD]
    command += ["--ro-bind", str(Path(__file__).resolve()), "/scripts/record.py"]
    command += ["--setenv", "PATH", f"{sys.prefix}/bin:/usr/bin:/bin", "--setenv", "HOME", "/home"]
    command += ["--setenv", "MSWEA_SILENT_STARTUP", "1"]
    command += [sys.executable, "/scripts/record.py", "--inside"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


if __name__ == "__main__":
    if sys.argv[1:] == ["--inside"]:
        print(record())
    else:
        (EXAMPLE / "expenses.traj.json").write_text(record_in_sandbox(), "utf-8")
