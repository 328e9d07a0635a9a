"""Parts that plan on the transition graph."""

from outrider.planning.explorer import Explorer
from outrider.planning.survey import Survey
from outrider.planning.tables import Tables

__all__ = ["Explorer", "Survey", "Tables"]
