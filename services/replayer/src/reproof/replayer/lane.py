from reproof.replayer.describe import describe
from reproof.replayer.events import CaseExcluded, CaseJudged
from reproof.replayer.handler import plan, replay
from reproof.replayer.report import ReplayReport, project
from reproof.replayer.request import ReplayRequest
from reproof.shared.jobs.lane import Kind, Lane

REPLAYER = Lane(
    "replayer",
    kinds=(
        Kind(
            request=ReplayRequest,
            plan=plan,
            run=replay,
            events=(CaseExcluded, CaseJudged),
            report=ReplayReport,
            project=project,
            describe=describe,
        ),
    ),
)
