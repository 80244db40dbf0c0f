"""Does the jobs of one order, and writes a line for each answer as soon as it has it."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from . import calls, guards, survey, worlds
from .forks import answers


def main(order_file: str, answer_file: str) -> None:
    order = json.loads(Path(order_file).read_text())
    deadline = time.monotonic() + order["seconds"]
    guards.confine()
    if order["world"]:
        worlds.install(order["world"])
    for module in order["modules"]:
        with suppress(BaseException):  # the calls that need it will say so
            import_module(module)

    mode = order["mode"]
    if mode == "record":
        from .recording import record

        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        record(order["jobs"], order["modules"], Path(answer_file), order["seconds"])
        return
    work: Callable[[Any], Any]
    if mode == "survey":
        work, patience = survey.Survey().of, 15
    elif mode == "probe":
        import_module("pytest")
        work, patience = calls.run_probe, 3
    else:
        work, patience = calls.Caller(order["watched"], order["world"]).call, 2
    with Path(answer_file).open("wb", buffering=0) as file:
        for line in answers(order["jobs"], work, deadline, patience, order["apart"]):
            file.write(line)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # without waiting for threads that the project started
