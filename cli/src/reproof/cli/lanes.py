"""The one place where lanes are wired in."""

from reproof.prober.lane import PROBER
from reproof.replayer.lane import REPLAYER
from reproof.researcher.lane import RESEARCHER

LANES = (PROBER, REPLAYER, RESEARCHER)
