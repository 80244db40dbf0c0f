"""Puts each refusal at the field that it is about, in the form's own words.

The commands and the forms share their checks, whose messages are written for the command line.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from reproof.gateway.errors import status_of
from reproof.shared.errors import InputError, ReproofError
from reproof.shared.pages.forms import Field

# A flag with any placeholder for its value, and any setting that is offered in its place.
_FLAG = re.compile(r"(?<![\w-])(--[a-z][a-z-]*)(?: [A-Z]{3,}\b)?(?: or (?:set )?REPROOF_\w+)?")
_VALIDATOR_PHRASES = {
    r"^Input should be a valid integer.*": "Enter a whole number",
    r"^Input should be a valid date.*": "Enter a date, such as 2023-06-30",
    r"^(Input|String|Tuple|Dictionary) should": "It should",
    r" after validation": "",
    r"^must": "It must",
}
_COMMAND_PHRASES = {
    r"; `reproof [^`]*`[^;]*": "",
    r"^the price of (.*) is not known; .*": r"this gateway has no price for \1, so it cannot keep"
    " to a budget. Check the name, or ask whoever runs the gateway to add its price",
    r"(?<=is not a step's number), incorrect-step-K .*": "; write them as 5, 9",
    r": Extra inputs are not permitted": " is not a known key",
}


class RefusedFormError(InputError):
    """The messages to show, by the name of their field. One for the whole form has the key ""."""

    def __init__(self, problems: Mapping[str, str], status: int) -> None:
        super().__init__(" ".join(problems.values()))
        self.problems, self.status = problems, status


def refusal(fields: Mapping[str, Field], errors: Sequence[ReproofError]) -> RefusedFormError:
    problems: dict[str, str] = {}
    for error in errors:
        for name, message in _placed(fields, error):
            problems.setdefault(name, as_sentence(_reworded(fields, name, message)))
    first = errors[0]
    status = first.status if isinstance(first, RefusedFormError) else status_of(first)
    return RefusedFormError(problems, status)


def _placed(fields: Mapping[str, Field], error: ReproofError) -> Iterator[tuple[str, str]]:
    message = str(error)
    if isinstance(error, RefusedFormError):
        yield from error.problems.items()
    elif not isinstance(error, InputError):
        yield "", message
    elif error.field in fields:
        yield str(error.field), message
    elif invalid := list(_invalid_values(fields, message)):
        yield from invalid
    else:
        names = {field.command_flag: name for name, field in fields.items()}
        yield next((names[flag] for flag in _FLAG.findall(message) if flag in names), ""), message


def _invalid_values(fields: Mapping[str, Field], message: str) -> Iterator[tuple[str, str]]:
    """Read the list of a model's invalid fields, as `explain` writes it."""
    for part in re.split(r"; (?=\w+(?:\.\S+)?: )", message):
        found = re.fullmatch(r"(\w+)(?:\.(\S+))?: (.*)", part, re.DOTALL)
        if found and found[1] in fields:
            name, item, problem = found.groups()
            for phrase, plain in _VALIDATOR_PHRASES.items():
                problem = re.sub(phrase, plain, problem)
            place = f"Entry {int(item) + 1}" if item and item.isdecimal() else item
            yield name, f"{place}: {problem}" if place else problem


def _reworded(fields: Mapping[str, Field], name: str, message: str) -> str:
    """Name fields in place of flags. "--at five is not…" needs no name at its own field."""
    if name in fields and (flag := fields[name].command_flag):
        message = re.sub(rf"^{flag} (?=\S+ (is|holds|must) )", "", message)
    labels = {field.command_flag: f"“{field.label}”" for field in fields.values()}
    return _FLAG.sub(lambda found: labels.get(found[1], found[0]), message)


def as_sentence(message: str) -> str:
    """Drop advice that is for the command line, and start with a capital.

    A first word that may be a name keeps its letter case.
    """
    for phrase, plain in _COMMAND_PHRASES.items():
        message = re.sub(phrase, plain, message)
    if re.match(r"(an?|the|it|no|two|give|write|step|there|only|cannot|job|this) ", message):
        message = message[0].upper() + message[1:]
    return message if message.endswith((".", "?")) else f"{message}."
