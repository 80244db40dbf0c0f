"""One real job of each kind, with markup wherever a user, a model or a sandbox can put it.

The browser ignores the Content-Security-Policy unless a test says otherwise, so the escaping has
to hold by itself.
"""

import json
import re
import shlex
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from reproof.cli.lanes import LANES
from reproof.replayer.comparison.transcript import TranscriptPart
from reproof.researcher.results.outcome import PicturePair
from reproof.shared.blobs import BlobStore
from reproof.shared.jobs.reporting.page import standalone
from tests.replayer.support.replays import FAILS, fresh_shells
from tests.researcher.support import scripted_study as script
from tests.support.deployments import TOKEN, embedded
from tests.support.real_parts.browser import (
    PHONE,
    download,
    fill,
    scrolls_sideways,
    sign_in,
    submit_job,
    tab,
    unfold,
)
from tests.support.saturated import saturated
from tests.support.stand_ins.model_server import Says
from tests.support.uploads import MARKUP, NAME, tarred, zipped

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=120_000)

KINDS = ("probe", "replay", "bisect", "reproduce", "research")
SAY = f"echo {shlex.quote(MARKUP)}"
PAGE = "<script>document.title = 'ran'; alert(4)</script>"
INJECTED = "script:not([src^='/static/']), [onerror], img[src=x]"
STEPS = ((SAY, 0, f"{MARKUP}\n"), (f"echo now; touch {shlex.quote(NAME)}", 0, MARKUP), FAILS)


def study(script_text):
    claimed = json.dumps({"metrics": {MARKUP: MARKUP, "b": 1}})
    return zipped({"code/reproduce.sh": script_text, "results/metrics.json": claimed})


def uploads(kind):
    """Each form's files as (field, name, content), and its other fields."""
    run = ("trajectories", f"{NAME}.json", json.dumps(fresh_shells(*STEPS)).encode())
    workspace = ("workspace", "empty.zip", zipped({"a": ""}))
    match kind:
        case "probe":
            source = "def answer():\n    return {}  # " + MARKUP + "\n"
            claims = [{"file": "calc.py", "line": 2, "message": MARKUP}]
            claims.append({"file": NAME, "message": MARKUP, "severity": "nit"})
            return [
                ("base", f"{NAME}.zip", zipped({"calc.py": source.format(1)})),
                ("head", "head.tar.gz", tarred({"calc.py": source.format(2)})),
                ("findings", "findings.json", json.dumps(claims).encode()),
            ], {"description": MARKUP}
        case "replay":
            broken = ("trajectories", f"broken {NAME}.json", b"{")
            return [run, broken, workspace], {"fix_commands": SAY, "fix": "one-shot", "check": SAY}
        case "bisect":
            return [run, workspace], {"check": f"{SAY}; test -e {shlex.quote(NAME)}"}
        case "reproduce":
            written = shlex.quote(json.dumps({"metrics": {MARKUP: MARKUP, "b": 2, NAME: 0}}))
            text = f"{SAY}; echo {written} > results/metrics.json"
            return [("study", "study.zip", study(text))], {}
    data = ("data", script.DATA.name, script.DATA.read_bytes())
    return [data], {"brief": f"{script.BRIEF} {MARKUP}", "budget_usd": "10", "until": "plan"}


def answering(scripted):
    """Scripted replies for all three lanes."""
    hypothesis = script.PLAN["hypotheses"][0] | {"statement": MARKUP}
    plan = script.PLAN | {"hypotheses": [hypothesis]}
    limitations = [re.sub(r"\d", "", MARKUP)]  # a number here would have to be a result
    findings = script.write(
        "manuscript/findings.json", script.FINDINGS | {"limitations": limitations}
    )
    files = {"plan/plan.json": plan, f"plan/{NAME}.html": PAGE, f"/{NAME}": ""}
    writes = (script.write(*each) for each in files.items())
    scripted.script["plan", "work"] = [script.calls(*writes), Says(MARKUP)]
    scripted.script["analysis", "work"].append(script.calls(findings))
    test = f"import calc\ndef test_it():\n    print({MARKUP!r})\n    assert calc.answer() == 1\n"
    replies = {"test_file": test, "reason": MARKUP, "intent": "unintended"}
    replies |= {"command": f"{SAY} > key", "cannot_fix": None}

    def answer(body):
        if "tools" in body and all(tool["name"] != "try_test" for tool in body["tools"]):
            return scripted.reply(body)
        wanted = body["output_config"]["format"]["schema"]["properties"]
        return Says({name: replies[name] for name in wanted})

    return answer


@pytest.fixture(scope="module")
def user(tmp_path_factory, bubblewrap_target, warm_cache):
    with script.scripted_study() as scripted:
        scripted.model.script = answering(scripted)
        operator = embedded(tmp_path_factory.mktemp("server"), bubblewrap_target, warm_cache)
        with operator.using(**scripted.env).serving(tmp_path_factory.mktemp("user")) as user:
            yield user


@pytest.fixture(scope="module")
def api(user):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with httpx.Client(
        base_url=user.env["REPROOF_GATEWAY_URL"], headers=headers, timeout=300
    ) as api:
        yield api


@pytest.fixture(scope="module")
def visit(browser, user):
    return partial(tab, browser, user.env["REPROOF_GATEWAY_URL"], TOKEN)


@pytest.fixture(scope="module")
def page(visit):
    with visit(bypass_csp=True, viewport=PHONE) as page:
        yield page


@pytest.fixture(scope="module")
def strict_page(visit):
    """With the policy in force."""
    with visit() as page:
        yield page


@pytest.fixture(scope="module")
def jobs(page, api):
    """Each kind's page, once the job that its form made has ended. The study pauses early."""
    made = {kind: submit_job(page, kind, *uploads(kind), title=MARKUP) for kind in KINDS}
    page.goto("about:blank")
    for path in made.values():
        api.get(f"/v1{path}/events", headers={"Accept": "text/event-stream"})
        report = api.get(f"/v1{path}").json()
        assert (report["status"], report["failures"]) == ("completed", [])
    return made


def assert_is_text(page, at_least=1):
    """Also that nothing, however long, pushes a phone's page sideways."""
    unfold(page)
    assert page.locator(INJECTED).count() == 0
    assert page.text_content("main").count("<script>alert(1)</script>") >= at_least
    assert not scrolls_sideways(page)


def pane(within, caption):
    return within.locator(f"figure:has(figcaption > :first-child:text-is('{caption}'))")


def test_the_check_for_injection_sees_markup_that_is_not_escaped(page):
    page.set_content(f"<main>{MARKUP.replace('alert', 'void')}</main>")
    assert page.locator(INJECTED).count() == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.exhaustive
def test_a_real_jobs_markup_stays_text_on_its_pages_and_in_its_file(
    page, jobs, user, api, tmp_path, kind
):
    page.goto(jobs[kind])
    assert_is_text(page, at_least=3)
    assert page.title() == f"{MARKUP} · Reproof"
    headings = page.locator("h1, h2, h3, figcaption").all_text_contents()

    page.get_by_role("link", name="Events").click()
    expect(page.locator("#chain")).to_contain_text("The chain verifies")
    assert_is_text(page, at_least=2)
    page.get_by_role("link", name="Downloads").click()
    expect(page.locator("#bundle")).to_be_visible()
    assert_is_text(page)

    if kind == "replay":
        user.run("report", jobs[kind].removeprefix("/jobs/"), "--out", tmp_path)
    else:  # the same file, sooner
        (tmp_path / "report.html").write_bytes(
            api.get(f"{jobs[kind]}/artifacts/report.html").content
        )
    requests = []
    page.on("request", record := lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    page.remove_listener("request", record)
    assert_is_text(page, at_least=3)
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator("a:not([href^='#']), form, script").count() == 0
    same = [heading.replace("Downloads", "Files") for heading in headings]
    assert page.locator("h1, h2, h3, figcaption").all_text_contents() == same


@pytest.mark.parametrize(
    "kind", [kind for lane in LANES for kind in lane.job_types], ids=lambda kind: kind.name
)
def test_markup_in_every_field_of_a_report_stays_text(page, tmp_path, kind):
    blobs, text = BlobStore(tmp_path), f"{MARKUP}\x1b[2J\u202e\ud800{'w' * 120}"
    steps = saturated(TranscriptPart, MARKUP).model_dump() | {"earlier": None}
    chosen = {"transcript": blobs.put(json.dumps(steps).encode()), "sha256": "0" * 64}
    picture = saturated(PicturePair, text).model_copy(
        update=dict.fromkeys(["shipped", "reproduced", "difference"], blobs.put(b"png"))
    )
    chosen["pictures"] = (picture,)
    pages = [standalone(kind, saturated(kind.report, text, n, **chosen), blobs) for n in range(7)]

    assert not re.search("[\x1b\u202e\ud800]", "".join(pages))
    page.goto("about:blank")
    bodies = (re.search("<main.*?>(.*)</main>", each, re.DOTALL)[1] for each in pages[1:])
    page.set_content(pages[0].replace("</main>", f"{''.join(bodies)}</main>"))
    assert_is_text(page, at_least=50)


@pytest.mark.exhaustive
def test_the_list_shows_each_jobs_outcome_and_filters(page, jobs):
    page.goto("/")
    assert_is_text(page, at_least=len(KINDS))
    outcomes = ("1 reproduced", "1 of 1 reproduced", "solved at step 2", "mismatch", "paused")
    for kind, outcome in zip(KINDS, outcomes, strict=True):
        row = page.locator(f".job:has(a[href='{jobs[kind]}'])")
        assert row.locator(".badge").all_inner_texts() == ["completed", outcome]

    page.get_by_label("Kind").select_option("bisect")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".job a")).to_have_attribute("href", jobs["bisect"])

    for address in (f"/?kind={NAME}", f"/jobs/{NAME}", f"/new/{NAME}"):
        page.goto(address)
        assert NAME in page.inner_text("#problem")
        assert_is_text(page, at_least=0)


@pytest.mark.exhaustive
def test_a_finding_has_its_hunk_its_test_and_base_beside_head(strict_page, jobs):
    strict_page.goto(jobs["probe"])
    finding = strict_page.locator("[id^=finding-]")

    changed = pane(finding, "The change in calc.py").locator(".removed, .added").all_inner_texts()
    assert [row.split()[:4] for row in changed] == [
        ["2", "-", "return", "1"],
        ["2", "+", "return", "2"],
    ]
    assert "assert calc.answer() == 1" in pane(finding, "The test").inner_text()
    base, head = pane(finding, "Base"), pane(finding, "Head")
    assert ("1 passed" in base.inner_text(), "assert 2 == 1" in head.inner_text()) == (True, True)
    assert base.bounding_box()["y"] == head.bounding_box()["y"]
    assert "unintended, model-labelled" in finding.inner_text()
    assert NAME in strict_page.inner_text("#unprobed")


@pytest.mark.exhaustive
def test_a_replays_strip_opens_to_recorded_beside_replayed_without_any_script(visit, jobs):
    with visit(java_script_enabled=False) as page:
        page.goto(jobs["replay"])
        cells = page.locator(".strip a").all()
        labels = [cell.get_attribute("aria-label") for cell in cells]
        assert labels == ["Step 1: confirmed", "Step 2: drifted", "Step 3: confirmed"]
        step = page.locator("#case-1-step-2")
        assert not step.is_visible()

        cells[1].click()

        expect(step).to_be_visible()
        sides = [pane(step, side).locator("pre").inner_text() for side in ("Recorded", "Replayed")]
        assert sides == [MARKUP, "now"]
        fixes = page.locator("[id^=case-1-fix] .badge").all_inner_texts()
        assert fixes == ["vacuous", "flipped"]
        interval = page.locator(".interval").first
        assert [interval.get_attribute(end) for end in ("x1", "x2")] == ["20.65%", "100.00%"]
        assert "unreadable-raw-trajectory" in page.inner_text("#excluded")


@pytest.mark.exhaustive
def test_the_file_that_stands_alone_is_styled_under_its_own_policy(
    strict_page, jobs, api, tmp_path
):
    file = tmp_path / "report.html"
    file.write_bytes(api.get(f"{jobs['research']}/artifacts/report.html").content)
    strict_page.goto(file.as_uri())

    def background(scheme):
        strict_page.emulate_media(color_scheme=scheme)
        colour = strict_page.evaluate("getComputedStyle(document.body).backgroundColor")
        return sum(map(int, re.findall(r"\d+", colour))) / 3

    assert 0 < background("dark") < 50 < 200 < background("light")
    assert "Paused after the plan stage" in strict_page.inner_text(".notice")


@pytest.mark.exhaustive
def test_a_models_html_file_is_saved_and_never_runs(page, jobs):
    page.goto(jobs["research"])

    with page.expect_download() as download:
        page.get_by_role("link", name=f"plan/{NAME}.html").click()

    assert download.value.path().read_text() == PAGE
    assert (httpx.URL(page.url).path, page.title()) == (jobs["research"], f"{MARKUP} · Reproof")


def test_an_error_keeps_the_files_and_a_live_page_follows_cancel_and_resume(strict_page, api):
    page = strict_page
    page.goto("/new/reproduce")
    fill(page, [("study", "slow.zip", study("sleep 600"))], {"rtol": MARKUP})
    page.get_by_role("button", name="Submit the job").click()
    expect(page.locator("#error-rtol")).to_contain_text("Enter a number")
    expect(page.get_by_label("Relative tolerance")).to_have_attribute("aria-invalid", "true")

    page.get_by_label("Relative tolerance").fill("0.1")
    page.get_by_role("button", name="Submit the job").click()
    expect(page.locator("#activity")).to_contain_text("Running code/reproduce.sh")
    job, status = httpx.URL(page.url).path, page.locator(".meta .badge")

    page.click("#sandboxes summary")
    page.evaluate("window.sameDocument = true")
    api.post(f"/v1{job}/cancel")
    expect(status).to_have_text("cancelled")
    assert page.evaluate("window.sameDocument && document.getElementById('sandboxes').open")

    page.get_by_role("button", name="Resume").click()
    expect(status).to_have_text("running")
    page.goto("/")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(f".job:has(a[href='{job}']) .badge")).to_have_text("cancelled")


@pytest.mark.parametrize(
    "kind", [KINDS[0], *(pytest.param(kind, marks=pytest.mark.exhaustive) for kind in KINDS[1:])]
)
def test_markup_in_every_field_of_a_form_comes_back_as_typed(page, kind):
    page.goto(f"/new/{kind}")
    typed = page.locator(".field :is(textarea, input:not([type=file]))")
    typed.evaluate_all("(fields, text) => fields.forEach(each => each.value = text)", MARKUP)

    with page.expect_navigation():  # as a browser without script sends it
        page.locator("main > form").evaluate("form => form.submit()")

    assert page.locator("#problem").is_visible()
    values = dict(typed.evaluate_all("fields => fields.map(field => [field.name, field.value])"))
    assert values.pop("token") == ""  # the field for signing in again is never filled in
    assert values == dict.fromkeys(values, MARKUP)
    assert_is_text(page)


@pytest.mark.exhaustive
def test_another_site_can_link_to_a_page_and_cannot_post_a_form(visit, jobs, api, tmp_path):
    gateway, before = str(api.base_url).rstrip("/"), api.get("/v1/jobs").json()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with visit() as page, ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto("/")
        stolen = page.locator("[name=form_token]").first.get_attribute("value")
        (tmp_path / "index.html").write_text(
            f'<a href="{gateway}{jobs["probe"]}">link</a>'
            f'<form method="post" action="{gateway}/new/research">'
            f'<input name="form_token" value="{stolen}"><input name="brief" value="Why?">'
            '<input name="budget_usd" value="1"><button>post</button></form>'
        )
        # The first shares the gateway's cookies, and the second does not.
        for host in ("127.0.0.1", "localhost"):
            page.goto(f"http://{host}:{other.server_port}/")
            page.click("button")
            expect(page.locator("#problem")).to_contain_text("sent from another site")
        assert api.get("/v1/jobs").json() == before

        page.goto(f"http://localhost:{other.server_port}/")
        page.click("a")
        expect(page.locator("[id^=finding-]")).to_be_visible()
        other.shutdown()

        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.goto(jobs["probe"])
        sign_in(page, "wrong")
        expect(page.get_by_role("alert")).to_be_visible()
        sign_in(page, TOKEN)
        assert page.url == gateway + jobs["probe"]


@pytest.mark.exhaustive
def test_a_study_goes_from_an_edited_plan_to_its_paper_and_a_revision(
    strict_page, jobs, api, tmp_path
):
    strict_page.goto(jobs["research"])
    strict_page.get_by_role("link", name="Edit the plan").click()
    plan = json.loads(strict_page.get_by_label("The plan").input_value())
    strict_page.get_by_label("The plan").fill("{")
    strict_page.get_by_role("button", name="Resume").click()
    expect(strict_page.locator("#error-plan")).to_contain_text("not valid JSON")
    assert not scrolls_sideways(strict_page)
    plan["hypotheses"][0]["statement"] += " As edited."
    strict_page.get_by_label("The plan").fill(json.dumps(plan))
    strict_page.get_by_role("button", name="Resume").click()
    expect(strict_page.locator("#activity")).to_contain_text("Asked the model")
    api.get(f"/v1{jobs['research']}/events", headers={"Accept": "text/event-stream"})
    report = api.get(f"/v1{jobs['research']}").json()
    assert report["failures"] == []
    expect(strict_page.locator(".stage .completed")).to_have_count(9)
    file = tmp_path / "report.html"
    file.write_bytes(api.get(f"{jobs['research']}/artifacts/report.html").content)

    for address in (jobs["research"], file.as_uri()):
        strict_page.goto(address)
        starts = [bar.bounding_box()["x"] for bar in strict_page.locator(".stage .span").all()]
        assert (len(set(starts)), starts) == (9, sorted(starts))
        assert f"${report['cost_usd']:.2f} of a budget of $10.00" in strict_page.inner_text("main")
        slope = strict_page.locator("#metrics tr:has(td:text-is('b1')) code").all_inner_texts()
        assert [value[:12] for value in slope] == ["1.0021168180"] * 2
        widths = strict_page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) == sum(each["role"] == "page" for each in report["artifacts"]) > 0
        assert all(widths)
        assert_is_text(strict_page, at_least=5)
        assert "edited the plan" in strict_page.inner_text("#steering")

    strict_page.goto(jobs["research"])
    name, paper = download(strict_page, "Download the paper")
    assert (name.endswith("-main.pdf"), paper[:4]) == (True, b"%PDF")
    strict_page.set_viewport_size(PHONE)
    assert_is_text(strict_page, at_least=5)
    labels = strict_page.locator("#hypotheses td").evaluate_all(
        "cells => cells.map(cell => getComputedStyle(cell, '::before').content)"
    )
    assert labels[1:4] == ['"Statement"', '"The plan\'s rule"', '"Outcome"']

    strict_page.get_by_role("link", name="Ask for a revision").click()
    strict_page.get_by_label("What should change").fill("Say who measured the data.")
    strict_page.get_by_role("button", name="Resume").click()
    expect(strict_page.locator("#steering")).to_contain_text("Say who measured the data.")
    api.post(f"/v1{jobs['research']}/cancel")
