"""How a kind asks a person for a job. The gateway draws the form and unpacks the uploads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from reproof.shared.blobs import Uploader
from reproof.shared.settings import Settings


class Control(StrEnum):
    LINE = "line"
    NUMBER = "number"
    TEXT = "text"
    CHOICE = "choice"
    FILE = "file"
    FILES = "files"
    """Several, kept as they are."""
    FOLDER = "folder"
    """One archive, which is unpacked, or loose files."""

    @property
    def is_upload(self) -> bool:
        return self in (Control.FILE, Control.FILES, Control.FOLDER)


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    control: Control = Control.LINE
    help: str = ""
    example: str = ""
    required: bool = False
    choices: Sequence[tuple[str, str]] = ()
    """Each value with its label."""


@dataclass(frozen=True)
class Group:
    title: str
    fields: Sequence[Field]
    help: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Answers:
    """What was filled in, by field. The paths are the gateway's own, and go when the job is in."""

    texts: Mapping[str, str]
    uploads: Mapping[str, Sequence[Path]]
    settings: Settings

    def path(self, name: str) -> Path | None:
        return next(iter(self.uploads.get(name, ())), None)

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.texts.get(name, "").split("\n") if line.strip()]

    def words(self, name: str) -> list[str]:
        return self.texts.get(name, "").replace(",", " ").split()

    def given(self, *names: str) -> dict[str, Any]:
        """For fields that are named as the request's. The request converts and checks them."""
        return {name: self.texts[name] for name in names if name in self.texts}


@dataclass(frozen=True)
class Form:
    summary: str
    groups: Sequence[Group]
    read: Callable[[Answers, Uploader], Mapping[str, Any]]
    """Store the uploads, and give the request's own fields and a `title`. Raises `InputError`."""


def model_fields(*, required: bool = False) -> tuple[Field, Field]:
    """For kinds that can call a model. The gateway reads both."""
    return (
        Field("model", "Model", help="Without one, the gateway's own, if it has one."),
        Field(
            "budget_usd",
            "Budget in dollars",
            Control.NUMBER,
            "The most to spend on models.",
            example="" if required else "5",
            required=required,
        ),
    )
