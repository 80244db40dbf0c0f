"""What a new user meets in a browser before any job runs: the welcome, the forms, the buttons."""

import pytest
from playwright.sync_api import expect

from reproof.gateway.web.access import is_page
from reproof.shared.access.callers import Right
from reproof.shared.access.tokens import Tokens
from reproof.shared.jobs.events import JobResumed, JobStatus
from tests.gateway.web.test_forms import A_RUN, A_STUDY, BASE, HEAD, PNG, STUDIED
from tests.support.deployments import TOKEN
from tests.support.real_parts.browser import (
    PHONE,
    fill,
    scrolls_sideways,
    served,
    sign_in,
    submit_job,
    tab,
    unfold,
)

pytestmark = pytest.mark.xdist_group("browser")
expect.set_options(timeout=120_000)

KINDS = ["probe", "replay", "bisect", "research", "reproduce"]
WITH_AND_WITHOUT_SCRIPT = pytest.mark.parametrize(
    "script", [True, pytest.param(False, marks=pytest.mark.exhaustive)]
)


@pytest.fixture(scope="module")
def address(app):
    with served(app) as address:
        yield address


@pytest.fixture(scope="module")
def page(browser, address):
    with tab(browser, address, TOKEN, viewport=PHONE) as page:
        yield page


def press_submit(page):
    page.get_by_role("button", name="Submit the job").click()


def test_a_newcomer_is_told_what_it_does_and_led_into_each_form(browser, address):
    with tab(browser, address, None, viewport=PHONE) as page:
        page.goto("/")
        assert "settles claims about code" in page.inner_text("main")
        assert not scrolls_sideways(page)
        page.get_by_role("link", name="Check a study").click()
        expect(page.get_by_role("heading", name="Sign in to check a study")).to_be_visible()
        sign_in(page, TOKEN)
        assert page.url.endswith("/new/reproduce")

        page.goto("/")
        assert "settles claims about code" in page.inner_text("main")
        links = page.locator(".ways a").evaluate_all("links => links.map(link => link.pathname)")
        assert sorted(links) == sorted(f"/new/{kind}" for kind in KINDS)
        for link in ("/", "/new", *links):
            page.goto(link)
            unfold(page)
            assert not scrolls_sideways(page)


def test_a_mistyped_address_gets_a_page_and_the_api_keeps_its_json(page, app):
    for path, status in (("/job", 404), ("/jobs/1/evnts", 404), ("/sign-out", 405)):
        assert page.goto(path).status == status
        assert "There is no page at this address" in page.inner_text("#problem")
    assert not scrolls_sideways(page)
    for path, said in (
        ("/jobs/absent", "There is no job 'absent'."),
        ("/?status=done", "The address has a wrong value for “status”."),
    ):
        page.goto(path)
        assert page.inner_text("#problem p") == said

    response = page.request.get("/v1/job", headers={"Authorization": f"Bearer {TOKEN}"})
    assert (response.status, response.json()) == (404, {"detail": "Not Found"})
    assert [path for path in app.openapi()["paths"] if is_page(path)] == []


def test_each_message_stands_at_its_field_until_it_is_put_right(page):
    page.goto("/new/probe")
    fill(page, [("base", "old.7z", b"7z"), HEAD, ("tests", "shot.png", PNG)], {"timeout": "long"})
    page.evaluate("for (const fold of document.querySelectorAll('details')) fold.open = false")

    press_submit(page)

    expect(page.locator("#field-base")).to_be_focused()
    expect(page.locator("#error-base")).to_be_in_viewport()
    assert page.locator(".error:visible").all_inner_texts() == [
        "old.7z cannot be unpacked; send a .zip or a .tar.gz instead.",
        "Enter a number, such as 120.",
    ]
    assert not scrolls_sideways(page)

    fill(page, [BASE], {"timeout": "9"})
    press_submit(page)

    expect(page.locator("#error-tests")).to_contain_text("Cannot run shot.png")
    assert page.locator("[aria-invalid]").evaluate_all("all => all.map(x => x.name)") == ["tests"]


def test_a_run_with_nowhere_to_play_is_refused_in_the_forms_words(page, idle_service):
    before = idle_service.jobs(1)
    page.goto("/new/replay")
    fill(page, [A_RUN], {})

    press_submit(page)

    expect(page.locator("#error-workspace")).to_contain_text("“Image”, “Image map” or “Workspace”")
    assert idle_service.jobs(1) == before


def test_a_studys_budgets_and_disclosures_are_previewed_without_a_job(page, idle_service):
    before = idle_service.jobs(1)
    page.goto("/new/research")
    fill(page, [("data", "points.csv.gz", b"1")], STUDIED)

    page.get_by_role("button", name="Preview").click()

    expect(page.locator("#preview")).to_contain_text("data/points.csv.gz")
    assert "The model's provider" in page.inner_text("#preview")
    assert not scrolls_sideways(page)
    assert idle_service.jobs(1) == before


@WITH_AND_WITHOUT_SCRIPT
def test_a_double_click_submits_once_and_cancels_for_good(browser, address, idle_service, script):
    with tab(browser, address, TOKEN, java_script_enabled=script) as page:
        before = len(idle_service.jobs(99))
        page.goto("/new/reproduce")
        page.set_input_files(
            "[name=study]", {"name": "a.zip", "mimeType": "", "buffer": A_STUDY[2]}
        )
        page.get_by_role("button", name="Submit the job").dblclick(delay=30)
        page.wait_for_selector("[data-stamp]")
        job = page.url.rpartition("/")[2]

        for place in (f"/jobs/{job}", "/?kind=reproduce"):
            idle_service.resume(job)
            resumed = len(idle_service.log.read(job, [JobResumed]))
            page.goto(place)
            # Time stands still on the next page, so that its click is always a double click's.
            page.get_by_role("button", name="Cancel").first.click(trial=True)
            devtools = page.context.new_cdp_session(page)
            devtools.send("Animation.setPlaybackRate", {"playbackRate": 0})
            with page.expect_navigation():
                page.get_by_role("button", name="Cancel").first.click()
            resume = page.get_by_role("button", name="Resume").first
            resume.click(force=True)
            devtools.send("Animation.setPlaybackRate", {"playbackRate": 1})
            resume.click(trial=True)

            assert page.url == address + place
            assert idle_service.status(job) is JobStatus.CANCELLED
            assert len(idle_service.log.read(job, [JobResumed])) == resumed
        assert len(idle_service.jobs(99)) == before + 1


def test_a_change_that_is_still_being_checked_is_not_shown_as_clear(page):
    submit_job(page, "probe", [BASE, HEAD], {})

    assert page.inner_text("#outcome") == "No proven findings so far"


def test_a_form_outlives_its_session_with_its_files(browser, address, idle_service):
    with tab(browser, address, TOKEN, viewport=PHONE) as page:
        page.goto("/new/reproduce")
        fill(page, [A_STUDY], {"title": "Kept"})
        page.context.clear_cookies()

        press_submit(page)
        page.get_by_role("button", name="Not now").click()
        press_submit(page)
        for token in ("wrong", TOKEN):
            page.get_by_label("Token", exact=True).fill(token)
            page.get_by_role("button", name="Sign in and send").dblclick()
            if token != TOKEN:
                expect(page.locator("dialog .error")).to_be_visible()
                assert not scrolls_sideways(page)

        page.wait_for_url("**/jobs/*")
        assert idle_service.jobs(1)[0].title == "Kept"


@pytest.mark.exhaustive
def test_without_script_a_reload_brings_the_form_back_after_signing_in(browser, address):
    with tab(browser, address, TOKEN, java_script_enabled=False) as page:
        page.goto("/new/research")
        page.get_by_label("Brief", exact=True).fill("A long brief")
        page.get_by_label("Budget").fill("1")
        page.context.clear_cookies()
        press_submit(page)
        expect(page.get_by_role("alert")).to_contain_text("Your session has ended")

        page.get_by_label("Token").fill(TOKEN)
        with page.context.expect_page() as other:
            page.get_by_role("button", name="Sign in").click()
        other.value.get_by_role("button", name="Sign out").wait_for()
        page.reload()

        assert page.get_by_label("Brief", exact=True).input_value() == "A long brief"


def test_a_reader_gets_no_buttons_and_only_the_submitter_gets_the_bundle(
    browser, address, idle_service
):
    tokens = Tokens(idle_service.log)
    rights = {"ann": Right.SUBMIT, "bob": Right.SUBMIT, "cy": Right.READ}
    ann, bob, cy = (tokens.create(name, can, "test").token for name, can in rights.items())
    with tab(browser, address, ann) as page:
        job = submit_job(page, "reproduce", [A_STUDY], {})
        assert page.inner_text(".who") == "ann · submit"
        assert page.request.get(f"{job}/bundle").status == 409
        idle_service.cancel(job.removeprefix("/jobs/"))
        assert page.request.get(f"{job}/bundle").status == 200

        for token in (bob, cy):
            page.request.post("/sign-in", form={"token": token}, max_redirects=0)
            page.goto(f"{job}/downloads")
            assert "only its submitter or an admin" in page.inner_text("#bundle")
            assert page.request.get(f"{job}/bundle").status == 403
        page.goto(job)
        assert page.locator("main button, a[href^='/new']").count() == 0
