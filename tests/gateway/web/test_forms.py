"""What each form makes of what it is given. No job runs here."""

import codecs
import gzip
import json
import lzma
import re
import tarfile
import tempfile

import pytest
import typer

from reproof.cli.lanes import LANES
from reproof.cli.main import app as command
from reproof.gateway.web.form_parsing import fields_of, groups_of
from reproof.shared.jobs.definition.request import load_env
from tests.prober.support.repositories import git, repository
from tests.replayer.support.replays import FAILS, PASSES, fresh_shells
from tests.support.stand_ins.model_server import MODEL
from tests.support.uploads import post, tarred, zipped

STUDY = {"code/reproduce.sh": "true", "results/metrics.json": '{"metrics": {"a": 1}}'}
A_STUDY = ("study", "fit.zip", zipped(STUDY))
RUN = json.dumps(fresh_shells(PASSES, FAILS)).encode()
A_RUN = ("trajectories", "run.traj.json", RUN)
WORKSPACE = ("workspace", "a.txt", b"")
BASE, HEAD = ("base", "a.py", b"1"), ("head", "a.py", b"2")
PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
SEVEN_ZIP = b"7z\xbc\xaf'\x1c\0\4"
A_TEST = ("tests", "test_a.py", b"def test_a(): pass")
BRIEF = {"brief": "Why?", "budget_usd": "1"}
STUDIED = BRIEF | {"model": MODEL}
# These say how a command prints or exits. `--dry-run` is a button, and `--corpus` an archive.
WITHOUT_FIELD = {"--out", "--detach", "--json", "--fail-on", "--dry-run", "--corpus"}


@pytest.fixture
def submit(client, idle_service):
    def submit(kind, *files, **fields):
        response = post(client, f"/new/{kind}", files, **fields)
        assert response.status_code == 303, response.text
        return idle_service.request(response.headers["Location"].removeprefix("/jobs/"))[1]

    return submit


@pytest.fixture
def names(idle_service):
    def names(blob):
        with tarfile.open(idle_service.blobs.path(blob)) as tar:
            return tar.getnames()

    return names


def test_no_form_has_two_fields_of_one_name():
    for form in (kind.form for lane in LANES for kind in lane.job_types if kind.form):
        fields = [field.name for group in groups_of(form) for field in group.fields]
        assert len(fields) == len(set(fields))


@pytest.mark.parametrize(
    "kind", [kind for lane in LANES for kind in lane.job_types if kind.form], ids=lambda k: k.name
)
def test_a_form_has_a_field_for_each_flag_of_its_command(kind):
    parameters = typer.main.get_command(command).commands[kind.name].params
    flags = {each.opts[0] for each in parameters if each.opts[0].startswith("--")}
    unused = {"--model", "--budget"} if kind.name == "bisect" else set()  # it calls no model

    offered = {field.command_flag for field in fields_of(kind.form).values()} - {""}

    assert offered == flags - WITHOUT_FIELD - unused


@pytest.mark.parametrize(
    ("base", "head", "test", "kept"),
    [
        (["shop/__init__.py"], ["shop/__init__.py"], "", "shop/__init__.py"),
        (["src/cart.py"], ["src/cart.py"], "", "src/cart.py"),
        (["shop/cart.py"], ["shop/cart.py"], "from shop import cart", "shop/cart.py"),
        (["shop/cart.py"], ["shop/cart.py", "README"], "", "shop/cart.py"),
        (["shop/cart.py"], ["shop/cart.py"], "import cart", "cart.py"),
        (["shop/shop.py"], ["shop/shop.py"], "import shop", "shop.py"),
        (["v1/__init__.py", "v1/setup.py"], ["v2/__init__.py", "v2/setup.py"], "", "__init__.py"),
    ],
)
def test_an_archives_only_folder_stays_if_code_needs_its_name(
    submit, names, base, head, test, kept
):
    request = submit(
        "probe",
        ("base", "base.zip", zipped(dict.fromkeys(base, "1"))),
        ("head", "head.zip", zipped(dict.fromkeys(head, "2"))),
        ("tests", "test_it.py", f"{test}\n"),
    )

    assert kept in {*names(request.base.tree)} & {*names(request.head.tree)}


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("v1.zip", tarred),
        ("v1.tar.gz", zipped),
        ("v1.tar(1).gz", tarred),
        ("v1", zipped),
        ("v1.TXZ", lambda files: lzma.compress(gzip.decompress(tarred(files)))),
        ("v1.tar", lambda files: gzip.decompress(tarred(files))),
    ],
)
def test_an_archive_is_unpacked_by_its_content(submit, names, name, pack):
    request = submit("probe", ("base", name, pack({"a.py": "1"})), HEAD)

    assert (request.base.name, names(request.base.tree)) == ("v1", ["a.py"])


def test_a_spreadsheet_stays_whole_although_it_is_a_zip(submit, names):
    sheet = ("workspace", "costs.xlsx", zipped({"xl/workbook.xml": ""}))

    request = submit("replay", A_RUN, ("trajectories", "other.json", RUN), sheet)

    assert names(request.workspace) == ["costs.xlsx"]
    assert request.title == "other and 1 more"


def test_a_given_test_may_try_a_project_of_shell_scripts(submit, names):
    request = submit("probe", ("base", "a.sh", b"true"), ("head", "a.sh", b"false"), A_TEST)

    assert names(request.head.tree) == ["a.sh"]


def test_a_map_and_checks_bring_their_own_files(submit, names):
    checks = {"run": {"command": "sh check.sh", "files": {"check.sh": "mine.sh"}}}
    mapped = json.dumps({"run": {"image": "dir:/allowed", "workspace": "start"}})

    request = submit(
        "bisect",
        A_RUN,
        ("checks", "checks.json", json.dumps(checks)),
        ("checks", "mine.sh", "true"),
        ("image_map", "map.zip", zipped({"map.json": mapped, "start/a.py": ""})),
    )

    (run,) = request.trajectories
    assert (run.image, names(run.workspace[0])) == ("dir:/allowed", ["a.py"])
    assert (run.check.command, names(run.check.files)) == ("sh check.sh", ["check.sh"])


def test_one_form_sent_twice_is_one_job_unless_it_was_changed(client):
    def send(**fields):
        return post(client, "/new/probe", [BASE, HEAD], **fields).headers["Location"]

    first = send(submission="a")

    assert send(submission="a") == first
    assert len({first, send(submission="b"), send(submission="a", timeout="9")}) == 3


def test_a_study_comes_with_the_flags_of_every_job(submit, names, idle_service):
    typed = {"setup": "one\r\n\r\ntwo\r\n", "env": "A=b=c\r\nD=", "rtol": " 1e-3 ", "atol": ""}

    request = submit("reproduce", A_STUDY, image="dir:/allowed", **typed)

    assert (request.title, request.rtol, request.atol) == ("fit", 1e-3, 0)
    assert (request.image, request.setup) == ("dir:/allowed", ("one", "two"))
    assert load_env(request.env, idle_service.blobs) == {"A": "b=c", "D": ""}
    assert names(request.study) == ["code", "code/reproduce.sh"]


def test_two_trees_are_a_change_without_their_git_folders(submit, names, idle_service):
    request = submit(
        "probe",
        ("base", "v1.zip", zipped({"v1/a.py": "1", "v1/.git/config": ""})),
        ("head", "v2.tar.gz", tarred({"a.py": "2", "b.py": ""})),
        ("tests", "C:\\mine\\test_a.py", "import a".encode("utf-16")),
        search="true",
    )

    assert (names(request.base.tree), names(request.head.tree)) == (["a.py"], ["a.py", "b.py"])
    (test,) = request.tests
    assert (test.name, idle_service.blobs.text(test.content)) == ("test_a.py", "import a")
    assert request.search is True
    assert "timeout" not in request.model_fields_set  # so the repository's own rule holds


def test_a_bundle_is_probed_from_its_merge_base(submit, client, problem, names, tmp_path):
    repo = repository(tmp_path / "repo", first={"a.py": "1"}, second={"later.py": ""})
    git(repo, "checkout", "-b", "topic", "first")
    git(repo, "mv", "a.py", "b.py")
    git(repo, "commit", "--message", "Rename")
    git(repo, "bundle", "create", tmp_path / "whole", "--all")
    git(repo, "bundle", "create", tmp_path / "part", "main..topic")

    request = submit("probe", ("bundle", "change.bundle", (tmp_path / "whole").read_bytes()))

    assert (names(request.base.tree), names(request.head.tree)) == (["a.py"], ["b.py"])
    assert request.head.commit == git(repo, "rev-parse", "topic").strip()
    for content in ((tmp_path / "part").read_bytes(), f"gitdir: {repo / '.git'}\n".encode()):
        refused = post(client, "/new/probe", [("bundle", "change.bundle", content)])
        assert "bundle: change.bundle is not a whole git bundle" in problem(refused)
    whole = [("bundle", "change.bundle", (tmp_path / "whole").read_bytes())]
    for ref, cause in (("absent", "The bundle has no branch"), ("main", "main changes nothing")):
        assert f"head_ref: {cause}" in problem(post(client, "/new/probe", whole, head_ref=ref))


def test_a_corpus_is_enumerated_and_no_row_names_the_gateways_folders(submit):
    corpus = zipped({"runs/a.json": codecs.BOM_UTF8 + RUN, "runs/broken.json": "{"})

    request = submit("replay", ("trajectories", "all.zip", corpus), image="python:3.12")

    assert [(each.id, each.at) for each in request.trajectories] == [("a", (2,))]
    assert request.excluded[0].detail.startswith("all.zip/runs/broken.json is not valid JSON")
    assert tempfile.gettempdir() + "/reproof" not in request.model_dump_json()


def test_a_brief_may_be_a_file_and_data_may_be_loose_files(submit, idle_service):
    brief = ("brief_file", "brief.md", codecs.BOM_UTF8 + b"# Why?\r\nSay.\r\n")
    data = [("data", name, b"1") for name in ("a.csv", "b.csv")]

    request = submit("research", brief, *data, model=MODEL, budget_usd="2.5", until="plan")

    assert idle_service.blobs.text(request.brief) == "# Why?\nSay.\n"
    assert (request.title, request.budget_usd, request.until) == ("Why?", 2.5, "plan")
    assert set(request.data) == {"a.csv", "b.csv"}


@pytest.mark.parametrize(
    ("kind", "files", "fields", "cause"),
    [
        ("reproduce", [], {}, "study: This is required"),
        ("reproduce", [], {"study": "/srv/study"}, "study: This is required"),
        ("reproduce", [A_STUDY], {"image": "HOST"}, "image: This gateway does not allow"),
        ("reproduce", [A_STUDY], {"image": "dir:/srv"}, "image: This gateway does not allow"),
        ("reproduce", [A_STUDY], {"metrics_file": "/srv/m.json"}, "metrics_file: It must be a"),
        ("reproduce", [A_STUDY], {"metrics_file": "../m.json"}, "metrics_file: It must be a"),
        ("reproduce", [A_STUDY], {"metrics_file": "m.json"}, "metrics_file: The study has no"),
        ("reproduce", [A_STUDY], {"metrics_file": "a\0"}, "metrics_file: It contains a NUL"),
        ("reproduce", [A_STUDY], {"rtol": "nan"}, "rtol: It should be a finite number"),
        ("reproduce", [A_STUDY], {"rtol": "a", "atol": "b"}, "such as 1e-6.\natol: Enter a number"),
        (
            "reproduce",
            [A_STUDY],
            {"jobs": "1.5", "date": "May"},
            "2023-06-30.\njobs: Enter a whole",
        ),
        ("reproduce", [A_STUDY], {"packages": "numpy\n-e ."}, "packages: Entry 2: It must be"),
        ("reproduce", [A_STUDY], {"tolerances": "a"}, "tolerances: The tolerance 'a' must"),
        ("reproduce", [A_STUDY], {"inputs": "absent"}, "inputs: No file of the study fits"),
        ("reproduce", [A_STUDY], {"command": "a", "workflow": "make"}, "“Command” or “Workflow”"),
        ("reproduce", [A_STUDY], {"env": "A=1\nB"}, "env: Write line 2"),
        ("reproduce", [A_STUDY], {"env": "1=1"}, "env: '1' is not a name"),
        ("reproduce", [("study", "a.zip", zipped({"b": ""}))], {}, "study: The study has no pipe"),
        ("reproduce", [("study", "a.zip", b"text")], {}, "study: a.zip cannot be unpacked"),
        ("reproduce", [("study", "a.rar", b"Rar!")], {}, "study: a.rar cannot be unpacked"),
        ("reproduce", [A_STUDY, ("study", "b.py", b"")], {}, "study: fit.zip is an archive"),
        ("reproduce", [("study", "..", b"")], {}, "study: '..' is not a valid file name"),
        ("reproduce", [("study", "a.zip", SEVEN_ZIP)], {}, "unpacked, because it is a .7z file"),
        ("reproduce", [("study", "a.zip", A_STUDY[2][:-9])], {}, "study: a.zip cannot be unpacked"),
        ("reproduce", [A_STUDY], {"image": "Python 3"}, "image: This is not an image's name"),
        ("replay", [A_RUN, ("workspace", "w", SEVEN_ZIP)], {}, "workspace: w cannot be unpacked"),
        ("replay", [A_RUN, ("workspace", "w.zip", zipped({"w.tgz": ""}))], {}, "another archive"),
        ("replay", [A_RUN], {"at": "4-5"}, "at: 4-5 is not a step's number; write them as 5, 9."),
        ("probe", [("base", "a.whl", PNG), ("head", "a.whl", b"\0"), A_TEST], {}, "head: It holds"),
        ("probe", [BASE, HEAD, ("tests", "a_test.go", b"package a")], {}, "language, Python."),
        ("probe", [BASE, HEAD, ("tests", "a.py", b"x = 1")], {}, "tests: a.py defines no test"),
        ("probe", [BASE, HEAD], {"base_ref": "main"}, "base_ref: A branch needs a git bundle"),
        ("probe", [BASE], {}, "head: Give both the base and the head"),
        ("probe", [("base", "a.7z", b"7z"), ("head", "b.7z", b"7z")], {}, ".\nhead: b.7z cannot"),
        ("probe", [("base", "a.png", PNG), ("head", "a.png", b"")], {}, "head: It holds no Python"),
        ("probe", [BASE, ("head", "a.py", b"1")], {}, "head: It has the same files as the base"),
        ("probe", [BASE, ("head", "b.py", b"1")], {}, "head: It has no file in common"),
        ("probe", [BASE, HEAD, ("tests", "a.png", PNG)], {}, "tests: Cannot run a.png"),
        ("probe", [BASE, HEAD, ("tests", "test_a.py", PNG)], {}, "tests: test_a.py is a .png"),
        ("probe", [BASE, HEAD, ("tests", "test_a.py", b"")], {}, "tests: test_a.py is empty"),
        ("probe", [BASE, HEAD], {"search": "false"}, "search: There is nothing to try"),
        ("probe", [BASE, HEAD], {"review": "true"}, "model: A review needs a model"),
        ("probe", [BASE, HEAD], {"model": "openai:mine"}, "model: This gateway has no price for"),
        ("probe", [BASE, HEAD, ("findings", "f.json", b"[]")], {}, "model: Writing tests"),
        ("probe", [BASE, HEAD, ("findings", "f.json", b"1")], {"model": MODEL}, "findings: f.json"),
        ("probe", [BASE, HEAD, ("base", ".reproof.toml", b"[")], {}, "base: The base's .reproof"),
        ("replay", [A_RUN], {}, "workspace: No run can be replayed. run: It names no image"),
        ("replay", [("trajectories", "a.png", PNG)], {}, "trajectories: a.png is a .png file"),
        ("replay", [("trajectories", f"{n}.txt", b"") for n in "ab"], {}, "The upload holds no"),
        ("replay", [A_RUN], {"at": "9"}, "at: Step 9 is out of range: run.traj.json has"),
        ("replay", [A_RUN], {"fix": "loop"}, "model: Asking for fixes needs a model"),
        ("replay", [A_RUN], {"case_filter": "z"}, "case_filter: z is"),
        ("replay", [A_RUN], {"case_limit": "0"}, "case_limit: Enter a whole number"),
        ("replay", [A_RUN, ("labels", "l.json", b"{")], {}, "labels: l.json is not valid JSON"),
        (
            "replay",
            [A_RUN, ("tasks", "t.zip", zipped({"a": ""}))],
            {},
            "tasks: t.zip holds",
        ),
        ("replay", [A_RUN, WORKSPACE], {"continuations": "2", "model": MODEL}, "continuations: “"),
        ("replay", [A_RUN, A_RUN], {}, "trajectories: Two files are named run.traj.json"),
        ("bisect", [A_RUN, WORKSPACE], {}, "check: No run has a check; give “Check”, “Each"),
        ("bisect", [A_RUN], {"check": "true"}, "workspace: No run can be replayed"),
        *(
            (
                "bisect",
                [A_RUN, WORKSPACE, (field, "a.json", json.dumps({"run": entry}))],
                {"check": "true"},
                cause,
            )
            for field, entry, cause in (
                ("checks", {"command": "a", "files": {"a": "/"}}, "path outside the upload"),
                ("checks", {"command": "a", "files": {"a": "../../absent"}}, "path outside the"),
                ("image_map", {"workspace": "~"}, "path outside the upload"),
                ("image_map", "host", "image_map: This gateway does not allow"),
                ("image_map", "dir:.", "image_map: This gateway does not allow"),
            )
        ),
        ("research", [], {"budget_usd": "1"}, "brief: Give the brief either as text or as a file"),
        ("research", [], BRIEF, "model: A study needs a model; name one with “Model”."),
        ("research", [], STUDIED | {"reviewer_model": "x"}, "reviewer_model: This gateway has no"),
        ("research", [], STUDIED | {"mode": "data_analysis"}, "data: A data analysis needs data"),
        ("research", [], STUDIED | {"allowed_domains": "a.invalid"}, "allowed_domains: The domain"),
        ("research", [("bibliography", "a.bib", PNG)], STUDIED, "bibliography: a.bib is a .png"),
    ],
)
def test_a_fault_is_named_on_the_form_which_keeps_what_was_typed(
    client, idle_service, problem, kind, files, fields, cause
):
    before = idle_service.jobs(1)

    response = post(client, f"/new/{kind}", files, title="Mine", setup="make\r\nmake", **fields)

    assert cause in problem(response)
    assert 'value="Mine"' in response.text
    assert ">make\nmake</textarea>" in response.text
    assert "reproof-form-" not in response.text
    assert re.match(r"\w+: ", problem(response)), "it stands at a field"
    assert not re.search(r"--[a-z]|`reproof|REPROOF_\w+=", problem(response))
    assert idle_service.jobs(1) == before


def test_an_uploaded_folder_loses_its_secrets_and_a_file_its_private_values(
    submit, names, idle_service
):
    value = "mk7Qz2xVb9Lw4Rt8"
    tree = zipped({"shop.py": "", ".env": "KEY=1", ".env.example": "KEY="})
    sides = ("base", "base.zip", tree), ("head", "head.zip", tree)
    test = ("tests", "test_it.py", f"KEY = '{value}'".encode())

    request = submit("probe", *sides, test, env=f"KEY={value}")

    assert names(request.head.tree) == [".env.example", "shop.py"]
    assert [file.path for file in request.untracked_files.left_out] == [".env"]
    assert idle_service.blobs.text(request.tests[0].content) == "KEY = '[masked:KEY]'"
