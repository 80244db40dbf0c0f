"""The form for a probe: a git bundle or two trees, and what to try on them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from reproof.prober.diff.git.bundles import unbundle
from reproof.prober.diff.git.repository import Repository
from reproof.prober.findings.given import MAX_FINDINGS_BYTES, normalize_findings
from reproof.prober.languages.registry import LANGUAGES, language_names, language_of_test
from reproof.prober.probe.rules import RULES_FILE
from reproof.prober.probe.upload import upload_change, upload_probe
from reproof.prober.probe.uploaded_trees import UploadedTree, upload_trees
from reproof.shared.blobs import Uploader
from reproof.shared.errors import InputError, about
from reproof.shared.pages.forms import (
    Answers,
    Control,
    Field,
    Form,
    Group,
    model_fields,
    require_model,
)
from reproof.shared.text import decode, read_input

_WHEN = (("", "Unless you give tests or findings"), ("true", "Yes"), ("false", "No"))


def _read(answers: Answers, uploader: Uploader) -> dict[str, Any]:
    _require_something_to_try(answers)
    with about("tests"):
        tests = [upload_probe(path, None, uploader) for path in answers.uploads.get("tests", ())]
    _require_tests_in(answers.uploads.get("tests", ()))
    fields = _sides(answers, uploader) | {"tests": tests}
    if findings := answers.path("findings"):
        content = read_input(findings, MAX_FINDINGS_BYTES)
        fields["findings"] = uploader.put(normalize_findings(content, str(findings)))
    if description := answers.texts.get("description"):
        fields["description"] = uploader.put(description.encode())
    if severities := answers.words("severities"):
        fields["severities"] = severities
    limits = ("search_seconds", "narrow_seconds", "max_findings", "timeout")
    return fields | answers.given("search", "review", *limits)


def _require_something_to_try(answers: Answers) -> None:
    tests, findings = answers.uploads.get("tests", ()), answers.path("findings")
    search, review = answers.texts.get("search"), answers.texts.get("review")
    if empty := next((path for path in tests if not path.stat().st_size), None):
        raise InputError(f"{empty} is empty")
    if review == "true":
        require_model(answers, "a review")
    if findings and not tests and search != "true":
        require_model(answers, "Writing tests for the findings")
    if search == "false" and not (tests or findings or (answers.has_model and review != "false")):
        problem = "there is nothing to try; give a test file, or turn the search on"
        raise InputError(problem, field="search")


def _require_tests_in(paths: Sequence[Path]) -> None:
    """A file that is named like a test gets a try, since it may inherit or generate its tests."""
    for path in paths:
        language, name = language_of_test(path.name), path.name
        text = decode(path.read_bytes(), name)
        if not (language.is_test(name) or language.defines_test(name, text)):
            problem = f"{name} defines no test, and is not named like a test file"
            raise InputError(problem, field="tests")


def _sides(answers: Answers, uploader: Uploader) -> dict[str, Any]:
    bundle, base, head = (answers.path(name) for name in ("bundle", "base", "head"))
    if bundle and (base or head):
        raise InputError("give either a bundle or the base and the head, not both", field="bundle")
    if bundle:
        return _from_bundle(bundle, answers, uploader)
    if not (base and head):
        problem = "give both the base and the head, or else a git bundle"
        raise InputError(problem, field="head" if base else "base")
    for field in answers.given("base_ref", "head_ref"):
        raise InputError("a branch needs a git bundle; leave this empty for archives", field=field)
    trees = (
        UploadedTree(base, answers.unwrapped.get("base")),
        UploadedTree(head, answers.unwrapped.get("head")),
    )
    return upload_trees(*trees, answers.uploads.get("tests", ()), uploader)


def _from_bundle(bundle: Path, answers: Answers, uploader: Uploader) -> dict[str, Any]:
    with about("bundle"):
        repository = Repository(folder := unbundle(bundle))
    head_ref = answers.texts.get("head_ref", "HEAD")
    with about("base_ref"):
        base_ref = answers.texts.get("base_ref") or repository.default_branch()
    for field, ref in (("base_ref", base_ref), ("head_ref", head_ref)):
        if not repository.has_commit(ref):
            raise InputError(f"the bundle has no branch, tag or commit {ref!r}", field=field)
    with about("base_ref"):
        sides = upload_change(folder, base_ref, head_ref, [], uploader)
    if sides["base"].tree == sides["head"].tree and "tests" not in answers.uploads:
        problem = f"{head_ref} changes nothing in {base_ref}; name the branch that has the change"
        raise InputError(problem, field="head_ref")
    return sides | {"title": bundle.stem}


FORM = Form(
    "Check a change",
    "Find what a change to a project breaks, and prove it with a test that passed before.",
    (
        Group(
            "The change",
            (
                Field("base", "Base", Control.FOLDER, "The project before the change.", flag=""),
                Field("head", "Head", Control.FOLDER, "The project after it.", flag=""),
            ),
            help=f"Two .zip or .tar.gz archives of a project in {language_names(LANGUAGES)}. If the"
            f" base has a {RULES_FILE}, its settings apply.",
        ),
        Group(
            "Or the change as a git bundle",
            (
                Field(
                    "bundle",
                    "Bundle",
                    Control.FILE,
                    "Make it with: git bundle create change.bundle --all",
                    flag="",
                ),
                Field(
                    "base_ref",
                    "Base branch",
                    help="What the change is to be merged into.",
                    example="main",
                    flag="--base",
                ),
                Field(
                    "head_ref",
                    "Head branch",
                    help="The branch, tag or commit with the change.",
                    example="HEAD",
                    flag="--head",
                ),
            ),
            folded=True,
        ),
        Group(
            "What to try",
            (
                Field(
                    "tests",
                    "Test files",
                    Control.FILES,
                    "Each is run on both sides.",
                    flag="--test",
                ),
                Field(
                    "findings",
                    "Findings",
                    Control.FILE,
                    "A reviewer's claims, as JSON, SARIF or rdjson. A model writes their tests.",
                ),
                Field(
                    "search",
                    "Search for differences",
                    Control.CHOICE,
                    "It needs no model.",
                    choices=_WHEN,
                ),
                Field(
                    "review",
                    "Have a model review the diff",
                    Control.CHOICE,
                    "It needs a model, which you can name below.",
                    choices=_WHEN,
                ),
            ),
            help="All of this is optional. Without it, Reproof runs the project's own tests and"
            " searches for inputs on which the two sides differ.",
        ),
        Group(
            "Model and limits",
            (
                *model_fields(),
                Field(
                    "description",
                    "What the change is meant to do",
                    Control.TEXT,
                    "A model uses it to tell intended differences from others.",
                ),
                Field(
                    "severities",
                    "Severities that get a test",
                    help="With commas between, or all. By default, the serious ones.",
                    flag="--severity",
                ),
                Field("max_findings", "Findings that get a test", Control.NUMBER, example="3"),
                Field("search_seconds", "Seconds for the search", Control.NUMBER, example="60"),
                Field(
                    "narrow_seconds", "Seconds for finding the cause", Control.NUMBER, example="60"
                ),
                Field("timeout", "Seconds for each test run", Control.NUMBER, example="120"),
            ),
            folded=True,
        ),
    ),
    _read,
)
