"""Where findings come from when the caller brings none."""

from collections.abc import Callable
from pathlib import PurePosixPath

from reproof.prober.edited_tests import edited_tests
from reproof.prober.events import FindingsGathered, Function, Gatherer
from reproof.prober.findings import Finding, Source
from reproof.prober.imports import is_test
from reproof.prober.model.review import review
from reproof.prober.request import Probe
from reproof.prober.rig import Rig
from reproof.prober.runners.choice import Language, language_of
from reproof.prober.runners.pytest import Pytest
from reproof.prober.search import ChangedFunction, changed_functions, search
from reproof.prober.sides import SideError
from reproof.shared.text import printable

_EDITED_TESTS_SHARE = 0.25


def gather(rig: Rig) -> list[FindingsGathered]:
    """Each part is recorded as it ends, and a later attempt takes it from there."""
    task, request = rig.task, rig.task.request
    done = {event.gatherer: event for event in task.history(FindingsGathered) if event.complete}
    wanted: dict[Gatherer, tuple[bool | None, Callable[[], FindingsGathered]]] = {
        Gatherer.SEARCH: (request.search, lambda: _search(rig)),
        Gatherer.EDITED_TESTS: (
            request.search,
            lambda: edited_tests(rig, request.search_seconds * _EDITED_TESTS_SHARE),
        ),
        Gatherer.REVIEW: (request.review, lambda: review(rig)),
    }
    for gatherer, (is_wanted, run) in wanted.items():
        if is_wanted and gatherer not in done:
            done[gatherer] = _recorded(rig, gatherer) or run()
            task.record(done[gatherer])
    if not request.search and not request.tests and Gatherer.SEARCH not in done:
        task.record(_unsearched(rig, "The search is off."))
    return list(done.values())


def _recorded(rig: Rig, gatherer: Gatherer) -> FindingsGathered | None:
    """A rerun tries the same findings, since a search on a clock would not give them again."""
    original = rig.task.original
    events = original.events(FindingsGathered) if original else []
    return next((event for event in reversed(events) if event.gatherer is gatherer), None)


def _search(rig: Rig) -> FindingsGathered:
    task, change = rig.task, rig.change
    code = [name for name in change.files if language_of(name) and not is_test(name)]
    others = sum(language_of(name) is not Language.PYTHON for name in code)
    notes = [f"The search is for Python only, and left out {others} changed files."] * bool(others)
    if change.files and not code:
        notes = ["The search is for Python only, and the change edits no such code outside tests."]
    if others == len(code):
        return FindingsGathered(gatherer=Gatherer.SEARCH, notes=tuple(notes))
    try:
        sides = rig.sides(Pytest())
    except SideError as error:
        unsearched = _unsearched(rig, "The project could not be installed.")
        return unsearched.model_copy(update={"notes": (printable(str(error)), *notes)})

    task.note("Searching for inputs on which the sides differ")
    searched = search(task, sides, task.request.search_seconds)
    return FindingsGathered(
        gatherer=Gatherer.SEARCH,
        findings=tuple(
            Finding(
                id=f"search-{number}",
                source=Source.SEARCH,
                file=printable(found.file),
                line=found.line,
                message=printable(found.message),
                probe=Probe(
                    name=f"{PurePosixPath(found.file).stem[:40]}_{number}.py",
                    content=task.blobs.put(found.probe.encode()),
                ),
            )
            for number, found in enumerate(searched.differences, 1)
        ),
        notes=(*notes, *map(printable, searched.notes)),
        functions=tuple(_function(each, each.reason) for each in searched.functions),
    )


def _unsearched(rig: Rig, reason: str) -> FindingsGathered:
    functions = changed_functions(rig.change.base, rig.change.head)
    return FindingsGathered(
        gatherer=Gatherer.SEARCH, functions=tuple(_function(each, reason) for each in functions)
    )


def _function(changed: ChangedFunction, detail: str) -> Function:
    return Function(
        file=printable(changed.file),
        line=changed.line,
        name=printable(changed.name),
        exercised=changed.exercised,
        detail=printable(detail),
    )
