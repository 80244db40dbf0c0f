"""Jobs that are submitted through their forms and really run, and what their pages then offer."""

import base64
import io
import json
import zipfile
from contextlib import contextmanager

import pytest
from PIL import Image
from playwright.sync_api import expect

from reproof.cli.lanes import LANES
from reproof.gateway.app import create_app
from reproof.replayer.replay import page as replay_page
from reproof.shared.jobs.bootstrap import open_job_service
from reproof.shared.jobs.events import TaskQueued
from reproof.shared.jobs.leases import TaskId
from reproof.shared.jobs.scheduling.worker import Worker
from reproof.shared.settings import Settings
from tests.prober.support.github_service import (
    NO_SEARCH,
    REGRESSION,
    SHOP,
    GitHubApp,
    Hosted,
    scripted_review,
)
from tests.replayer.replay.test_continuations import RUN, agent
from tests.replayer.support import harnesses
from tests.replayer.support.replays import FAILS, fresh_shells, one_directory
from tests.support.deployments import TOKEN, Reproof
from tests.support.job_services import sql
from tests.support.real_parts.browser import (
    PHONE,
    download,
    scrolls_sideways,
    served,
    submit_job,
    tab,
    unfold,
)
from tests.support.real_parts.programs import on_path
from tests.support.stand_ins.github_deliveries import pull
from tests.support.stand_ins.github_server import running_github
from tests.support.stand_ins.model_server import MODEL, running_model_server
from tests.support.uploads import zipped

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=120_000)

WORKSPACE = ("workspace", "a.txt", b"")


@pytest.fixture(scope="module")
def model():
    with running_model_server() as model, pytest.MonkeyPatch.context() as patch:
        for name, value in model.env.items():
            patch.setenv(name, value)
        yield model


@pytest.fixture(scope="module")
def service(tmp_path_factory, warm_cache, model):
    home = tmp_path_factory.mktemp("home")
    (home / "cache").symlink_to(warm_cache)
    settings = Settings(
        home=home,
        lease_seconds=600,
        sandbox="bubblewrap",
        allowed_images=("host",),
        model_prices={"openai:local": (0, 0)},
    )
    service = open_job_service(settings, LANES)
    yield service
    service.log.database.close()


@contextmanager
def phone(browser, service):
    app = create_app(service, service.settings, TOKEN)
    with served(app) as address, tab(browser, address, TOKEN, viewport=PHONE) as page:
        yield page


@pytest.fixture(scope="module")
def page(browser, service):
    with phone(browser, service) as page:
        yield page


@pytest.fixture(scope="module")
def run(page, service):
    """Submit a form, do the job's tasks, and open its page."""

    def run(kind, *files, **fields):
        path, done = submit_job(page, kind, files, fields), set()
        page.goto("about:blank")
        job_id, worker = path.removeprefix("/jobs/"), Worker(service, service.settings)
        while left := [
            e.task for _, e in service.log.read(job_id, [TaskQueued]) if e.task not in done
        ]:
            worker.work(TaskId(job_id, left[0]))
            done.add(left[0])
        assert service.report(job_id).failures == ()
        page.goto(path)
        assert not scrolls_sideways(page)
        return path

    return run


def trajectory(name, document):
    return "trajectories", f"{name}.json", json.dumps(document).encode()


def folder(field, path):
    files = {
        str(f.relative_to(path.parent)): f.read_bytes() for f in path.rglob("*") if f.is_file()
    }
    return field, f"{path.name}.zip", zipped(files)


@pytest.fixture(scope="module")
def corpus(run):
    """Three cases that reproduce, and after them two that diverge."""
    writes = ("Write", {"file_path": "/tmp/note", "content": "text"}, "File created")
    good = [
        trajectory(name, fresh_shells(("# Look around\necho seen", 0, "seen"), FAILS))
        for name in "ab"
    ]
    bad = [trajectory(name, fresh_shells(("cat absent", 0, "text"), FAILS)) for name in "yz"]
    return run(
        "replay",
        *good,
        trajectory("c", one_directory(writes, FAILS)),
        *bad,
        WORKSPACE,
        cwd="/tmp",
        title="Näive / runs",
    )


def test_failures_come_first_and_next_keeps_to_the_filter(page, corpus, monkeypatch, tmp_path):
    page.goto(corpus)
    assert [name[0] for name in page.locator(".case > a").all_inner_texts()] == [*"yzabc"]

    page.get_by_role("link", name="diverged 2").click()
    page.get_by_role("link", name="y at step 2").click()
    expect(page.locator(".step[open] > summary code")).to_have_text(["cat absent"])
    assert not scrolls_sideways(page)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".pager")).to_contain_text("2 of 2")
    assert page.get_by_role("link", name="Next").count() == 0

    monkeypatch.setattr(replay_page, "MAX_STANDALONE", 2)
    (tmp_path / "a.html").write_bytes(page.request.get(f"{corpus}/artifacts/report.html").body())
    page.goto((tmp_path / "a.html").as_uri())
    assert page.locator("#cases > details > summary .badge").all_inner_texts() == ["diverged"] * 2


def test_downloads_are_named_after_their_job_and_the_bundle_verifies(page, corpus, tmp_path):
    page.goto(f"{corpus}/downloads")
    assert not scrolls_sideways(page)

    saved = dict(
        download(page, link) for link in ("report.json", "cases.csv", "Download the bundle")
    )

    stem = f"Näive-runs-{corpus.removeprefix('/jobs/')[:8]}"
    assert list(saved) == [f"{stem}-{name}" for name in ("report.json", "cases.csv", "bundle.zip")]
    report, table, bundle = saved.values()
    assert (len(json.loads(report)["cases"]), table.count(b"diverged") >= 2) == (5, True)
    (tmp_path / "bundle.zip").write_bytes(bundle)
    Reproof({"REPROOF_HOME": str(tmp_path)}).run("audit", "verify", tmp_path / "bundle.zip")


def test_an_event_shows_the_agents_command_and_its_output(page, corpus, service):
    page.goto(f"{corpus}/events")
    summaries = page.locator(
        "summary:has-text('CommandRan') .event > :last-child"
    ).all_inner_texts()
    assert [text for text in summaries if ": #" in text] == []
    assert "exit 0: Reproof's helper enter.sh" in summaries
    assert any(text.startswith("exit 0: Write") for text in summaries)
    marked = page.locator("summary .event > code").all_inner_texts()
    assert marked == [text for text in summaries if "Reproof's helper" not in text]

    event = page.locator("details:has(summary:has-text('echo seen'))").first
    event.locator("summary").click()
    assert event.locator("pre").all_inner_texts()[:2] == ["# Look around\necho seen", "seen"]
    assert not scrolls_sideways(page)
    output = event.get_by_role("link", name="the whole output").get_attribute("href")
    assert page.request.get(output).text() == "seen\n"
    assert page.request.get(output.replace("output", "env")).status == 422

    edit = "UPDATE events SET body = replace(body, :old, :new) WHERE type = 'CommandRan'"
    sql(service, edit, old='"phase":"', new='"phase":"edited')
    refused, listed = page.request.get(output), page.request.get(f"{corpus}/events")
    sql(service, edit, old='"phase":"edited', new='"phase":"')
    assert (refused.status, "echo seen" in listed.text()) == (409, False)


@pytest.mark.exhaustive
def test_a_review_finds_the_regression_in_a_zip_of_one_package(page, run, model):
    sides = [
        (side, f"{side}.zip", zipped({"shop/__init__.py": files["shop.py"]}))
        for side, files in (("base", SHOP), ("head", REGRESSION))
    ]

    def review(body):
        said = scripted_review(body)
        for claim in said.text.get("findings", ()):
            claim["file"] = "shop/__init__.py"
        return said

    model.script = review
    job = run("probe", *sides, model=MODEL, search="false", review="true")

    assert "1 proven finding" in page.inner_text("#outcome")
    name, patch = download(page, "Download the test as a patch")
    assert (name.endswith(".patch"), b"+    assert shop.total([2, 2]) == 4" in patch) == (
        True,
        True,
    )
    accept = page.locator("figure:has-text('To accept it') pre").inner_text()
    page.goto(f"{job}/downloads")
    assert len(json.loads(download(page, "report.sarif")[1])["runs"][0]["results"]) == 1
    page.goto(f"{job}/events")
    assert page.locator("summary:has-text('exit 1: pytest ')").count() > 0
    assert not scrolls_sideways(page)

    rules = {"shop/__init__.py": SHOP["shop.py"], ".reproof.toml": accept}
    run("probe", ("base", "base.zip", zipped(rules)), sides[1], model=MODEL, search="false")
    assert page.locator("[id^=finding-] summary .badge").all_inner_texts() == ["accepted"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("project", "source", "test"),
    [
        (
            {"go.mod": "module shop\n\ngo 1.19\n"},
            ("shop.go", "package shop\n\nfunc Total() int { return N }\n"),
            (
                "shop_test.go",
                'package shop\n\nimport "testing"\n\n'
                "func TestTotal(t *testing.T) {\n\tif Total() != 1 {\n\t\tt.Fail()\n\t}\n}\n",
            ),
        ),
        (
            {"Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'},
            ("src/lib.rs", "pub fn total() -> i32 { N }\n"),
            ("total.rs", "#[test]\nfn total() { assert_eq!(shop::total(), 1); }\n"),
        ),
    ],
    ids=["go", "rust"],
)
def test_a_compiled_project_gets_its_verdict(page, run, project, source, test):
    sides = [
        (side, f"{side}.zip", zipped(project | {source[0]: source[1].replace("N", number)}))
        for side, number in (("base", "1"), ("head", "2"))
    ]

    with on_path("go", "go-nocgo") if "go.mod" in project else on_path("cargo", "rust"):
        run("probe", *sides, ("tests", test[0], test[1].encode()), narrow_seconds="0")

    assert "1 proven finding" in page.inner_text("#outcome")


@pytest.mark.exhaustive
def test_an_openai_compatible_model_continues_a_run(page, run, model):
    model.script = agent
    fields = {"fix_commands": "touch key", "check": "grep -q earlier done", "continuations": "1"}

    job = run("replay", trajectory("run", RUN), WORKSPACE, model="openai:local", **fields)

    checks = page.locator("td[data-label=Check]").all_inner_texts()
    assert [text.partition(":")[0] for text in checks] == ["passes", "fails"]
    page.goto(f"{job}/downloads")
    _, continued = download(page, "continuations/trajectories--run--step-2--with-fix-1.json")
    assert json.loads(continued)["steps"][-1]["message"] == "That is all."


@pytest.mark.exhaustive
def test_a_harbor_job_is_bisected_with_its_tasks(page, run, tmp_path):
    cases = {"tests/cases.sh": "test -e /app/done"}
    harnesses.write_task(tmp_path / "tasks/hello", "FROM base:1\nWORKDIR /app\n", files=cases)
    solves, undoes = ("touch done", 0, ""), ("rm done", 0, "")
    harnesses.write_trial(tmp_path / "job/hello__a", "tasks/hello", solves, reward=1)
    harnesses.write_trial(tmp_path / "job/hello__b", "tasks/hello", solves, undoes, reward=0)
    files = folder("trajectories", tmp_path / "job"), folder("tasks", tmp_path / "tasks")

    run("bisect", *files, WORKSPACE, image="host")

    causes = page.locator("[id^=trajectory-] > summary .badge").all_inner_texts()
    assert causes == ["lost solution", "solved"]
    assert "rm done" in page.inner_text("#trajectory-1 figure:has-text('which is blamed')")
    assert page.locator("#trajectory-1 h2").first.inner_text() == "The step to blame"
    page.goto("/?kind=bisect")
    assert page.locator(".job .badge").all_inner_texts() == ["completed", "1 of 2 solved"]


@pytest.mark.exhaustive
def test_any_study_shows_its_plan_then_its_rows_and_figures_in_pages(page, run):
    def picture(box):
        image, file = Image.new("RGB", (400, 300), "white"), io.BytesIO()
        for mark in ((20, 20, 24, 280), (20, 276, 380, 280), box):  # two axes and a bar
            image.paste("black", mark)
        image.save(file, "PNG")
        return file.getvalue()

    script = "mkdir -p results; base64 -d drawn > results/plot.png\n"
    script += "for n in $(seq 60); do printf 'x,y\\n1,2\\n' > results/t$n.csv; done\n"
    files = {f"results/t{n}.csv": f"x,y\n1,{2 + (n > 30)}\n" for n in range(1, 61)}
    files |= {"run.sh": script, "drawn": base64.b64encode(picture((40, 40, 120, 260)))}
    study = (
        "study",
        "paper.zip",
        zipped(files | {"results/plot.png": picture((200, 140, 360, 260))}),
    )

    run("reproduce", study, plan_only="true")
    assert "run.sh" in page.inner_text("#commands")
    assert "1 to 50 of 61" in page.inner_text("#results .pager")

    run("reproduce", study)
    statuses = page.locator("#results td[data-label=Status]").all_inner_texts()
    assert statuses == ["different"] * 31 + ["same"] * 19
    page.locator("#differences").get_by_role("link", name="Next").click()
    expect(page.locator("#differences > details")).to_have_count(5)
    page.locator("#figures img").last.scroll_into_view_if_needed()
    page.wait_for_function("() => [...document.images].filter(x => x.naturalWidth).length == 3")
    captions = page.locator("#figures figcaption").all_inner_texts()
    assert captions == ["Shipped", "Reproduced", "Difference"]


@pytest.mark.exhaustive
def test_a_pull_requests_page_has_its_finding_and_its_files(browser, model, tmp_path, warm_cache):
    model.script = scripted_review
    (tmp_path / "home").mkdir()
    (tmp_path / "home/cache").symlink_to(warm_cache)
    with running_github(tmp_path / "hosted") as github:
        app = GitHubApp(github, tmp_path, model=MODEL, lease_seconds=600)
        report = app.run(pull(Hosted(github, SHOP | NO_SEARCH).commit(REGRESSION)))
    with phone(browser, app.service) as page:
        page.goto("/")
        assert page.locator(".job .badge").all_inner_texts() == ["completed", "1 reproduced"]
        assert not scrolls_sideways(page)
        page.locator(".job a").click()

        expect(page.locator("[id^=finding-]")).to_contain_text("Repeats are lost.")
        assert f"{report.pull_request.repository}#7" in page.inner_text(".tally")
        unfold(page)
        assert not scrolls_sideways(page)
        assert b"shop.total([2, 2])" in download(page, "Download the test as a patch")[1]
        page.get_by_role("link", name="Downloads").click()
        bundle = zipfile.ZipFile(io.BytesIO(download(page, "Download the bundle")[1]))
        assert json.loads(bundle.read("report.json"))["job_id"] == report.job_id
    app.service.log.database.close()
