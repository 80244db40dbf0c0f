"""The real client, against the stand-in server."""

import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import pytest
from pydantic import Field

from reproof.shared.errors import ConflictError, InputError, ReproofError
from reproof.shared.jobs.context import budget, model_calls
from reproof.shared.jobs.context.model_calls import Cap, ModelCalls
from reproof.shared.jobs.events import ModelCallReserved
from reproof.shared.jobs.leases import Lease, TaskId
from reproof.shared.jobs.read_models.projector import rebuild
from reproof.shared.jobs.scheduling.startup import dispatching
from reproof.shared.jobs.scheduling.worker import Worker
from reproof.shared.log.verification import verify
from reproof.shared.model.messages import ModelError, Prompt, ToolDefinition, user
from reproof.shared.model.parts import TextPart, ToolResultPart
from reproof.shared.values import FrozenModel
from tests.support.job_services import ChoreDone, ChoreRequest, sql, types
from tests.support.real_parts.servers import eventually, free_port
from tests.support.stand_ins.model_server import MODEL, Refuses, Says

on_sqlite = pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
QUESTION = Prompt("Be brief.", [user("A question \ud800")], max_tokens=1000)
USAGE = {"input_tokens": 100, "output_tokens": 10}  # $0.0003 at $2 and $10 a million


class Answer(FrozenModel):
    number: int = Field(ge=0)


@pytest.fixture(autouse=True)
def asks_once(chores, model_server):
    chores.handler = lambda task: [ChoreDone(text=task.model.ask("ask", QUESTION).text)]


@pytest.fixture
def clock(monkeypatch):
    """Pauses between tries take no real time, and are added up in `waited`."""
    clock = SimpleNamespace(waited=0, sleep=time.sleep)
    clock.monotonic = lambda: time.monotonic() + clock.waited
    wait = ModelCalls._wait

    def skip(self, future, seconds=None):
        if seconds is None:
            return wait(self, future)
        clock.waited += seconds
        return None

    monkeypatch.setattr(model_calls, "time", clock)
    monkeypatch.setattr(ModelCalls, "_wait", skip)
    return clock


def run(service, job_id=None, **fields):
    job_id = job_id or service.submit(ChoreRequest(**{"model": MODEL, **fields}))
    Worker(service, service.settings).work(TaskId(job_id, "only"))
    return service.report(job_id)


def reserved(service, job_id):
    return [event.micro_usd / 1e6 for _, event in service.log.read(job_id, [ModelCallReserved])]


def test_a_call_is_charged_by_its_usage_and_kept_in_blobs(service, model_server):
    cached = {"cache_read_input_tokens": 1000, "cache_creation_input_tokens": 200}
    model_server.script = [Says("an answer", usage=USAGE | cached)]
    report = run(service)

    assert (report.done, report.cost_usd) == (("an answer",), 0.0009)
    assert (report.models[0].input_tokens, report.models[0].output_tokens) == (1300, 10)
    assert sql(service, "SELECT 1 FROM events WHERE body LIKE '%question%'") == []
    assert verify(service.log.database, service.blobs).blobs == 3


def test_a_retry_takes_recorded_replies_even_after_a_rebuild(service, chores, model_server):
    def handler(task):
        texts = [task.model.ask("ask", QUESTION).text for _ in range(task.lease.attempt)]
        if len(texts) == 1:
            raise ReproofError("interrupted")
        return [ChoreDone(text=text) for text in texts]

    chores.handler = handler
    model_server.script = [Says("first"), Says("second")]
    job_id = run(service).job_id
    rebuild(service.log.database, 60)
    service.resume(job_id)

    assert run(service, job_id).done == ("first", "second")
    assert len(model_server.requests) == 2


def test_workers_together_never_pass_the_budget_and_use_it_up(service, model_server):
    dearest = {"input_tokens": 2000, "output_tokens": 1000}  # $0.014
    model_server.script = lambda body: time.sleep(0.2) or Says("yes", usage=dearest)
    request = ChoreRequest(model=MODEL, budget_usd=0.05, tasks=tuple("abcdef"), jobs=6)
    job_id = service.submit(request)
    with dispatching(service, service.settings, job_id):
        eventually(lambda: service.status(job_id).is_final, "the job's end")

    report = service.report(job_id)
    assert (report.status, report.cost_usd) == ("budget_exceeded", 0.042)
    assert len(model_server.requests) == 3


def test_a_call_waits_for_reservations_that_will_shrink(service, model_server):
    model_server.script = lambda body: time.sleep(0.2) or Says("yes", usage=USAGE)
    job_id = service.submit(ChoreRequest(model=MODEL, budget_usd=0.02, tasks=tuple("abc"), jobs=3))
    with dispatching(service, service.settings, job_id):
        eventually(lambda: service.status(job_id).is_final, "the job's end")

    assert service.report(job_id).done == ("yes",) * 3
    assert sum(reserved(service, job_id)[:2]) > 0.02


@on_sqlite
def test_resume_can_raise_a_budget_and_only_raise_it(service, model_server):
    model_server.script = [Says("yes")]
    stopped = run(service, budget_usd=0.001)
    assert (stopped.status, model_server.requests) == ("budget_exceeded", [])
    for lower in (0.0001, float("nan")):
        with pytest.raises(InputError, match="only be raised"):
            service.resume(stopped.job_id, lower)

    service.resume(stopped.job_id, 1)
    report = run(service, stopped.job_id)
    assert (report.status, report.budget_usd) == ("completed", 1)
    with pytest.raises(ConflictError):
        service.resume(stopped.job_id, 2)


@on_sqlite
def test_overload_is_retried_at_no_charge(service, model_server):
    model_server.script = [Refuses(529), Refuses(429), Says("yes", usage=USAGE)]
    report = run(service)
    assert (report.done, report.cost_usd, report.models[0].failures) == (("yes",), 0.0003, 2)


@on_sqlite
def test_an_overload_is_retried_for_minutes_and_then_fails_the_task(service, model_server, clock):
    model_server.script = lambda body: Refuses(529)
    report = run(service)

    assert (report.status, report.cost_usd) == ("failed", 0)
    assert 280 < clock.waited <= 300
    assert 10 <= len(model_server.requests) <= 14
    assert "a scripted refusal" in report.failures[0].reason


@on_sqlite
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(service, model_server, clock):
    model_server.script = [Refuses(429, "100"), Refuses(429, "100"), Says("yes")]
    assert (run(service).done, clock.waited) == (("yes",), 200)

    model_server.script = [Refuses(429, "86400")]
    assert (run(service).status, clock.waited) == ("failed", 200)


@on_sqlite
@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "Your credit balance is too low"), (401, "bad key"), (404, "no such model")],
)
def test_a_refusal_fails_the_task_even_if_the_lane_expects_bad_replies(
    service, chores, model_server, status, message
):
    def handler(task):
        with suppress(ModelError):
            return [ChoreDone(text=task.model.ask("ask", QUESTION).text)]
        return []

    chores.handler = handler
    model_server.script = [Refuses(status, message=message), Says("yes")]
    report = run(service)
    assert (report.status, report.cost_usd, len(model_server.requests)) == ("failed", 0, 1)
    assert message in report.failures[0].reason

    service.resume(report.job_id)
    assert run(service, report.job_id).done == ("yes",)


@on_sqlite
def test_an_overload_before_any_token_is_free_and_waited_out(service, model_server, clock):
    overloads = [Says(breaks="error", before_tokens=True)] * 7
    model_server.script = [*overloads, Says("whole", usage=USAGE)]
    report = run(service)
    assert (report.done, report.cost_usd) == (("whole",), 0.0003)


@on_sqlite
def test_a_stream_that_ends_before_any_token_costs_only_its_prompt(service, model_server, clock):
    model_server.script = lambda body: Says(breaks="early", before_tokens=True)
    report = run(service)

    assert (report.status, len(model_server.requests)) == ("failed", 4)
    output = 1000 * 10 / 1e6
    assert report.cost_usd == pytest.approx(
        sum(r - output for r in reserved(service, report.job_id))
    )


@on_sqlite
@pytest.mark.parametrize("breaks", ["early", "error", "garbled"])
def test_a_broken_stream_is_no_reply_and_is_charged_in_full(service, model_server, breaks):
    model_server.script = [Says("half", breaks=breaks), Says("whole", usage=USAGE)]
    report = run(service)

    assert report.done == ("whole",)
    assert report.cost_usd == pytest.approx(reserved(service, report.job_id)[0] + 0.0003)


@on_sqlite
def test_a_reply_with_no_usage_is_charged_in_full(service, model_server):
    model_server.script = [Says("yes", usage={"input_tokens": 0, "output_tokens": 0})]
    report = run(service)
    assert [report.cost_usd] == reserved(service, report.job_id)
    assert report.models[0].calls_without_usage == 1


@on_sqlite
def test_a_server_that_is_not_there_fails_soon_and_costs_nothing(service, monkeypatch, clock):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{free_port()}")
    report = run(service)
    assert (report.status, report.cost_usd, report.models[0].calls) == ("failed", 0, 4)


def test_a_cancelled_call_counts_in_full_until_its_stale_attempt_settles(service, model_server):
    release = threading.Event()
    model_server.script = lambda body: release.wait(60) and Says("late", usage=USAGE)
    job_id = service.submit(ChoreRequest(model=MODEL))
    with dispatching(service, service.settings):  # leaving this waits for the task
        eventually(lambda: model_server.requests, "the call")
        service.cancel(job_id)
    assert [service.report(job_id).cost_usd] == reserved(service, job_id)

    release.set()
    eventually(lambda: "ModelCallSettled" in types(service, job_id), "the settlement")
    service.resume(job_id)
    report = run(service, job_id)
    assert (report.done, report.cost_usd) == (("late",), 0.0003)


def test_a_late_reply_is_used_by_an_attempt_that_was_about_to_ask_again(
    service, model_server, monkeypatch
):
    release, reserve = threading.Event(), budget.reserve
    model_server.script = lambda body: release.wait(60) and Says("late", usage=USAGE)
    job_id = service.submit(ChoreRequest(model=MODEL))
    with dispatching(service, service.settings):
        eventually(lambda: model_server.requests, "the call")
        service.cancel(job_id)

    def reserve_after_the_reply(*arguments):
        release.set()
        eventually(lambda: "ModelCallSettled" in types(service, job_id), "the settlement")
        return reserve(*arguments)

    monkeypatch.setattr(budget, "reserve", reserve_after_the_reply)
    service.resume(job_id)
    report = run(service, job_id)

    assert (report.done, report.cost_usd, len(model_server.requests)) == (("late",), 0.0003, 1)


@on_sqlite
@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Says('{"numb', stop_reason="max_tokens"), "stopped early (max_tokens)"),
        (Says({"number": 1}, stop_reason="refusal"), "stopped early (refusal)"),
        (Says({"number": -1}), "wrong form"),
        (Says("prose"), "wrong form"),
    ],
)
def test_an_unusable_answer_is_refused_and_still_paid(
    service, chores, model_server, reply, problem
):
    prompt = Prompt("", [user("A number?")], answer=Answer)
    chores.handler = lambda task: task.model.ask("ask", prompt).parse(Answer)
    model_server.script = [reply]
    report = run(service)

    assert problem in report.failures[0].reason
    assert report.cost_usd > 0


@on_sqlite
def test_a_conversation_goes_on_and_reserves_by_its_counted_tokens(service, chores, model_server):
    tools = [ToolDefinition(name="shell", description="Run it.", parameters={"type": "object"})]

    def handler(task):
        messages = [user("long " * 20_000)]
        reply = task.model.ask("talk", Prompt("", messages, 100, tools=tools, cache=True))
        [use] = reply.tool_calls
        result = ToolResultPart(call_id=use.id, content=[TextPart(text=use.arguments["run"])])
        messages += [reply.as_message(), user([result])]
        reply = task.model.ask("talk", Prompt("", messages, 100, tools=tools, cache=True))
        return [ChoreDone(text=reply.text)]

    chores.handler = handler
    model_server.script = [Says(" ", tools=[("shell", {"run": "ls"})]), Says("done")]
    report = run(service)

    first, second = reserved(service, report.job_id)
    assert report.done == ("done",)
    assert report.cost_usd / 2 < second < first / 3


@on_sqlite
def test_nothing_is_called_without_a_name_a_price_and_a_key(service, model_server, monkeypatch):
    assert "--model" in run(service, model=None).failures[0].reason
    with pytest.raises(InputError, match="REPROOF_MODEL_PRICES=unheard-of=INPUT/OUTPUT"):
        run(service, model="unheard-of")
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    assert "ANTHROPIC_API_KEY" in run(service).failures[0].reason
    assert model_server.requests == []


@on_sqlite
def test_a_prompt_that_is_dear_by_its_bytes_is_counted_by_the_server(service, chores, model_server):
    prompt = Prompt("", [user("word " * 40_000)], 1000)  # $0.41 by its bytes, and $0.10 in fact
    chores.handler = lambda task: [ChoreDone(text=task.model.ask("ask", prompt).text)]
    model_server.script = lambda body: Says("yes", usage={"output_tokens": 1000})
    report = run(service, budget_usd=0.12)
    assert 0.11 < report.cost_usd <= reserved(service, report.job_id)[0] <= 0.12

    model_server.can_count = False
    assert run(service, budget_usd=0.12).status == "budget_exceeded"


@on_sqlite
@pytest.mark.parametrize("model", [MODEL, "openai:gpt-6-sol"])
def test_a_budget_is_nearly_all_spent_and_a_reply_that_it_cut_is_asked_again(
    service, chores, model_server, model
):
    def reply(body):
        fits = body.get("max_tokens", body.get("max_completion_tokens")) >= 4000
        ending = "end_turn" if fits else "max_tokens"
        return Says(ending, stop_reason=ending, usage={"output_tokens": 4000})

    prompt = Prompt("", [user("A question")])  # its 16,000 tokens could cost $0.16
    chores.handler = lambda task: [ChoreDone(text=task.model.ask("a", prompt).text) for _ in "abc"]
    model_server.script = reply
    report = run(service, model=model, budget_usd=0.1)
    assert (report.status, len(model_server.requests)) == ("budget_exceeded", 3)
    assert 0.09 < report.cost_usd <= 0.1

    service.resume(report.job_id, 1)
    assert run(service, report.job_id).done == ("end_turn",) * 3
    assert len(model_server.requests) == 4


@on_sqlite
def test_a_call_that_waits_for_budget_begins_no_writes(service, model_server, monkeypatch):
    pauses, writes, pause, transaction = [], [], budget._pause, Lease.transaction
    monkeypatch.setattr(budget, "_WAIT_SECONDS", 0.005)
    monkeypatch.setattr(budget, "_pause", lambda lease: pauses.append(len(writes)) or pause(lease))
    monkeypatch.setattr(Lease, "transaction", lambda self: writes.append(1) or transaction(self))

    def reply(body):
        eventually(lambda: len(pauses) > 10, "the other call's wait")
        return Says("yes", usage=USAGE)

    model_server.script = reply
    job_id = service.submit(ChoreRequest(model=MODEL, budget_usd=0.02, tasks=tuple("ab"), jobs=2))
    with dispatching(service, service.settings, job_id):
        eventually(lambda: service.status(job_id).is_final, "the job's end")

    assert service.report(job_id).done == ("yes",) * 2
    assert pauses[0] == pauses[10]


@on_sqlite
def test_a_model_that_allows_shorter_replies_is_asked_for_them(service, chores, model_server):
    too_high = Refuses(400, message="'max_tokens' is too large for the maximum context length")
    model_server.script = lambda body: too_high if body["max_tokens"] > 4096 else Says("yes")
    chores.handler = lambda task: [
        ChoreDone(text=task.model.ask("a", Prompt("", [user("?")])).text)
    ]

    assert run(service).done == ("yes",)
    assert [body["max_tokens"] for body in model_server.requests] == [16_000, 8000, 4000]


@on_sqlite
def test_a_reply_that_outlasts_its_cap_is_dropped_and_charged_in_full(
    service, chores, model_server
):
    chores.handler = lambda task: task.model.ask("ask", QUESTION, cap=Cap(10**6, seconds=0.5))
    model_server.script = lambda body: time.sleep(0.6) or Says("late", usage=USAGE)
    report = run(service)

    assert "no time is left" in report.failures[0].reason
    assert [report.cost_usd] == reserved(service, report.job_id)
