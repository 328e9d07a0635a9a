"""The settings of Okudo and Yamada's code, as released in 2020 and in 2022."""

from outrider.agents.derl import Settings
from outrider.envs.four_rooms import ROOMS

PINBALL, FOUR_ROOMS = "outrider/Pinball-v0", "outrider/FourRooms-v0"
_LEARNED = ("subgoals", "random-subgoals", "sarsa-rs")
_ALL = (*_LEARNED, "naive-subgoals", "static-subgoals", "potential")

# By task, for every learner. A fixed potential has to be of the size of the task's rewards.
SHAPERS: dict[str, Settings] = {
    PINBALL: {"naive-subgoals.scale": 100.0, "static-subgoals.scale": 1000.0},
    FOUR_ROOMS: {
        "naive-subgoals.scale": 0.01,
        "static-subgoals.scale": 0.1,
        "sarsa-rs.groups": ROOMS,
    },
}


def published(year: str, words: tuple[str, ...], task: str | None) -> Settings:
    """What a year in a method's name sets. Other tasks take the learner's own task's values."""
    settings: Settings = {f"{name}.version": year for name in _ALL}
    settings["learner.timeouts_terminate"] = True
    if words[0] != "fourier-ac":
        naive = {"naive-subgoals.scale": 1.0} if year == "2020" else {}
        return settings | {f"{name}.step_size": 0.25 for name in _LEARNED} | naive
    settings |= {f"{name}.step_size": 0.05 for name in _LEARNED}
    settings |= {"learner.learning_rate": 0.001, "learner.actor_learning_rate": None}
    if year == "2020" and set(words) & set(_ALL):
        settings |= {"learner.learning_rate": 0.01, "naive-subgoals.scale": 10_000.0}
        settings |= {"subgoals.step_size": 0.01, "random-subgoals.step_size": 0.01}
    return settings
