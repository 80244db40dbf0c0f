from reproof.prober.describe import describe
from reproof.prober.events import FindingJudged, SidesPrepared
from reproof.prober.handler import plan, probe
from reproof.prober.report import ProbeReport, project
from reproof.prober.request import ProbeRequest
from reproof.shared.jobs.lane import Kind, Lane

PROBER = Lane(
    "prober",
    kinds=(
        Kind(
            request=ProbeRequest,
            plan=plan,
            run=probe,
            events=(SidesPrepared, FindingJudged),
            report=ProbeReport,
            project=project,
            describe=describe,
        ),
    ),
)
