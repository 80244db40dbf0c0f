"""Compares a report with the calm run's, apart from what differs between any two runs."""

import json
import re

_NAMES = "job_id|probed_by|number|commit|(check|comment)_url|chain"
_MEASURES = r"(submitted|started|ended)_at|(\w+_)?(seconds|bytes)"
_MONEY = "models|cost_usd|budget_usd"  # a lost call is charged, and leaves less for later stages
_OF_ONE_RUN = re.compile(f"{_NAMES}|{_MEASURES}|{_MONEY}")
_IN_TEXT = (
    r"(?<=job-|run-)\d{5}",
    r"(?<=#)\d+( at \w+)?|(?<=pull request )\d+",
    r"\b[0-9a-f]{64}\b",
    r"(?<= in )\d+\.\d+(?=s\b)|(?<= at 0x)[0-9a-f]+",  # pytest's duration, and objects' addresses
)
_VARYING = re.compile("|".join(_IN_TEXT))


def differences(outcome, calm):
    return _differences("report", _comparable(outcome), _comparable(calm))


def _comparable(outcome):
    report = outcome.report
    found = {"its chain verifies": report["chain"]["verified"]}
    if outcome.job.variant == "tight":
        # Its tasks race for the money, and a call that a fault cut off has spent some of it.
        return found | {"verdicts": [case["verdict"] for case in report["cases"]]}
    # A call that a fault cut off is charged too, so each key's last answered call stands for it.
    by_use = (sorted(calls, key=lambda call: call.has_reply) for calls in outcome.calls().values())
    lost = [call for calls in by_use for call in calls[:-1]]
    charged = sum(call.micro_usd for call in lost)
    text = _VARYING.sub("N", json.dumps(report))
    return found | {
        **json.loads(text, object_hook=_without_keys_of_one_run),
        "cost, less the repeated calls": round(report["cost_usd"] * 1e6) - charged,
        "calls, less the repeated": sum(use["calls"] for use in report["models"]) - len(lost),
    }


def _without_keys_of_one_run(document):
    return {key: value for key, value in document.items() if not _OF_ONE_RUN.fullmatch(key)}


def _differences(path, got, wanted):
    if isinstance(got, dict) and isinstance(wanted, dict):
        for key in got | wanted:
            yield from _differences(f"{path}.{key}", got.get(key), wanted.get(key))
    elif isinstance(got, list) and isinstance(wanted, list) and len(got) == len(wanted):
        for index, pair in enumerate(zip(got, wanted, strict=True)):
            yield from _differences(f"{path}[{index}]", *pair)
    elif got != wanted:
        yield f"{path} is {got!r:.300}, and not {wanted!r:.300}"
