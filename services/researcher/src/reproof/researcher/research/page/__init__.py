"""The `research` report as a page. The answer comes first."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from urllib.parse import quote

from reproof.researcher.reproduction import page as reproduction
from reproof.researcher.research.report import Artifact, ResearchReport
from reproof.shared.blobs import Blob
from reproof.shared.document import Badge, Tone
from reproof.shared.errors import ReproofError
from reproof.shared.pages.view import View, Visit

_MAX_INLINE_BYTES = 2 << 20


def outcome(report: ResearchReport) -> Badge | None:
    if report.paused_after:
        return Badge("paused", Tone.UNSURE)
    return reproduction.outcome(report.reproduction) if report.reproduction else None


def page(report: ResearchReport, visit: Visit) -> View:
    def address(file: Artifact) -> str:
        return f"/jobs/{report.job_id}/artifacts/{quote(file.path)}"

    def previews() -> Iterator[str]:
        for file in (file for file in report.artifacts if file.role == "page"):
            with suppress(ReproofError):  # the list of files still has it
                yield _inline(file, visit) if visit.standalone else address(file)

    # The stages' own time, end to end, so that a pause of days does not squeeze them out.
    starts = list(accumulate((stage.elapsed_seconds for stage in report.stages), initial=0.0))
    return View(
        "researcher/research/page/report.html",
        {
            "timeline": list(zip(report.stages, starts, strict=False)),
            "total_seconds": starts[-1],
            "previews": list(previews()),
            "paper": next((file for file in report.artifacts if file.role == "paper"), None),
            "files": visit.page(report.artifacts, "files", 100),
            "address": address,
            **(
                reproduction.check_values(report.reproduction, visit) if report.reproduction else {}
            ),
        },
    )


def _inline(file: Artifact, visit: Visit) -> str:
    content = visit.blobs.get(Blob(f"sha256:{file.sha256}"), _MAX_INLINE_BYTES)
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"
