import shutil

import pytest

from reproof.replayer.corpus.harness.harbor_task import read_task
from reproof.replayer.corpus.harness.registry import Harnesses
from reproof.shared.errors import InputError
from tests.replayer.support.corpora import FAILS, reasons, write_json
from tests.replayer.support.harnesses import TEST_SCRIPT, atif, write_files, write_task, write_trial

DOCKERFILE = """\
FROM base:1 AS maker
RUN mkdir /made && echo 41 > /made/start
FROM base:1
ENV PATH=/opt/task:$PATH GOAL=42
WORKDIR /app
COPY --from=maker /made/ .
COPY --chmod=755 tools/sh*w /opt/task/
COPY data data
RUN cp start answer && test -e data/.kept && test ! -e data/ignored.log
"""
FILES = {
    "environment/tools/show": "#!/bin/sh\ncat /app/answer\n",
    "environment/data/.kept": "",
    "environment/data/ignored.log": "",
    "environment/.dockerignore": "**/*.log\n",
    "tests/cases.sh": 'test "$(show)" = "$GOAL"\n',
}
LOOKS, SOLVES = ("show", 0, "41\n"), ("echo $GOAL > answer", 0, "")
SPOILS = ("echo 7 > answer", 0, "")


def rows(report, *keys):
    return {row["id"]: tuple(row[key] for key in keys) for row in report["trajectories"]}


def bisect_a_job(command, tmp_path, *flags):
    write_task(tmp_path / "tasks/add", DOCKERFILE, files=FILES)
    job = tmp_path / "jobs/today"
    write_trial(job / "add__lost", "tasks/add", LOOKS, SOLVES, SPOILS, reward=0)
    write_trial(job / "add__crashed", "tasks/add")
    report = command.json("bisect", job, *flags)
    found = rows(report, "cause", "blamed_step", "recorded_pass", "cwd", "diverged")
    assert found == {"add__lost": ("lost_solution", 3, False, "/app", [])}
    assert reasons(report) == {"add__crashed": "unreadable-raw-trajectory"}


def test_a_job_gives_each_run_its_dockerfile_check_and_outcome(
    command, tmp_path, bubblewrap_target
):
    mapped = write_json(tmp_path / "map.json", {"base:1": "host"})
    bisect_a_job(command, tmp_path, "--image-map", mapped)


@pytest.fixture
def on_docker(docker_target, monkeypatch):
    for name, value in docker_target.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("REPROOF_SANDBOX", "docker")
    return docker_target.image


@pytest.fixture
def on_bubblewrap(bubblewrap_target):
    return "host"


@pytest.mark.exhaustive
def test_a_dockerfile_is_built_on_docker(command, tmp_path, on_docker):
    mapped = write_json(tmp_path / "map.json", {"base:*": on_docker})
    bisect_a_job(command, tmp_path, "--image-map", mapped)


@pytest.mark.parametrize(
    "backend", ["on_bubblewrap", pytest.param("on_docker", marks=pytest.mark.exhaustive)]
)
def test_files_come_from_an_image_with_no_shell_and_from_bind_mounts(
    command, tmp_path, request, backend
):
    dockerfile = """\
FROM tool:1 AS tool
FROM base:1
WORKDIR /app
COPY --from=tool:1 /bin/say /opt/
RUN echo own > lock
RUN --mount=type=bind,source=lock,target=lock --mount=from=tool,src=/bin/say,dst=/opt/b/say \\
    /opt/b/say "$(cat lock)" > said
RUN --mount=target=. ls > /opt/listed
"""
    write_files(tmp_path / "tool", {"bin/say": '#!/bin/sh\necho "<$1>"\n'})
    (tmp_path / "tool/bin/say").chmod(0o755)
    write_task(tmp_path / "t", dockerfile, files={"environment/lock": "given"})
    script = "cat said lock /opt/listed; /opt/say hi; ls /opt/b; exit 1"
    printed = "<given>\nown\nDockerfile\nlock\n<hi>"
    write_trial(tmp_path / "job/t__1", "t", (script, 1, printed))
    images = {"base:1": request.getfixturevalue(backend), "tool:1": "dir:tool"}

    report = command.json("replay", "job", "--image-map", write_json(tmp_path / "map.json", images))

    (case,) = report["cases"]
    assert (case["verdict"], case["detail"][:15]) == ("reproduced", "Step 1 exited 1")
    assert case["replay"]["output"] == printed


@pytest.mark.exhaustive
def test_a_check_that_installs_its_runner_gets_it_and_the_agent_does_not(
    command, tmp_path, bubblewrap_target
):
    installs = "python3 -m venv /tmp/v && /tmp/v/bin/pip install -q pytest\n"
    script = TEST_SCRIPT.replace(
        "if bash /tests/cases.sh", f"{installs}if /tmp/v/bin/pytest /tests >&2"
    )
    test = "import os\ndef test_answer():\n    assert os.path.exists('/app/answer')\n"
    write_task(tmp_path / "t", files={"tests/test.sh": script, "tests/test_it.py": test})
    write_trial(tmp_path / "job/t__1", "t", ("test -e /tmp/v", 1, ""), SPOILS, reward=1)
    mapped = write_json(tmp_path / "map.json", {"*": "host"})
    report = command.json("bisect", tmp_path / "job", "--image-map", mapped)
    assert rows(report, "cause", "changed_at", "diverged") == {"t__1": ("solved", 2, [])}


def test_a_fix_is_checked_with_the_tools_that_the_check_installed(
    command, tmp_path, bubblewrap_target
):
    """The function stands for an installer, which works only where the network is allowed."""
    script = """\
        pip() { [ -n "$PIP_NO_INDEX" ] || { mkdir -p ~/.local && echo 1 > ~/.local/tool; }; }
        pip install tool
        if [ -e /app/fixed ]; then cat ~/.local/tool; else echo 0; fi > /logs/verifier/reward.txt
    """
    write_task(tmp_path / "t", None, '[environment]\nworkdir = "/app"', {"tests/test.sh": script})
    write_files(tmp_path / "t/environment", {"given": ""})
    fails = ("cat fixed", 1, "cat: fixed: No such file or directory\n")
    write_trial(tmp_path / "job/t__1", "t", ("test -e ~/.local/tool", 1, ""), fails, reward=0)
    report = command.json("replay", "job", "--at", 2, "--fix-command", "echo 1 > fixed")
    (case,) = report["cases"]
    assert (case["verdict"], case["prefix"]["confirmed"]) == ("reproduced", 1)
    assert [case["check"][arm]["passed"] for arm in ("without_fix", "with_fix")] == [False, True]


def test_a_task_cannot_choose_this_machine_as_its_image(command, tmp_path, bubblewrap_target):
    write_task(
        tmp_path / "a", "FROM dir:/usr\nWORKDIR /app", '[environment]\ndocker_image = "host"'
    )
    write_trial(tmp_path / "job/a__1", "a", FAILS)
    (case,) = command.json("replay", tmp_path / "job")["cases"]
    assert case["verdict"] == "image_unavailable"
    assert "names the local image dir:/usr" in case["detail"]


def test_tasks_are_found_where_harbor_keeps_them(command, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    cache, digest, git = tmp_path / ".cache/harbor/tasks", "a" * 64, {"git_url": "u"}
    places = {
        "moved": ("/elsewhere/project/set/moved", tmp_path / "set/moved"),
        "cloned": ({**git, "path": "cloned"}, cache / "Xy1/cloned"),
        "given": ({**git, "path": "two/given"}, tmp_path / "own/two/given"),
        "package": (
            {"org": "o", "name": "package", "ref": f"sha256:{digest}"},
            cache / "packages/o/package" / digest,
        ),
    }
    for name, (recorded, folder) in places.items():
        write_task(folder, settings=f'[environment]\ndocker_image = "{name}"')
        write_trial(tmp_path / "jobs/1" / name, recorded, FAILS, reward=0.5)
    write_task(tmp_path / "own/one/given")
    for folder in ("Ab1", "Ab2"):
        write_task(cache / folder / "twice")
    write_trial(tmp_path / "jobs/1/twice", {**git, "path": "twice"}, FAILS)
    report = command.listed("jobs", "--tasks", "own")
    found = {case["id"]: (case["image"], case["recorded_pass"]) for case in report["cases"]}
    assert found == {name: (name, False) for name in places}
    assert [(e["id"], "could be both" in e["detail"]) for e in report["excluded"]] == [
        ("twice", True)
    ]


def test_an_upload_cannot_name_a_task_outside_itself(tmp_path):
    trial = write_trial(tmp_path / "upload/a__1", str(write_task(tmp_path / "a")), FAILS)
    file = trial / "agent/trajectory.json"
    assert Harnesses(searches_host=True).task_of("a__1", file).check
    assert Harnesses().task_of("a__1", file).check is None


def test_a_task_gets_no_variable_or_file_of_this_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "private")
    settings = '[environment.env]\nA = "${KEY}"\nB = "${KEY:-b}"\nC = 3'
    task = write_task(tmp_path / "a", settings=settings)
    assert read_task(task, builds=False).env == {"B": "b", "C": "3"}
    (task / "tests").symlink_to(shutil.move(task / "tests", tmp_path / "outside"))
    with pytest.raises(InputError, match="leads out of its task"):
        read_task(task, builds=False)


def test_a_run_that_goes_on_in_another_file_is_one_run(command, tmp_path):
    first = atif(LOOKS, continued_trajectory_ref="trajectory.cont-1.json")
    second = atif(LOOKS, FAILS)
    second["steps"][1]["is_copied_context"] = True
    write_json(tmp_path / "runs/trajectory.json", first)
    write_json(tmp_path / "runs/trajectory.cont-1.json", second)
    cases = command.listed("runs", "--image", "any", "--cwd", "/a")["cases"]
    assert [(case["id"], case["k"]) for case in cases] == [("trajectory", 2)]
