"""The subgoals that a run's seeds followed, rebuilt from its stored settings."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from outrider.agents.methods import PARTS
from outrider.analysis.metrics import column
from outrider.analysis.results import Result
from outrider.runs.run import Run
from outrider.shaping import RandomSubgoals
from outrider.shaping.regions import Regions
from outrider.shaping.series import AbstractSubgoalShaper

MAX_RANDOM_SERIES = 10


class Followed(NamedTuple):
    """Subgoals that some entries share."""

    regions: Regions
    results: list[Result]
    shapers: list[str]
    drawn: set[int]
    """The series that some seed drew."""

    def shown(self) -> Regions:
        """Each distinct series that was drawn; of random ones, only the first few."""
        dimensions, centres, radii = self.regions
        distinct = {(centres[n].tobytes(), radii[n].tobytes()): n for n in sorted(self.drawn)}
        most = MAX_RANDOM_SERIES if RandomSubgoals.name in self.shapers else None
        numbers = list(distinct.values())[:most]
        return Regions(dimensions, centres[numbers], radii[numbers])


def followed(results: list[Result]) -> list[Followed]:
    groups: dict[object, Followed] = {}
    for result in results:
        for name, regions, drawn in _shapers(result.run):
            dimensions, centres, radii = regions
            key = dimensions, centres.shape, centres.tobytes(), radii.tobytes()
            group = groups.setdefault(key, Followed(regions, [], [], set()))
            group.results.append(result)
            group.shapers.append(name)
            group.drawn.update(drawn)
    return list(groups.values())


def _shapers(run: Run) -> Iterator[tuple[str, Regions, list[int]]]:
    record = run.record
    for name in record.parts:
        ours = name not in record.custom and issubclass(
            PARTS.get(name, object), AbstractSubgoalShaper
        )
        # Rebuilding predicates would import the user's code, which a report must never do.
        if not ours or record.settings.get(f"{name}.predicates"):
            continue
        drawn = column(run.episodes, f"{name}.series")
        if numbers := np.unique(drawn[np.isfinite(drawn)]).astype(int).tolist():
            shaper = PARTS[name]().configured(record.settings, name)
            yield name, shaper.regions(record.task.spaces), numbers
