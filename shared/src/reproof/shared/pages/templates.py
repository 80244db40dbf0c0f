"""The Jinja environment. It removes control characters from every value, then escapes it."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

import reproof
from reproof.shared.document import Badge
from reproof.shared.pages import formats
from reproof.shared.pages.diffs import diff_rows
from reproof.shared.text import printable

_STYLES = ("theme", "layout", "controls", "evidence", "charts")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def stylesheet() -> str:
    folder = Path(__file__).with_name("styles")
    return "".join((folder / f"{name}.css").read_text("utf-8") for name in _STYLES)


def digest(text: str) -> str:
    """Return the hash by which a Content-Security-Policy allows an inline style or script."""
    return f"sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(list(reproof.__path__)),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    named = (formats.dollars, formats.duration, formats.size, formats.moment, formats.share)
    environment.filters |= {
        f.__name__: f for f in (*named, formats.words, formats.code_spans, diff_rows)
    }
    environment.filters["grouped"] = "{:,}".format
    environment.filters["type_name"] = lambda value: type(value).__name__
    environment.globals["Badge"] = Badge
    return environment


def _shown(value: object) -> object:
    if value is None:
        return ""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
