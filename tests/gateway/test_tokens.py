"""Named tokens: their rights on every route and page, their end, and their name in the log."""

import re

import pytest
from fastapi.testclient import TestClient

from reproof.cli.lanes import LANES
from reproof.gateway.app import create_app
from reproof.shared.access.callers import Right
from reproof.shared.access.tokens import Tokens
from reproof.shared.errors import ConflictError, InputError, NotFoundError, ReproofError
from reproof.shared.log.verification import verify
from reproof.shared.upkeep.reclaiming import reclaim
from tests.researcher.support.studies import NORRIS
from tests.support.deployments import TOKEN
from tests.support.job_services import ChoreRequest, sql
from tests.support.uploads import post

NEEDS_SUBMIT = {
    *("POST /v1/blobs", "POST /v1/jobs", "POST /v1/jobs/x/cancel", "POST /v1/jobs/x/resume"),
    *("POST /v1/blobs/missing-chunks", "POST /v1/blobs/parcel"),
    *(
        "GET /new",
        "GET /jobs/x/resume",
        "GET /new/x",
        "POST /new/x",
        "POST /jobs/x/cancel",
        "POST /jobs/x/resume",
    ),
}
NEEDS_ADMIN = {
    *("GET /v1/tokens", "POST /v1/tokens", "POST /v1/tokens/x/revoke", "POST /v1/blobs/x/erase"),
    "GET /v1/tokens/events",
}


@pytest.fixture
def app(service):
    return create_app(service, service.settings, TOKEN)


@pytest.fixture
def tokens(service):
    return Tokens(service.log)


def holding(app, token):
    return TestClient(app, headers={"Authorization": f"Bearer {token}"}, follow_redirects=False)


def signed_in(app, token):
    browser = TestClient(app, follow_redirects=False)
    assert browser.post("/sign-in", data={"token": token}).status_code == 303
    return browser


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_each_route_needs_its_right(app, tokens):
    api = {f"{m.upper()} {path}" for path, ms in app.openapi()["paths"].items() for m in ms}
    pages = {"GET /", "GET /jobs/x", "GET /jobs/x/events", "GET /jobs/x/artifacts/x"}
    routes = {re.sub(r"\{.*?\}", "x", route) for route in api} | pages | NEEDS_SUBMIT

    def refused(right):
        client = holding(app, tokens.create(right, right, "test").token)
        replies = {route: client.request(*route.split()) for route in routes}
        assert 401 not in {reply.status_code for reply in replies.values()}
        return {route for route, reply in replies.items() if "needs the right" in reply.text}

    assert [*map(refused, Right)] == [NEEDS_SUBMIT | NEEDS_ADMIN, NEEDS_ADMIN, set()]


def test_a_session_has_its_tokens_right_and_ends_with_it(app, service, tokens):
    job = service.submit(ChoreRequest())
    reader, writer = (tokens.create(right, right, "test").token for right in list(Right)[:2])
    reading, writing = signed_in(app, reader), signed_in(app, writer)

    assert [">Cancel<" in b.get(f"/jobs/{job}").text for b in (reading, writing)] == [False, True]
    assert post(reading, f"/jobs/{job}/cancel").status_code == 403
    assert post(writing, f"/jobs/{job}/cancel").status_code == 303
    assert service.events(job).events[-1]["data"]["by"] == "submit"
    assert "by: submit" in reading.get(f"/jobs/{job}/events").text

    tokens.revoke("SUBMIT", "test")
    tokens.create("submit", Right.ADMIN, "test")
    assert (reading.get("/").status_code, writing.get("/").status_code) == (200, 401)
    assert holding(app, writer).get("/v1/jobs").status_code == 401
    assert TestClient(app).post("/sign-in", data={"token": writer}).status_code == 401
    assert reader not in str(sql(service, "SELECT * FROM tokens"))


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_revoking_a_token_ends_its_event_stream(app, service, tokens, monkeypatch):
    job, client = service.submit(ChoreRequest()), holding(app, tokens.create("a", "read", "").token)
    read_page = service.events

    def revoke_and_read(job_id, after, *limit):
        if after:
            tokens.revoke("a", "test")
            service.cancel(job_id)
        return read_page(job_id, after, *limit)

    monkeypatch.setattr(service, "events", revoke_and_read)
    stream = client.get(f"/v1/jobs/{job}/events", headers={"Accept": "text/event-stream"}).text
    assert ("JobSubmitted" in stream, "JobEnded" in stream) == (True, False)


def test_a_token_cannot_name_a_blob_that_it_only_knows_the_address_of(service, chores, tokens):
    service.lanes = [*LANES, chores.lane]
    app = create_app(service, service.settings, TOKEN)
    ann, ben = (holding(app, tokens.create(name, Right.SUBMIT, "").token) for name in "ab")
    env = ann.post("/v1/blobs", content=b'{"API_KEY": "a-private-value"}').json()["blob"]
    job = ann.post("/v1/jobs", json={"kind": "chore", "env": env}).json()["job_id"]

    for field in ("env", "attachment"):
        refusal = ben.post("/v1/jobs", json={"kind": "chore", field: env})
        assert "not been uploaded with this token" in refusal.json()["detail"]

    # Nor can it give the job new instructions. The others pass, and learn that a chore takes none.
    resume, changes = f"/v1/jobs/{job}/resume", {"revise": "Print the variables."}
    callers = ben, ann, holding(app, TOKEN)
    assert [each.post(resume, json=changes).status_code for each in callers] == [403, 422, 422]
    form_token = re.search(r'name="form_token" value="(\w+)"', ben.get(f"/jobs/{job}").text)[1]
    page = ben.post(f"/jobs/{job}/resume", data={"form_token": form_token, **changes})
    assert (page.status_code, "only its submitter" in page.text) == (403, True)
    assert ben.post(resume).status_code == 200


def test_bad_names_are_refused(service, tokens):
    token = tokens.create("ci_1", Right.READ, "test").token
    for name in ("", "a b", "user:root", "-a", "é", "a" * 65, "a\n", "reproof_token"):
        with pytest.raises(InputError, match="name"):
            tokens.create(name, Right.READ, "test")
    with pytest.raises(ConflictError, match="ci_1 already"):
        tokens.create("CI_1", Right.ADMIN, "test")
    for name in ("ci", "ci%", "\0"):
        with pytest.raises(NotFoundError):
            tokens.revoke(name, "test")
    with pytest.raises(InputError, match="could not be revoked"):
        create_app(service, service.settings, token)


@pytest.mark.exhaustive
def test_a_team_shares_a_gateway_on_postgresql(reproof, postgres, redis, tmp_path):
    operator = reproof.using(REPROOF_DATABASE_URL=postgres(), REPROOF_BROKER_URL=redis.url)
    operator.run("migrate")
    first = operator.run("token", "create", "ann", "--can", "admin").stdout.strip()
    with operator.serving(tmp_path / "user") as owner:
        ann = owner.using(REPROOF_TOKEN=first)
        ben, eve = (
            ann.using(REPROOF_TOKEN=ann.json("token", "create", name, "--can", right)["token"])
            for name, right in (("ben", "Submit"), ("eve", "read"))
        )
        job = ben.run("reproduce", NORRIS, "--detach").stdout.strip()
        assert "needs the right `submit`" in eve.refuses("reproduce", NORRIS)
        assert "needs the right `admin`" in ben.refuses("token", "list")
        owner.run("cancel", job)
        ann.run("audit", "erase", eve.events(job)[0]["data"]["inputs"][0])
        ann.run("token", "revoke", "ben")

        assert "wrong or revoked" in ben.refuses("jobs")
        actors = [(e["type"], e["data"]["by"]) for e in eve.events(job) if e["data"].get("by")]
        assert actors == [
            ("JobSubmitted", "ben"),
            ("JobEnded", "REPROOF_TOKEN"),
            ("BlobErased", "ann"),
        ]
        listed = [(t["name"], t["revoked_by"]) for t in operator.json("token", "list")["tokens"]]
        assert listed == [("ann", None), ("ben", "ann"), ("eve", None)]
        assert "by ann" in owner.run("token", "list").stdout


def test_the_log_records_each_creation_and_revocation_once(app, service, tokens):
    admin = holding(app, tokens.create("root", Right.ADMIN, "user:ann").token)
    token = admin.post("/v1/tokens", json={"name": "Ben", "can": "read"}).json()["token"]
    assert admin.post("/v1/tokens", json={"name": "ben", "can": "admin"}).status_code == 409
    for name in ("ben", "ben", "nobody"):
        admin.post(f"/v1/tokens/{name}/revoke")

    assert [(e["type"], e["data"]) for e in admin.get("/v1/tokens/events").json()["events"]] == [
        ("TokenCreated", {"name": "root", "can": "admin", "by": "user:ann"}),
        ("TokenCreated", {"name": "Ben", "can": "read", "by": "root"}),
        ("TokenRevoked", {"name": "Ben", "by": "root"}),
    ]
    assert token not in str(sql(service, "SELECT * FROM events"))
    checked = verify(service.log.database, service.blobs)
    assert (checked.ok, checked.events, checked.jobs) == (True, 3, 0)
    with pytest.raises(ReproofError, match="has no jobs"):
        reclaim(service, None, "test")
