"""A Jupyter notebook's stored outputs, cell by cell. A cell without any claims nothing."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ValidationError

from reproof.researcher.results.comparators.cells import NUMBER, pair_values
from reproof.researcher.results.comparators.charts import chart_sources, pair_charts
from reproof.researcher.results.comparators.figures import pair_figures, vector_pictures
from reproof.researcher.results.comparators.lines import pair_lines, text_values
from reproof.researcher.results.comparators.protocol import A_FIGURE, Pairing
from reproof.researcher.results.comparators.rendered import (
    decoded_picture,
    read_html,
    without_r_messages,
)
from reproof.researcher.results.comparison import MISSING, ValueDifference
from reproof.researcher.results.pictures import Picture
from reproof.shared.errors import InputError
from reproof.shared.text import parse_json
from reproof.shared.values import explain

_ABOUT_THE_MACHINE = re.compile(
    r"(?:[!%]\s*(?:pip3?|conda|mamba|apt|ls|pwd|wget|curl|git|nvidia-smi"
    r"|watermark|load_ext|matplotlib)\b"
    r"""|(?:print\((?:["'][^"']*["'] ?[,+%] ?)?)?[\w.]+\.(?:__version__|version)\)?$"""
    r"|(?:import|from) [\w\s.,*()]+(?:#.*)?$|library\([^;]*$|sessionInfo\(\)|#)"
)
_NOISE = re.compile(
    # A tensor or a quantity also stands in angle brackets, but it shows its value.
    r"^(?![ \[]*<(?!Figure|[\w.]*Axes)[^\n]*(?:\d\.\d|numpy=))"
    r"(?:\[?<[\w.]+(?::| at 0x| object at | size \d| ?>)[^\n]*>[,\]]?"
    r"|\(<Figure size [^\n]*| +<[\w.]+[: ][^\n]*>[,\])]*"
    r"|Text\([-\d.]+, ?[-\d.]+, ?'[^\n]*'\)|<ggplot: [^\n]*"
    r"|(?:Download(?:ed|ing) |Requirement already|Collecting |Successfully installed|memory usage: "
    r"|Mounted at |Drive already mounted"
    r"|Populating the interactive|Note: you may need to restart)[^\n]*)$",
    re.M,
)
_WARNING = re.compile(r"^[^\n]*Warning\b[^\n]*(?:\n  [^\n]*)?", re.M)
# Editors such as Colab add JSON of their own to a table, and that is not what the cell shows.
_DATA = re.compile(r"application/(?:geo\+|vnd\.(?:plotly|vega)[\w.]*\+)?json")
_RICH = ("text/html", "text/markdown", "text/latex")


class _Output(BaseModel):
    output_type: str
    name: str = ""
    text: str | list[str] = ""
    data: dict[str, Any] = {}
    ename: str = ""


class _Cell(BaseModel):
    cell_type: str
    source: str | list[str] = ""
    execution_count: int | None = None
    outputs: list[_Output] = []


class _File(BaseModel):
    cells: list[_Cell]


@dataclass
class _Shown:
    """What one cell's outputs show."""

    text: str = ""
    fallback: str = ""
    """The plain forms of tables, whose wrapping depends on the library's version."""
    messages: str = ""
    error: str = ""
    data: list[Any] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    charts: list[str] = field(default_factory=list)

    @property
    def has_figure(self) -> bool:
        return bool(self.pictures or self.data or self.charts)


class Notebook:
    kind = "notebook"
    suffixes = (".ipynb",)

    def values(self, path: str, content: bytes) -> Mapping[str, Any]:
        found: dict[str, Any] = {}
        for place, cell in _code_cells(path, content).items():
            shown = _shown(path, cell)
            found |= text_values(shown.text, f"{place}, ")
            found |= text_values(shown.messages, f"{place}, messages, ")
            if shown.has_figure:
                found[f"{place}, figure"] = A_FIGURE
        return found

    def pair(self, path: str, shipped: bytes, fresh: bytes) -> Pairing:
        pairing, unused = Pairing(), list(_code_cells(path, fresh).values())
        for place, cell in _code_cells(path, shipped).items():
            twin = next((n for n, c in enumerate(unused) if _code(c) == _code(cell)), None)
            again = None if twin is None else unused.pop(twin)
            old = _shown(path, cell)
            if not (old.text.strip() or old.messages.strip() or old.has_figure):
                continue
            new = _shown(path, again) if again else _Shown()
            has_run = again and (again.execution_count is not None or again.outputs)
            if has_run and new.error in ("", old.error):
                _pair_cell(pairing, f"{place}, ", old, new)
            else:
                pairing.not_run.append(place)
        return pairing


def _pair_cell(pairing: Pairing, prefix: str, old: _Shown, new: _Shown) -> None:
    before = len(pairing.unequal)
    pair_lines(pairing, old.text, new.text, prefix, "unclear")
    pair_lines(pairing, old.messages, new.messages, f"{prefix}messages, ", "ignored")
    if len(pairing.unequal) == before:
        _check_fallback(pairing, prefix, old, new)
    charts = Pairing()
    pair_values(charts, f"{prefix}chart", old.data, new.data)
    pairing.compared += charts.compared
    for found in charts.unequal:  # a chart's library may store the same data in another form
        is_reshaped = MISSING in (found.claimed, found.produced) or isinstance(found.claimed, list)
        (pairing.unclear if is_reshaped else pairing.unequal).append(found)
    pair_figures(pairing, prefix, old.pictures, new.pictures)
    pair_charts(pairing, prefix, old.charts, new.charts)


def _check_fallback(pairing: Pairing, prefix: str, old: _Shown, new: _Shown) -> None:
    """A terminal shows the plain form, so each of its numbers must have come back too."""
    if NUMBER.sub("#", old.fallback).split() == NUMBER.sub("#", new.fallback).split():
        pair_lines(pairing, old.fallback, new.fallback, f"{prefix}plain form, ")
        return
    produced = set(text_values(f"{new.fallback}\n{new.text}").values())
    pairing.unclear += (
        ValueDifference(place, value, MISSING)
        for place, value in text_values(old.fallback, f"{prefix}plain form, ").items()
        if not isinstance(value, str) and value not in produced
    )


def _code_cells(path: str, content: bytes) -> dict[str, _Cell]:
    document = parse_json(content, path)
    if isinstance(document, dict) and "worksheets" in document:
        document = _upgraded(path, document)
    try:
        cells = _File.model_validate(document).cells
    except ValidationError as error:
        problem = explain(error.errors()[:1])
        raise InputError(f"{path} is not a valid notebook ({problem})") from None
    return {
        f"cell {count}": cell
        for count, cell in enumerate(cells, 1)
        if cell.cell_type == "code"
        and not all(_ABOUT_THE_MACHINE.match(line) for line in _code(cell))
    }


def _upgraded(path: str, document: dict[str, Any]) -> Any:
    import nbformat  # slow to import, and only notebooks from before 2015 need it

    try:
        return nbformat.reads(json.dumps(document), as_version=4)  # type: ignore[no-untyped-call]
    except (nbformat.ValidationError, ValueError, AttributeError, KeyError, TypeError):
        raise InputError(f"{path} is not a valid notebook") from None


def _code(cell: _Cell) -> list[str]:
    return [line.strip() for line in _joined(cell.source).splitlines() if line.strip()]


def _shown(path: str, cell: _Cell) -> _Shown:
    shown, printed = _Shown(), ""
    for output in cell.outputs:
        if output.output_type == "error":
            shown.error = output.ename or "an error"
        elif output.name == "stderr":
            shown.messages += _joined(output.text)
        elif output.output_type == "stream":
            printed += _joined(output.text)
        else:
            _add_display(path, shown, output.data)
    # A carriage return starts its line again, as a progress bar does.
    printed, messages = (re.sub(r"(?m)^.*\r(?=.)", "", t) for t in (printed, shown.messages))
    shown.text = without_r_messages(_NOISE.sub("", f"{printed}\n{shown.text}".lstrip("\n")))
    shown.messages = _WARNING.sub("", messages)
    return shown


def _add_display(path: str, shown: _Shown, data: Mapping[str, Any]) -> None:
    """Take the form of an output that Jupyter would show."""
    plain = _joined(data.get("text/plain", ""))
    chart = next((data[form] for form in data if _DATA.fullmatch(form)), None)
    if any("widget" in form or "javascript" in form for form in data):
        shown.charts += chart_sources([_joined(data.get("application/javascript", ""))])
        return
    if chart is not None:
        is_plotly = isinstance(chart, dict) and "layout" in chart
        shown.data.append(chart.get("data") if is_plotly else chart)
    elif raster := next((form for form in ("image/png", "image/jpeg") if form in data), None):
        shown.pictures += decoded_picture(path, "png", _joined(data[raster]))
    elif "image/svg+xml" in data:
        shown.pictures += vector_pictures("a picture.svg", _joined(data["image/svg+xml"]).encode())
    elif rich := next((form for form in _RICH if form in data), None):
        text = _joined(data[rich])
        if rich == "text/html":
            rendering = read_html(path, text)
            text = rendering.text.strip()
            shown.pictures += rendering.pictures
            shown.charts += rendering.charts
        shown.text += f"{text}\n"
        shown.fallback += _NOISE.sub("", f"{plain}\n")
    else:
        shown.text += f"{plain}\n"


def _joined(text: Any) -> str:
    if isinstance(text, list):
        return "".join(map(str, text))
    return text if isinstance(text, str) else json.dumps(text)
