"""The form fields that name a corpus and its environment, which `replay` and `bisect` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reproof.replayer.corpus.catalogue import Catalogue
from reproof.replayer.corpus.checks import LocalCheck, read_checks
from reproof.replayer.corpus.environment.image_map import ImageMap, read_image_map
from reproof.replayer.corpus.environment.placement import Overrides
from reproof.replayer.corpus.exclusions import Exclusion
from reproof.replayer.corpus.layout import TrajectoryCorpus
from reproof.replayer.trajectory.formats import trajectory_id
from reproof.shared.errors import InputError
from reproof.shared.pages.forms import Answers, Control, Field, Group

TRAJECTORY_FIELDS = Group(
    "The runs",
    (
        Field(
            "trajectories",
            "Trajectories",
            Control.FOLDER,
            "Agents' log files, or a .zip or .tar.gz of them, such as a Harbor job's folder.",
            required=True,
            flag="",
        ),
        Field(
            "workspace",
            "Workspace",
            Control.FOLDER,
            "The files that the agent began with, unless its image has them.",
        ),
        Field(
            "tasks",
            "Tasks",
            Control.FOLDER,
            "Harbor's tasks, or SWE-bench's instances and results. They give"
            " each run its image and its check.",
        ),
    ),
)
CHECKS_FIELD = Field(
    "checks", "Each run's own check", Control.FOLDER, "A checks.json, with any files that it names."
)
PLAYBACK_FIELDS = (
    Field("cwd", "Working directory", help="In place of the recorded one.", example="/workspace"),
    Field(
        "step_timeout", "Seconds for each step", Control.NUMBER, "In place of the recorded limit."
    ),
    Field("case_filter", "Only ids that contain"),
    Field(
        "image_map",
        "Image map",
        Control.FOLDER,
        "An image_map.json that gives runs their own images, with any workspaces that it names.",
    ),
)
_REMEDY_FIELDS = {
    Exclusion.NO_IMAGE: "workspace",
    Exclusion.CWD_UNDERIVABLE: "cwd",
    Exclusion.NO_LABELLED_STEP: "at",
    Exclusion.STEP_OUTSIDE: "at",
    Exclusion.ONLY_SUBMIT: "at",
    Exclusion.NO_RECORDED_RETURNCODE: "at",
}


def read_catalogue(answers: Answers) -> tuple[str, Catalogue]:
    (folder,) = answers.uploads["trajectories"]
    entries = list(folder.iterdir())
    alone = len(entries) == 1 and entries[0].is_file()
    corpus = TrajectoryCorpus(entries[0] if alone else folder, labels=answers.path("labels"))
    map_file = _json_file(answers, "image_map")
    mapped = read_image_map(map_file, map_file.parent) if map_file else ImageMap()
    if "image" in answers.texts and any(entry.image for entry in mapped.entries):
        raise InputError("it holds for every run, so the image map has no use", field="image")
    overrides = Overrides(
        image=answers.texts.get("image"),
        default_image=answers.settings.default_image,
        image_map=mapped,
        workspace=answers.path("workspace"),
        cwd=answers.texts.get("cwd"),
    )
    title = trajectory_id(corpus.path) if alone else folder.name
    if title == "trajectories" and entries[1:]:  # loose files, whose folder has the field's name
        title = f"{trajectory_id(min(entries))} and {len(entries) - 1:,} more"
    case_filter, tasks = answers.texts.get("case_filter"), answers.uploads.get("tasks", ())
    return title, Catalogue([corpus], overrides, case_filter, tasks=tasks)


def uploaded_checks(answers: Answers) -> dict[str, LocalCheck] | None:
    file = _json_file(answers, "checks")
    return read_checks(file, file.parent) if file else None


def require_a_run(fields: Mapping[str, Any], answers: Answers) -> None:
    """Refuse a job from which every run was excluded, at the field that would help the first."""
    if fields["trajectories"]:
        return
    if not fields["excluded"]:
        raise InputError("there is no run with a step to try", field="trajectories")
    first = min(fields["excluded"], key=lambda each: each.reason not in _REMEDY_FIELDS)
    field = _REMEDY_FIELDS.get(first.reason, "trajectories")
    field = "labels" if field == "at" and answers.path("labels") else field
    raise InputError(f"no run can be replayed. {first.id}: {first.detail}", field=field)


def _json_file(answers: Answers, name: str) -> Path | None:
    """Find the field's own file among those that came with it."""
    if (folder := answers.path(name)) is None:
        return None
    found = list(folder.glob(f"{name}.json")) or list(folder.glob("*.json"))
    if len(found) != 1:
        raise InputError(f"it needs one JSON file at its top, such as {name}.json", field=name)
    return found[0]
