"""Which figures a report holds, by the names that end their files."""

from collections.abc import Callable

from outrider.analysis.figures import (
    ablations,
    episodes,
    goals,
    learning,
    scores,
    state_space,
    subgoals,
)
from outrider.analysis.figures.sheet import Drawing
from outrider.analysis.figures.styles import Palette
from outrider.analysis.results import Result
from outrider.runs.comparison import Figure

Painters = dict[str, Callable[[list[Result], Palette], Drawing | None]]

OF_EVERY_ENTRY = {"ablation"}
"""The figures that have room for any number of entries."""

_USUAL_ACROSS: Painters = {"improvement": scores.improvement, "profiles": scores.profiles}
_ACROSS_ON_REQUEST: dict[Figure, Painters] = {"normalised": {"normalised": scores.normalised}}
_USUAL: Painters = {
    "ablation": ablations.ablation,
    "curves": learning.curves,
    "intervals": scores.intervals,
    "graph": state_space.graph,
}
_ON_REQUEST: dict[Figure, Painters] = {
    "environment": {"environment": episodes.hill},
    "durations": {"durations": episodes.durations},
    "losses": {"losses": learning.losses},
    "rewards": {
        "rewards": learning.rewards,
        "reward-sums": learning.reward_sums,
        "successes": learning.successes,
    },
    "novelty": {"novelty": learning.novelty},
    "heatmaps": {"heatmaps": state_space.heatmaps},
    "snapshots": {"snapshots": state_space.snapshots},
    "tests": {
        "test-durations": episodes.greedy_durations,
        "test-successes": learning.greedy_successes,
        "test-starts": episodes.greedy_starts,
    },
    "shift": {"shift": learning.shift},
    "lengths": {"lengths": learning.lengths},
    "subgoals": {"subgoals": subgoals.subgoals},
    "success": {"success": learning.success},
    "reach": {"reach": goals.reach},
    "impossible": {"impossible": goals.impossible, "impossible-maps": goals.impossible_maps},
    "graphs": {"graphs": goals.graphs},
}


def for_one_environment(requested: tuple[Figure, ...]) -> Painters:
    return _USUAL | _chosen(_ON_REQUEST, requested)


def across_environments(requested: tuple[Figure, ...]) -> Painters:
    return _chosen(_ACROSS_ON_REQUEST, requested) | _USUAL_ACROSS


def _chosen(offered: dict[Figure, Painters], requested: tuple[Figure, ...]) -> Painters:
    return {name: draw for kind in requested for name, draw in offered.get(kind, {}).items()}
