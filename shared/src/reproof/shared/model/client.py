"""One exchange with the Messages API. It never retries, since each try needs its reservation."""

import math
import os
import re
import time
from contextlib import suppress
from typing import Any

import anthropic
import httpx2
from anthropic.lib.streaming import MessageStream

from reproof.shared.model.messages import ModelError, Prompt, Reply, Usage
from reproof.shared.text import tail

_SILENCE_SECONDS = 600
_RETRIED_STATUSES = (408, 409, 429)
# The API has no error type for this, so its words and those of compatible servers must do.
_TOO_LONG = re.compile(r"prompt is too long|context (size|length|limit|window)|request_too_large")


class CallError(ModelError):
    def __init__(
        self, problem: object, *, billed: bool, retry: bool = True, wait: float | None = None
    ) -> None:
        super().__init__(tail(str(problem) or type(problem).__name__, 3, 500))
        self.billed = billed
        """The model may have started work, so the call may have cost as much as it could."""
        self.retry = retry
        self.wait = wait
        """The seconds that the server asked us to wait."""
        self.too_long = not retry and _TOO_LONG.search(str(problem)) is not None


def api_key() -> str:
    """Only this variable: given no key, the package would look for profiles on the disk."""
    key = os.environ.get("ANTHROPIC_API_KEY", "").strip()
    if not key or not (key.isascii() and key.isprintable()):
        raise ModelError("a model is named, so ANTHROPIC_API_KEY must be set to a key")
    return key


def parameters(model: str, prompt: Prompt) -> dict[str, Any]:
    """All of the request but its messages."""
    request: dict[str, Any] = {"model": model, "max_tokens": prompt.max_tokens}
    if prompt.system:
        request["system"] = prompt.system
    if prompt.tools:
        request["tools"] = list(prompt.tools)
    if prompt.cache:
        request["cache_control"] = {"type": "ephemeral"}
    if prompt.answer:
        # Not `output_format`, with which the package raises on cut JSON before we see its usage.
        schema = anthropic.transform_schema(prompt.answer)
        request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    return request


def call(request: dict[str, Any], deadline: float = math.inf) -> Reply:
    """Always streamed, because a long reply would otherwise outlast the connection.

    It hangs up at `deadline`, a reading of the monotonic clock.
    """
    silence = min(_SILENCE_SECONDS, max(deadline - time.monotonic(), 1))
    with anthropic.Anthropic(
        api_key=api_key(),
        base_url=os.environ.get("ANTHROPIC_BASE_URL") or None,
        max_retries=0,
        timeout=anthropic.Timeout(silence, connect=10),
        open_telemetry=False,
    ) as client:
        try:
            with client.messages.stream(**request) as stream:
                return _read(stream, deadline)
        except anthropic.APIStatusError as error:
            status = error.status_code
            retry = status in _RETRIED_STATUSES or status >= 500
            raise CallError(error.message, billed=False, retry=retry, wait=_wait(error)) from error
        except anthropic.APIConnectionError as error:
            cause = error.__cause__
            unsent = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.UnsupportedProtocol
            problem = f"no answer from the model's server: {cause or error}"
            raise CallError(problem, billed=not isinstance(cause, unsent)) from error


def _read(stream: MessageStream[Any], deadline: float) -> Reply:
    try:
        for event in stream:
            if event.type == "content_block_delta" and time.monotonic() > deadline:
                raise TimeoutError("its time ran out")
        message = stream.get_final_message()
        content = [block.to_dict(exclude_none=True, warnings=False) for block in message.content]
        reply = Reply(content, message.stop_reason or "", _usage(message.usage))
        _ = reply.text, [(use["id"], use["name"], use["input"]) for use in reply.tool_calls]
    except Exception as error:
        # The package trusts the stream's shape, so a garbled one can raise nearly anything.
        raise CallError(f"the reply broke off: {error!r}", billed=True) from error
    if not reply.stop_reason:
        raise CallError("the reply ended before it was complete", billed=True)
    return reply


def _usage(reported: Any) -> Usage | None:
    """None if the server counted nothing, as some proxies do."""
    fresh, read, written, output = (
        max(0, getattr(reported, f"{name}_tokens", None) or 0)
        for name in ("input", "cache_read_input", "cache_creation_input", "output")
    )
    if not fresh + read + written:
        return None
    return Usage(
        input_tokens=fresh + read + written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output,
    )


def _wait(error: anthropic.APIStatusError) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(error.response.headers["retry-after"]))
    return None
