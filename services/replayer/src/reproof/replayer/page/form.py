"""The forms for a replay and a bisection. Neither takes a checks file, which names paths."""

from typing import Any

from reproof.replayer.bisect.request import upload_sources
from reproof.replayer.corpus.catalogue import Catalogue
from reproof.replayer.corpus.enumeration import Wanted, enumerate_cases
from reproof.replayer.corpus.labels import parse_claim
from reproof.replayer.corpus.layout import Corpus
from reproof.replayer.corpus.reading import Staging
from reproof.replayer.formats import trajectory_id
from reproof.shared.blobs import Uploader
from reproof.shared.errors import InputError
from reproof.shared.pages.forms import Answers, Control, Field, Form, Group, model_fields

_RUNS = Group(
    "The runs",
    (
        Field(
            "trajectories",
            "Trajectories",
            Control.FOLDER,
            "One or more files, or a corpus as a .zip or .tar.gz.",
            required=True,
        ),
        Field("workspace", "Workspace", Control.FOLDER, "The files that the agent began with."),
    ),
)
_STAGING = (
    Field("cwd", "Working directory", help="In place of the recorded one.", example="/workspace"),
    Field("step_timeout", "Seconds for each step", Control.NUMBER, "In place of the recorded."),
    Field("case_filter", "Only ids that contain"),
)
_FIXES = (("", "No"), ("one-shot", "Once"), ("loop", "In a loop"))


def _catalogue(answers: Answers) -> tuple[str, Catalogue]:
    (folder,) = answers.uploads["trajectories"]
    entries = list(folder.iterdir())
    alone = len(entries) == 1 and entries[0].is_file()
    corpus = Corpus(entries[0] if alone else folder, labels=answers.path("labels"))
    staging = Staging(
        image=answers.texts.get("image") or answers.settings.default_image,
        workspace=answers.path("workspace"),
        cwd=answers.texts.get("cwd"),
    )
    title = trajectory_id(corpus.path) if alone else folder.name
    return title, Catalogue([corpus], staging, answers.texts.get("case_filter"))


def _read_replay(answers: Answers, uploader: Uploader) -> dict[str, Any]:
    claims = [parse_claim(word) for word in answers.words("at")]
    if claims and answers.path("labels"):
        raise InputError("the steps and the labels both say what to try; give one or the other")
    if "fix" in answers.texts and not (answers.texts.get("model") or answers.settings.model):
        raise InputError("fixes from a model need a model, and the gateway names none")
    title, catalogue = _catalogue(answers)
    return {
        "title": title,
        "fix_commands": answers.lines("fix_commands"),
        **answers.given("fix", "fix_attempts", "check", "signature", "step_timeout"),
        **enumerate_cases(catalogue, Wanted(claims), uploader),
    }


def _read_bisect(answers: Answers, uploader: Uploader) -> dict[str, Any]:
    title, catalogue = _catalogue(answers)
    sources = upload_sources(catalogue, answers.texts["check"], {}, uploader)
    return {"title": title, **answers.given("step_timeout"), **sources}


REPLAY_FORM = Form(
    "Replay agents' runs up to a step, and see whether they fail there as recorded.",
    (
        _RUNS,
        Group(
            "What to try",
            (
                Field("at", "Steps", help="With commas between.", example="5, 9"),
                Field("labels", "Or labels", Control.FILE, "JSON: each run's incorrect steps."),
                Field("fix_commands", "Fixes", Control.TEXT, "One a line, in place of the step."),
                Field("check", "Check", help="Runs after the last step, with and without the fix."),
                Field("signature", "Signature", help="Text that marks the failure."),
            ),
            help="With no steps and no labels, each step that really failed is tried.",
        ),
        Group(
            "Fixes from a model",
            (
                Field("fix", "Ask for fixes", Control.CHOICE, choices=_FIXES),
                Field("fix_attempts", "Attempts in a loop", Control.NUMBER, example="3"),
                *model_fields(),
            ),
            folded=True,
        ),
        Group("Playback", _STAGING, folded=True),
    ),
    _read_replay,
)

BISECT_FORM = Form(
    "Find the step of an agent's run after which a check changes its result.",
    (
        _RUNS,
        Group(
            "What to watch",
            (Field("check", "Check", Control.TEXT, "Runs after each step.", required=True),),
        ),
        Group("Playback", _STAGING, folded=True),
    ),
    _read_bisect,
)
