"""Methods that reach far goals by setting near ones for a low level."""

from outrider.agents.goals.beag import BEAG
from outrider.agents.goals.dhrl import DHRL
from outrider.agents.goals.higl import HIGL
from outrider.agents.goals.hiro import HIRO
from outrider.agents.goals.pig import PIG

__all__ = ["BEAG", "DHRL", "HIGL", "HIRO", "PIG"]
