"""A report as a page, and as one file that needs nothing beside it."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from reproof.shared.blobs import Blobs
from reproof.shared.jobs.lane import Kind
from reproof.shared.jobs.reports import Report
from reproof.shared.pages.templates import digest, render, stylesheet
from reproof.shared.pages.view import View, Visit


def report_values(kind: Kind[Any, Any], report: Report, visit: Visit) -> dict[str, object]:
    """What `report.html` needs, wherever it is included."""
    visit = replace(visit, blobs=visit.blobs.hiding(report.erased))
    if kind.page:
        view = kind.page(report, visit)
    else:
        view = View("shared/pages/blocks.html", {"blocks": list(kind.describe(report))})
    return {**view.values, "report": report, "visit": visit, "body": view.template}


def standalone(kind: Kind[Any, Any], report: Report, blobs: Blobs) -> str:
    values = report_values(kind, report, Visit(blobs, standalone=True))
    style = stylesheet()
    return render(
        "shared/pages/standalone.html", style=Markup(style), style_hash=digest(style), **values
    )
