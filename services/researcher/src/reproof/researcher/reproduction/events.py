from reproof.researcher.reproduction.result import Result
from reproof.shared.log.events import Event


class ReproductionJudged(Event, Result):
    pass
