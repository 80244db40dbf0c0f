"""Converts a posted form, with its uploads, into a job's request."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile

from reproof.gateway.images import image_refusal
from reproof.gateway.web.problems import refusal
from reproof.gateway.web.uploads import Uploads
from reproof.shared.errors import InputError, ReproofError, about
from reproof.shared.jobs.definition.request import Request, load_env, store_env
from reproof.shared.jobs.service import JobService
from reproof.shared.pages.forms import Answers, Control, Field, Form, Group
from reproof.shared.privacy.masking import Mask, MaskingUploader, map_text
from reproof.shared.settings import Settings
from reproof.shared.text import printable
from reproof.shared.values import explain

_SANDBOX = Group(
    "Title and sandbox",
    (
        Field("title", "Title", help="The name shown in the list of jobs.", flag=""),
        Field("image", "Image", help="The container image to run in, such as python:3.12."),
        Field(
            "setup", "Set-up", Control.TEXT, "One command per line, run first with network access."
        ),
        Field(
            "env",
            "Variables",
            Control.TEXT,
            "One NAME=VALUE per line, for every command. Private values are masked in all output.",
        ),
        Field("jobs", "Tasks at once", Control.NUMBER),
    ),
    folded=True,
)


def groups_of(form: Form) -> list[Group]:
    return [*form.groups, _SANDBOX]


def fields_of(form: Form) -> dict[str, Field]:
    return {field.name: field for group in groups_of(form) for field in group.fields}


def text_fields(fields: Iterable[Field], posted: FormData) -> dict[str, str]:
    """Return the text fields that are filled in, with the browser's CRLF line ends as LF."""
    names = (field.name for field in fields if not field.control.is_upload)
    texts = {name: text for name in names if isinstance(text := posted.get(name), str)}
    return {name: kept for name in texts if (kept := texts[name].replace("\r\n", "\n").strip())}


@contextmanager
def answering(
    form: Form, posted: FormData, settings: Settings
) -> Iterator[tuple[Answers, Uploads]]:
    """Keep the uploads on disk for the block. Its errors become a `RefusedFormError`."""
    fields = fields_of(form)
    texts = text_fields(fields.values(), posted)
    with TemporaryDirectory(prefix="reproof-form-") as scratch:
        uploads = Uploads(Path(scratch).resolve())
        errors: list[ReproofError] = [*_take_in(fields, texts, posted, uploads)]
        try:
            if not errors:
                yield Answers(texts, uploads.paths, settings, uploads.unwrapped), uploads
                return
        except ValidationError as error:
            errors.append(InputError(explain(error)))
        except ReproofError as error:
            errors.append(error)
        for each in errors:
            if isinstance(each, InputError):
                each.field = each.field or uploads.field_in(str(each))
            each.args = (uploads.as_given(str(each)),)
        raise refusal(fields, errors)


def read_request(
    request_type: type[Request], form: Form, answers: Answers, uploads: Uploads, service: JobService
) -> Request:
    _require_allowed(answers.given("image").values(), "image", service.settings)
    image = answers.texts.get("image", "")
    if image not in service.settings.allowed_images and not re.fullmatch(r"[\w.:/@-]*", image):
        raise InputError("this is not an image's name, such as python:3.12", field="image")
    with about("env"):
        values = _common(answers, service)
        uploader = MaskingUploader(service.blobs, Mask(load_env(values["env"], service.blobs)))
    values |= form.read(answers, uploader)
    values["title"] = printable(answers.texts.get("title") or values["title"])[:200] or None
    request = map_text(request_type.model_validate(values), uploads.as_given)
    _require_allowed(request.chosen_images, "image_map", service.settings)
    return request


def _require_allowed(images: Iterable[str], field: str, settings: Settings) -> None:
    for image in images:
        if reason := image_refusal(image, settings):
            raise InputError(f"this gateway does not allow that image: {reason}", field=field)


def _common(answers: Answers, service: JobService) -> dict[str, Any]:
    variables = {}
    for number, line in enumerate(answers.lines("env"), 1):
        name, equals, value = line.partition("=")
        if not equals:
            raise InputError(f"write line {number} as NAME=VALUE")
        variables[name] = value
    return {
        "setup": answers.lines("setup"),
        "env": store_env(variables, service.blobs) if variables else None,
        **answers.given("image", "jobs", "model", "budget_usd"),
    }


def _take_in(
    fields: Mapping[str, Field], texts: Mapping[str, str], posted: FormData, uploads: Uploads
) -> Iterator[InputError]:
    """Save each field's files, and yield every fault that one field shows by itself."""
    for name, field in fields.items():
        # A browser sends a file with no name where none was chosen.
        files = [f for f in posted.getlist(name) if isinstance(f, UploadFile) and f.filename]
        try:
            if files and field.control.is_upload:
                uploads.save(field, files)
            else:
                check_text(field, texts.get(name))
        except InputError as error:
            yield InputError(str(error), field=name)


def check_text(field: Field, text: str | None) -> None:
    """Check what the kind of control implies. The request checks the rest."""
    problem = None
    if text is None:
        problem = "this is required" if field.required else None
    elif "\0" in text:
        problem = "it contains a NUL character"
    elif field.control is Control.CHOICE and text not in dict(field.choices):
        problem = "Choose one from the list"
    elif field.control is Control.NUMBER:
        try:
            float(text)
        except ValueError:
            problem = f"Enter a number, such as {field.example or 10}"
    if problem:
        raise InputError(problem, field=field.name)
