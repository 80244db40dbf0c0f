"""The contract suite again, on bubblewrap, as a user with no control groups."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

NOBODY = 65534
# What needs Docker, control groups or root, or is only slow.
LEFT_OUT = ("engine", "skopeo", "rate_limited", "throttles", "of_roots", "kernel_can_stack")
SELECTION = f"bubblewrap and not (unprivileged or {' or '.join(LEFT_OUT)})"


def closed_ancestor(path):
    parents = (parent for parent in reversed(path.parents) if parent.exists())
    return next((parent for parent in parents if not parent.stat().st_mode & 0o001), None)


def mount_script(stage):
    """In a private mount namespace, replace each closed folder with what the tests need of it."""
    needed = {Path(p).resolve() for p in (sys.base_prefix, sys.prefix, Path(__file__).parents[3])}
    closed = {path: folder for path in sorted(needed) if (folder := closed_ancestor(path))}
    commands = []
    for path in closed:
        view = stage / path.relative_to("/")
        view.mkdir(parents=True, exist_ok=True)
        commands.append(["mount", "--rbind", str(path), str(view)])
    for folder in set(closed.values()):
        commands.append(["mount", "--rbind", str(stage / folder.relative_to("/")), str(folder)])
    return "".join(f"{shlex.join(command)} && " for command in commands)


@pytest.mark.skipif(os.geteuid() != 0, reason="the rest of the suite already runs as this user")
def test_bubblewrap_keeps_the_contract_for_an_unprivileged_user():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.chown(folder, NOBODY, NOBODY)
        argv = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            mount_script(folder / "stage") + 'exec "$@"',
            "sh",
        ]
        argv += ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        argv += [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
        argv += ["-p", "tests.support.sandboxes", f"--basetemp={folder}/tests", "-k", SELECTION]
        env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTEST_", "COV"))}
        env |= {"HOME": name, "HYPOTHESIS_STORAGE_DIRECTORY": name}
        env["PATH"] = os.pathsep.join(p for p in os.get_exec_path() if not closed_ancestor(Path(p)))
        done = subprocess.run(
            [*argv, Path(__file__).parent],
            cwd=Path(__file__).parents[3],
            env=env,
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout + done.stderr
