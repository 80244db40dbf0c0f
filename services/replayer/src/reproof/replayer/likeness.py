"""Whether a replayed step failed for the recorded reason. No I/O."""

import re

from reproof.replayer.signatures import find_signature, stable_lines
from reproof.replayer.trajectory import Step
from reproof.shared.sandbox.interface import Outcome
from reproof.shared.text import printable

_PYTEST_REASON = re.compile(r"^(?:FAILED|ERROR) (\S+) - (\w+)", re.MULTILINE)


def fails_alike(step: Step, run: Outcome) -> bool:
    recorded, replayed = step.signature, find_signature(run.text, step.returncode)
    if recorded is None or not recorded.signs:
        # Any failure can exit 1 and end on a stock message, so here all the output must agree.
        return recorded == replayed and _same_lines(step, run)
    if replayed is None or replayed.last != recorded.last or not _same_reasons(step, run):
        return False
    if step.truncated:
        # The replay may show more, from the part that was cut.
        return set(recorded.signs) <= set(replayed.signs)
    return recorded.main == replayed.main and set(recorded.signs) == set(replayed.signs)


def _same_reasons(step: Step, run: Outcome) -> bool:
    """Pytest cuts a summary's reason to the terminal's width, so only its first word counts."""
    recorded = dict(_PYTEST_REASON.findall(printable(step.output)))
    return all(
        word.startswith(recorded.get(test, "")) or recorded[test].startswith(word)
        for test, word in dict(_PYTEST_REASON.findall(printable(run.text))).items()
    )


def _same_lines(step: Step, run: Outcome) -> bool:
    """In any order: listings and the two streams' interleaving vary."""
    recorded, replayed = stable_lines(step.output), stable_lines(run.text)
    if step.truncated:
        return bool(recorded) and set(recorded) <= set(replayed) and replayed[-1] in recorded
    return sorted(recorded) == sorted(replayed)
