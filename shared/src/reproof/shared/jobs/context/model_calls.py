"""A task's model calls. Each is reserved, made and settled; a stored reply is always reused."""

import math
import random
import secrets
import threading
import time
from collections import Counter
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from sqlalchemy import select

from reproof.shared.blobs import Blob, BlobStore
from reproof.shared.errors import InputError
from reproof.shared.jobs.context import budget
from reproof.shared.jobs.context.sized_call import SizedCall
from reproof.shared.jobs.events import ModelCallReserved, ModelCallSettled, ProgressNoted
from reproof.shared.jobs.leases import Lease, StaleAttemptError
from reproof.shared.jobs.read_models.tables import model_calls
from reproof.shared.log.database import DatabaseError
from reproof.shared.log.events import canonical
from reproof.shared.log.record import Record
from reproof.shared.model import stored
from reproof.shared.model.messages import (
    ContextFullError,
    ModelError,
    ModelUnavailableError,
    OutOfTimeError,
    Prompt,
    Reply,
    StopReason,
)
from reproof.shared.model.prices import Price
from reproof.shared.model.providers.protocol import CallError, Charge
from reproof.shared.model.tokens import Exchange
from reproof.shared.settings import Settings
from reproof.shared.text import printable

_MAX_BROKEN_TRIES = 4
_LONGEST_WAIT_SECONDS = 60
_MOST_SECONDS_A_TOKEN = 1
_CANCEL_CHECK_SECONDS = 0.25
_CUT = "the budget ran out before the model's reply ended"


@dataclass(frozen=True)
class Cap:
    """Cost and time limits for one `ask` and its retries. The reply is shortened to fit."""

    micro_usd: int
    seconds: float


class ModelCalls:
    """Calls a model for a task. Threads may share it if each uses its own phases."""

    def __init__(
        self,
        lease: Lease,
        name: str | None,
        blobs: BlobStore,
        settings: Settings,
        original: Record | None = None,
    ) -> None:
        self.name = name
        """The request's model, or None if the job must run without one."""
        self._lease = lease
        self._blobs = blobs
        self._settings = settings
        self._original = original
        self._ordinals: Counter[str] = Counter()
        self._last: dict[str, Exchange] = {}

    def ask(
        self, phase: str, prompt: Prompt, *, model: str | None = None, cap: Cap | None = None
    ) -> Reply:
        """Return the phase's next reply, from the log if an earlier attempt already got it.

        `model` overrides the request's model. Raises `ModelError`, `ModelUnavailableError` or
        `BudgetExceededError`.
        """
        self._ordinals[phase] += 1
        hide = self._lease.mask.hide_in
        prompt = replace(prompt, system=hide(prompt.system), messages=hide(prompt.messages))
        if self._original is not None:
            return self._replayed(self._original, phase)
        reply = None
        while reply is None:
            with suppress(budget.AlreadyAnsweredError):
                reply = self._recorded(phase) or self._fresh(phase, prompt, model or self.name, cap)
        self._last[phase] = Exchange(replace(prompt, messages=tuple(prompt.messages)), reply)
        return reply

    def _recorded(self, phase: str) -> Reply | None:
        with self._lease.log.database.reading() as connection:
            address = budget.reply_to(connection, self._lease, phase, self._ordinals[phase])
        return self._reply(address) if address else None

    def _replayed(self, original: Record, phase: str) -> Reply:
        """Return the recorded job's reply. If it made no such call, a limit had stopped it."""
        key = self._lease.id.task, phase, self._ordinals[phase]
        settled = {event.call: event for event in original.events(ModelCallSettled)}
        calls = (
            e for e in original.events(ModelCallReserved) if (e.task, e.phase, e.ordinal) == key
        )
        ends = [settled[event.call] for event in calls if event.call in settled]
        if replies := [end.reply for end in ends if end.reply]:
            return self._reply(replies[-1])
        if ends and ends[-1].out_of_budget:
            raise budget.BudgetExceededError(_CUT)
        if ends:
            failure = ContextFullError if ends[-1].too_long else ModelError
            raise failure(f"the recorded call failed: {ends[-1].error}")
        raise budget.BudgetExceededError(
            "the recorded job made no such call, and a rerun makes none"
        )

    def _reply(self, address: Blob) -> Reply:
        return stored.load_reply(self._blobs.get(address))

    def _fresh(self, phase: str, prompt: Prompt, name: str | None, cap: Cap | None) -> Reply:
        if name is None:
            raise InputError("this needs a model; name one with --model or REPROOF_MODEL")
        call = SizedCall(
            name, prompt, Price(name, self._settings.model_prices), self._last.get(phase)
        )
        call.check_settings()
        deadline = time.monotonic() + (cap.seconds if cap else math.inf)
        remaining = cap.micro_usd if cap else None
        give_up_at, broken_tries = math.inf, 0
        for tries in count(1):
            if time.monotonic() >= deadline:
                break
            if remaining is not None:
                call.shorten(remaining, "is left for it")
            call_id = self._reserve(phase, call)
            exchange: Future[Reply] = Future()
            arguments = call, call_id, deadline, exchange
            # Call on a thread, so that cancelling need not wait. A late reply is still stored.
            threading.Thread(target=self._exchange, args=arguments, daemon=True).start()
            with self._lease.watchdog.waiting(call.reply_tokens * _MOST_SECONDS_A_TOKEN):
                self._wait(exchange)
            try:
                return exchange.result()
            except CallError as error:
                failure = error
            if failure.reply_limit_too_high and call.halve_reply():
                continue
            if failure.too_long:
                raise ContextFullError(f"the prompt is too long for {name}: {failure}")
            if failure.bad_prompt:
                raise ModelError(f"the call to {name} failed: {failure}")
            if remaining is not None:
                remaining -= call.price.of(failure.charge.of(call.most))
            now = time.monotonic()
            if now >= deadline:
                break
            # Waiting is free while the server is busy, or restarts after it has answered before.
            # Other failures cost money or suggest a wrong address, so they get only a few tries.
            free = failure.charge is Charge.NOTHING
            broken_tries += not (free and (failure.busy or self._last))
            give_up_at = min(give_up_at, now + self._settings.model_retry_seconds)
            backoff = min(2.0 ** (tries - 2), _LONGEST_WAIT_SECONDS) * random.uniform(0.75, 1)
            if (
                not failure.retry
                or broken_tries >= _MAX_BROKEN_TRIES
                or now + failure.wait >= give_up_at
            ):
                after = f" {tries} times" if tries > 1 else ""
                raise ModelUnavailableError(f"the call to {name} failed{after}: {failure}")
            pause = min(max(backoff, failure.wait), give_up_at - now, deadline - now)
            self._note(f"Calling {name} again in {math.ceil(pause)} s: {failure}")
            with self._lease.watchdog.waiting(pause):
                self._wait(Future(), pause)
        raise OutOfTimeError(f"no time is left for a call to {name}")

    def _reserve(self, phase: str, call: SizedCall) -> str:
        """Reserve the call's greatest cost, with a shorter reply if the budget is nearly spent."""
        call.tighten(budget.left(self._lease))
        while True:
            parameters = call.request
            reservation = ModelCallReserved(
                task=self._lease.id.task,
                attempt=self._lease.attempt,
                call=secrets.token_hex(8),
                phase=phase,
                ordinal=self._ordinals[phase],
                model=call.name,
                messages=tuple(map(self._store, parameters.pop("messages"))),
                parameters=self._store(parameters),
                micro_usd=call.cost,
            )
            if budget.reserve(self._lease, reservation):
                return reservation.call
            left = budget.left_when_idle(self._lease)
            call.is_cut_to_budget |= call.shorten(left, "of the budget is left")

    def _exchange(
        self, call: SizedCall, call_id: str, deadline: float, result: Future[Reply]
    ) -> None:
        try:
            result.set_result(self._send(call, call_id, deadline))
        except Exception as error:  # noqa: BLE001 - raised again in the task's own thread
            result.set_exception(error)

    def _send(self, call: SizedCall, call_id: str, deadline: float) -> Reply:
        """Make one try, and settle its cost however it ends."""
        settled = partial(ModelCallSettled, call=call_id)
        try:
            reply = call.provider.send(call.request, deadline, self._lease.watchdog.note_progress)
        except CallError as error:
            cost = call.price.of(error.charge.of(call.most))
            self._settle(settled(micro_usd=cost, error=str(error), too_long=error.too_long))
            raise
        usage, cost = reply.usage, call.price.of(reply.usage or call.most)
        if call.is_cut_to_budget and reply.stop_reason is StopReason.LENGTH:
            # The model is not at fault. If this reply were kept, a resumed job would reuse it.
            self._settle(settled(micro_usd=cost, usage=usage, error=_CUT, out_of_budget=True))
            raise budget.BudgetExceededError(_CUT)
        blob = self._blobs.put(stored.dump(reply).encode())
        self._settle(settled(micro_usd=cost, reply=blob, usage=usage))
        return reply

    def _note(self, message: str) -> None:
        task, attempt = self._lease.id.task, self._lease.attempt
        self._lease.append(ProgressNoted(task=task, attempt=attempt, message=printable(message)))

    def _settle(self, settlement: ModelCallSettled) -> None:
        """Record the call's cost. Even a stale attempt may do this, as the money is spent."""
        log, deadline = self._lease.log, time.monotonic() + _LONGEST_WAIT_SECONDS
        job_id = self._lease.id.job_id
        settled = select(model_calls.c.settled).filter_by(job_id=job_id, call=settlement.call)
        while True:
            try:
                with log.transaction() as transaction:
                    # An earlier commit may have succeeded even though its confirmation was lost.
                    if not transaction.connection.scalar(settled):
                        transaction.append(job_id, settlement)
                return
            except DatabaseError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)  # the reply was paid for, so wait for the database to restart

    def _wait(self, future: Future[Reply], seconds: float = float("inf")) -> None:
        deadline = time.monotonic() + seconds
        while not future.done() and (left := deadline - time.monotonic()) > 0:
            if self._lease.is_lost():
                raise StaleAttemptError
            wait([future], min(left, _CANCEL_CHECK_SECONDS))

    def _store(self, document: object) -> Blob:
        return self._blobs.put(canonical(document).encode())
