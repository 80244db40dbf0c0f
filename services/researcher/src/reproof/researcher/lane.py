from reproof.researcher.reproduction.describe import describe
from reproof.researcher.reproduction.events import ReproductionJudged
from reproof.researcher.reproduction.handler import plan, reproduce
from reproof.researcher.reproduction.report import ReproduceReport, project
from reproof.researcher.reproduction.request import ReproduceRequest
from reproof.shared.jobs.lane import Kind, Lane

RESEARCHER = Lane(
    "researcher",
    kinds=(
        Kind(
            request=ReproduceRequest,
            plan=plan,
            run=reproduce,
            events=(ReproductionJudged,),
            report=ReproduceReport,
            project=project,
            describe=describe,
        ),
    ),
)
