"""The webhook at 100 deliveries a second, beside pings, which commit nothing.

    python -m benchmarks.webhook [--seconds N]

Deliveries leave on a fixed schedule, and each is timed from when it was due. Half open a pull
request, and half push to one, which also cancels a job. It exits 1 unless the 99th percentile is
under 250 ms and each delivery has its job in the log.
"""

import argparse
import asyncio
import hashlib
import json
import statistics
import sys
import time

import httpx

from benchmarks.cluster import operator
from benchmarks.environment import isolate
from tests.support.deployments import Reproof
from tests.support.github_deliveries import SECRET, deliver, pull

RATE, TARGET_SECONDS = 100, 0.25
_PADDING = {f"unread_{number}": f"https://example.invalid/{number:060}" for number in range(230)}
"""Brings a payload to some 25 KB, as GitHub's are."""


def payload(number: int) -> bytes:
    head = hashlib.sha1(str(number).encode()).hexdigest()
    action = "synchronize" if number % 2 else "opened"
    return json.dumps(pull(head, action, at=number % 2, number=number // 2 + 1) | _PADDING).encode()


async def send(url: str, event: str, bodies: list[bytes]) -> list[tuple[float, httpx.Response]]:
    async with httpx.AsyncClient(base_url=url, timeout=30, trust_env=False) as client:
        start = time.perf_counter() + 0.5

        async def one(number: int) -> tuple[float, httpx.Response]:
            due = start + number / RATE
            await asyncio.sleep(due - time.perf_counter())
            response = await deliver(client, bodies[number], event)
            return time.perf_counter() - due, response

        return await asyncio.gather(*map(one, range(len(bodies))))


def measure(url: str, event: str, bodies: list[bytes]) -> tuple[float, list[httpx.Response]]:
    times, responses = zip(*asyncio.run(send(url, event, bodies)), strict=True)
    percentiles = statistics.quantiles(times, n=100, method="inclusive")
    print(f"{event:13} median{percentiles[49] * 1000:7.1f} ms, p99{percentiles[98] * 1000:7.1f} ms")
    return percentiles[98], list(responses)


def all_jobs(user: Reproof) -> set[str]:
    jobs = page = user.json("jobs", "--limit=1000")["jobs"]
    while page := user.json("jobs", "--limit=1000", f"--before={page[-1]['position']}")["jobs"]:
        jobs = jobs + page
    return {job["job_id"] for job in jobs}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    bodies = [payload(number) for number in range(RATE * parser.parse_args().seconds)]
    isolate()

    # No worker runs, so the jobs pile up and nothing calls GitHub.
    github = {"WEBHOOK_SECRET": SECRET, "TOKEN": "unused", "API_URL": "http://127.0.0.1:9"}
    settings = {f"REPROOF_GITHUB_{name}": value for name, value in github.items()}
    with operator(**settings) as server, server.serving(server.home.with_name("user")) as user:
        url = user.env["REPROOF_GATEWAY_URL"]
        measure(url, "ping", bodies[: 5 * RATE])
        p99, responses = measure(url, "pull_request", bodies)
        accepted = {reply.json()["job_id"] for reply in responses if reply.status_code == 202}
        lost = len(bodies) - len(accepted & all_jobs(user))
        server.run("audit", "verify")
    print(f"{lost} of {len(bodies):,} deliveries have no job")
    return 0 if p99 < TARGET_SECONDS and not lost else 1


if __name__ == "__main__":
    sys.exit(main())
