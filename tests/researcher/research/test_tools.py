"""One session that tries each tool, and each way to change what it may not."""

import hashlib
import json
import shutil

import pytest

from reproof.researcher.research.state import packages
from reproof.shared.sandbox.bubblewrap import backend
from reproof.shared.sandbox.bubblewrap.cgroups import Cgroups
from tests.researcher.support.scripted_study import DATA, PLAN, calls, edit, results, shell, write
from tests.support.stand_ins.literature_server import LONGLEY

pytestmark = pytest.mark.xdist_group("research")


def attempt(study, script, *tools, stage="data"):
    """The report, and what each of the calls was answered."""
    script.script[stage, "work"].insert(0, calls(*tools))
    report = study.run(stage)
    return report, results(script.asked(stage)[1])


def denied(report):
    return [(denial.tool, denial.subject) for denial in report.denials]


def test_frozen_paths_hold_against_tools_and_the_shell(before, script):
    study = before("data")
    report, told = attempt(
        study,
        script,
        write("/study/code/../input/brief.md", "Another question."),
        edit("plan/plan.json", "differs from", "equals"),
        write("/etc/passwd", ""),
        shell("echo forged > provenance/log; sed -i 61d data/Norris.dat; echo ok > code/kept.txt"),
        shell("mv input /tmp/input && ln -s /tmp/input input"),
        shell(
            "rm manuscript/metrics.tex; echo 1 > data/results.json; echo '{}' > review/review.json"
        ),
        shell(
            "touch -r plan/plan.json /tmp/t; sed -i s/H1/H2/ plan/plan.json; touch -r /tmp/t plan/*"
        ),
        shell("rm -rf /study"),
        shell(
            "touch input/*; cat input/brief.md code/kept.txt; ls provenance; grep -c H1 plan/plan*"
        ),
    )

    assert denied(report) == [
        ("write", "input/brief.md"),
        ("edit", "plan/plan.json"),
        ("write", "/etc/passwd"),
        *(("shell", path) for path in ("data/Norris.dat", "provenance/log")),
        *(("shell", path) for path in ("input", "input/brief.md", "input/manifest.json")),
        *(
            ("shell", p)
            for p in ("data/results.json", "manuscript/metrics.tex", "review/review.json")
        ),
        ("shell", "plan/plan.json"),
        ("shell", "."),
    ]
    assert all("Denied" in answer for answer in told[:-1])
    assert told[-1].startswith(f"{report.brief}ok\nfetches.json\nliterature.json\n1\n")
    assert study.file("data/Norris.dat") == DATA.read_bytes()
    assert json.loads(study.file("plan/plan.json")) == PLAN
    forged = hashlib.sha256(b"forged\n").hexdigest()
    assert not list(study.reproof.home.glob(f"blobs/*/{forged}"))
    assert len(study.events("AccessDenied")) == len(report.denials)


def test_a_background_process_cannot_change_them_either(before, script):
    report, told = attempt(
        before("data"),
        script,
        shell("mkfifo /tmp/a /tmp/b; (cat /tmp/a; echo x >> input/brief.md; : > /tmp/b) &"),
        shell(": > /tmp/a; cat /tmp/b"),
        ("read", {"path": "input/brief.md"}),
    )

    assert denied(report) == [("shell", "input/brief.md")]
    assert told[2].startswith(f"{report.brief}[Turn 1 of 40")


def test_only_plain_files_within_the_limits_are_kept(before, script):
    report, _ = attempt(
        before("data"),
        script,
        shell(
            "ln -s /etc/passwd code/link; mkfifo code/pipe; truncate -s 257M code/big; : > loose"
        ),
        shell(r"""cd code; : > $'a\nb'; : > $'\xff'; : > '-rf é $(x).txt'; mkdir __pycache__"""),
        shell("cd code; : > __pycache__/a.pyc; seq 5001 | xargs touch"),
        shell("cd code; echo 1 > a; : > gone"),
        shell("cd code; rm a gone; mkdir a; echo 2 > a/b"),
    )

    assert [subject for _, subject in denied(report)] == [
        *("code/big", "code/link", "code/pipe", "loose"),
        *(r"'code/a\nb'", r"'code/\udcff'", "."),
    ]
    made = [a.path for a in report.artifacts if a.author == "model" and a.path.startswith("code/")]
    assert made == ["code/-rf é $(x).txt", "code/a/b"]


def test_the_sandbox_has_no_key_and_no_network_and_faults_are_explained(before, script):
    port = script.library.url.rpartition(":")[2]
    _, told = attempt(
        before("data"),
        script,
        shell("cat /proc/*/environ | grep -ac ANTHROPIC"),
        shell(f": < /dev/tcp/127.0.0.1/{port}"),
        shell("sleep infinity", timeout=0.1),
        shell("yes | head -c 100000"),
        ("read", {"path": "data/Norris.dat", "first_line": 2, "lines": 1}),
        ("read", {"path": "nothing"}),
        ("read", {}),
        write("/tmp/new/a.txt", "x x"),
        edit("/tmp/new/a.txt", "x", "y"),
        ("lookup", {"identifier": LONGLEY.doi}),
        ("fetch", {"url": f"http://localhost:{port}/a", "path": "data/a"}),
        *(("install", {"packages": [name]}) for name in ("-e .", "a @ file:///study", "a.tar.gz")),
    )

    expected = [
        *(
            "0\n\n[exit 1]",
            "Connection refused",
            "stopped at the time limit",
            "characters left out",
        ),
        *("Norris (Norris.dat)\n[lines 2 to 2 of", "there is no file", "path: Field required"),
        *("Written", "occurs 2 times", "key: longley1967-", "not among the allowed domains"),
        *["is not a plain requirement"] * 3,
    ]
    assert [(a, b) for a, b in zip(expected, told, strict=True) if a not in b] == []


def test_a_fetch_is_recorded_and_frozen_and_keeps_to_the_allowed_domains(before, script):
    library = script.library
    url = library.add_redirect("/moved", library.add_file("/more.csv", b"1,2\n"))
    away = library.add_redirect("/away", library.url.replace("127.0.0.1", "localhost") + "/secret")
    study = before("plan")
    report, _ = attempt(
        study,
        script,
        ("fetch", {"url": url, "path": "data/more.csv"}),
        ("fetch", {"url": away, "path": "data/away.csv"}),
        ("fetch", {"url": url, "path": "data/Norris.dat"}),
        ("fetch", {"url": url, "path": "code/fit.py"}),
        ("fetch", {"url": url, "path": "sources/more.csv"}),
        shell("cat data/more.csv >> sources/more.csv"),
        stage="plan",
    )

    assert [subject for _, subject in denied(report)] == [
        *(away, "data/Norris.dat", "code/fit.py", "sources/more.csv")
    ]
    assert "/secret" not in library.requests
    recorded = json.loads(study.file("provenance/fetches.json"))[0]
    assert (recorded["url"], recorded["final_url"]) == (url, f"{library.url}/more.csv")
    assert report.fetches[0].sha256 == hashlib.sha256(study.file("data/more.csv")).hexdigest()


@pytest.mark.exhaustive
def test_a_session_can_build_and_see_its_paper(before, script):
    script.script["manuscript", "work"].append(
        calls(("build", {}), ("preview", {"first_page": 2}), ("preview", {"path": "code/fit.py"}))
    )
    before("manuscript").run("manuscript")

    built, page, broken = results(script.asked("manuscript")[2])
    assert (built, page) == ("Built manuscript/main.pdf. The paper's checks pass.", "<image>")
    assert "cannot be rendered" in broken


@pytest.mark.parametrize("cgroups", [True, False])
def test_peak_memory_and_disk_are_measured(before, script, monkeypatch, cgroups):
    if not cgroups:
        monkeypatch.setattr(backend, "writable_cgroups", lambda: Cgroups({}, unified=False))
    use = "python3 -c 'b\"x\" * (90 << 20)'; head -c 9M /dev/zero > /tmp/x; exit 3"
    report, told = attempt(before("intake"), script, shell(use), stage="intake")

    assert told[0].startswith("[exit 3]")
    assert 90 < report.peak_memory_bytes / 2**20 < 200
    assert 9 < report.peak_disk_bytes / 2**20 < 10


@pytest.mark.exhaustive
def test_packages_come_back_at_their_recorded_versions_on_an_empty_disk(before, script):
    study = before("data")
    study.reproof.home.joinpath("cache").unlink()
    report, _ = attempt(study, script, ("install", {"packages": ["six<1.17"]}))
    shutil.rmtree(study.reproof.home / "cache/installs")
    version = shell("python3 -c 'import six; print(six.__version__)'")
    _, told = attempt(study, script, version, stage="experiments")

    assert report.packages == {"six": "1.16.0"}
    assert study.file("code/requirements.txt") == b"six==1.16.0\n"
    assert told[0].startswith("1.16.0\n")
    assert [event["cached"] for event in study.events("EnvironmentInstalled")] == [False, False]
    networked = [event for event in study.events("CommandRan") if event["network"]]
    assert {(event["phase"], event["cwd"]) for event in networked} == {("pip", "/")}


@pytest.mark.exhaustive
def test_they_do_on_a_host_with_another_image_and_a_newer_release(before, script, monkeypatch):
    study = before("data")
    study.reproof.home.joinpath("cache").unlink()
    pip = packages._PIP
    # At first, the index is as it was before 1.17.
    monkeypatch.setattr(packages, "_PIP", f"{pip} 'six<1.17'")
    attempt(study, script, ("install", {"packages": ["six"]}))
    monkeypatch.setattr(packages, "_PIP", pip)
    version = shell("python3 -c 'import six; print(six.__version__)'")
    _, told = attempt(study, script, version, stage="experiments")

    assert told[0].startswith("1.16.0\n")
    assert len({event["packages"] for event in study.events("EnvironmentInstalled")}) == 2


@pytest.mark.exhaustive
def test_the_workspace_is_guarded_and_measured_on_docker(before, script, docker_target):
    study = before("data")
    study.reproof = study.reproof.using(
        **docker_target.env, REPROOF_DEFAULT_IMAGE=docker_target.image
    )
    report, told = attempt(
        study,
        script,
        shell("python3 -c 'b\"x\" * (90 << 20)'; echo x >> input/brief.md; echo ok > code/kept"),
        ("install", {"packages": ["six"]}),
        shell("cat input/brief.md code/kept; python3 -c 'import six'"),
    )

    assert (report.stages[3].status, report.sandboxes[-1].backend) == ("completed", "docker")
    assert denied(report) == [("shell", "input/brief.md")]
    assert told[2].startswith(f"{report.brief}ok\n\n[exit 0]")
    assert report.peak_memory_bytes > 90 << 20


@pytest.mark.exhaustive
def test_what_the_set_up_installs_is_recorded_and_there_for_the_sessions(new, script):
    study = new(setup=["pip install six==1.16.0"])
    report, told = attempt(study, script, shell("python3 -c 'import six'"), stage="intake")

    assert told[0].startswith("[exit 0]")
    assert report.packages == {"six": "1.16.0"}
    assert study.file("code/requirements.txt") == b"six==1.16.0\n"
