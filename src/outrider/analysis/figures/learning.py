"""How returns, bonuses and losses move over training."""

import math
from collections.abc import Callable

import numpy as np

from outrider.analysis.curves import (
    SMOOTHING,
    Curve,
    by_clock,
    by_episode,
    by_step,
    evaluated,
    smoothed,
)
from outrider.analysis.figures.lines import SHARES, Panel, line_figure
from outrider.analysis.figures.sheet import Drawing
from outrider.analysis.figures.styles import Palette
from outrider.analysis.intervals import Estimate, interquartile_mean, mean_and_range, plain_mean
from outrider.analysis.metrics import Mode, by_seed, column
from outrider.analysis.results import Result

UPDATE_SIZE_STEPS = 500
EARLY_EPISODES = 100

_SMOOTHED = f"trailing means over {SMOOTHING} episodes, or 1% of the run if that is more"
_SPREAD = "Lines are means over seeds ± one standard deviation, as far as every seed got."
_COMPONENTS = {
    "Environment's reward": ("return",),
    "Bonus": ("bonus",),
    "Their sum": ("return", "bonus"),
}


def curves(results: list[Result], palette: Palette) -> Drawing | None:
    def training(result: Result) -> Curve | None:
        return by_step(result.run, "episodes", smoothed(_added(result, "return")))

    threshold = results[0].run.record.task.threshold
    panels = [
        Panel("Training return", "steps", training, threshold),
        Panel("Greedy return", "steps", _evaluations("step", "greedy"), threshold),
        Panel("Sampled return", "steps", _evaluations("step", "sampled"), threshold),
        Panel("Training return, mean ± SD", "episode", _each_episode("return"), threshold),
    ]
    if results[0].run.record.task.spaces.goal:
        panels.insert(0, _success(interquartile_mean))
    caption = (
        "By step: interquartile means over seeds with 95% intervals; a seed that ends early keeps "
        "its last value. By episode: the mean ± one standard deviation, as far as every seed got. "
        f"Training returns are {_SMOOTHED}."
    )
    if any(result.run.record.protocol.sampled for result in results):
        caption += " Sampled evaluations draw their actions from the policy."
    dotted = "" if threshold is None else " The thin dotted line is the task's threshold."
    return line_figure(results, palette, panels, "Learning curves", caption + dotted)


def success(results: list[Result], palette: Palette) -> Drawing | None:
    caption = (
        "The share of greedy episodes that succeed, against environment steps, any warm-up "
        "included. Lines are means over seeds, and bands run from the lowest seed to the highest."
    )
    return line_figure(results, palette, [_success(mean_and_range)], "Success", caption)


def lengths(results: list[Result], palette: Palette) -> Drawing | None:
    def whole(result: Result) -> Curve | None:
        return by_episode(smoothed(_added(result, "length")), plain_mean)

    def early(result: Result) -> Curve | None:
        return by_episode([seed[:EARLY_EPISODES] for seed in _added(result, "length")], plain_mean)

    panels = [
        Panel("Steps per episode, smoothed", "episode", whole),
        Panel("Steps in each early episode", "episode", early),
    ]
    caption = (
        "Plain means over seeds with 95% bootstrap intervals, as far as every seed got. Left: "
        f"{_SMOOTHED}. Right: up to the first {EARLY_EPISODES} episodes, one by one."
    )
    return line_figure(results, palette, panels, "Steps per episode", caption)


def losses(results: list[Result], palette: Palette) -> Drawing | None:
    def loss(result: Result) -> Curve | None:
        seeds = smoothed(_added(result, "loss"))
        return by_step(result.run, "episodes", [np.where(x > 0, x, np.nan) for x in seeds])

    def update_size(result: Result) -> Curve | None:
        lengths = column(result.run.episodes, "length")
        window = math.ceil(UPDATE_SIZE_STEPS * len(lengths) / max(lengths.sum(), 1))
        return by_step(result.run, "episodes", smoothed(_added(result, "update_size"), window or 1))

    panels = [Panel("Loss", "steps", loss, log=True), Panel("Update size", "steps", update_size)]
    caption = (
        "A network's loss, on a log scale, and a table's update size |ΔQ| on real steps, smoothed "
        f"over at least {UPDATE_SIZE_STEPS} steps: interquartile means with 95% intervals. A small "
        "loss does not show that anything was learnt, since constant values can have none."
    )
    return line_figure(results, palette, panels, "Losses", caption)


def rewards(results: list[Result], palette: Palette) -> Drawing | None:
    panels = [Panel(name, "episode", _each_episode(*of)) for name, of in _COMPONENTS.items()]
    caption = f"Each episode's reward and weighted bonus at collection, as {_SMOOTHED}. {_SPREAD}"
    return line_figure(results, palette, panels, "Reward components", caption)


def reward_sums(results: list[Result], palette: Palette) -> Drawing | None:
    panels = [Panel(name, "episode", _running_sum(*of)) for name, of in _COMPONENTS.items()]
    caption = f"The components summed over all episodes so far. {_SPREAD}"
    return line_figure(results, palette, panels, "Running sums of reward", caption)


def successes(results: list[Result], palette: Palette) -> Drawing | None:
    panels = [Panel("Successes so far", "episode", _running_sum("success"))]
    return line_figure(results, palette, panels, "Cumulative successes in training", _SPREAD)


def greedy_successes(results: list[Result], palette: Palette) -> Drawing | None:
    panels = [Panel("Successes so far", "test episode", _running_sum("success", table="tests"))]
    return line_figure(results, palette, panels, "Cumulative successes in the test", _SPREAD)


def novelty(results: list[Result], palette: Palette) -> Drawing | None:
    columns = {"Return": "return", "Bonus": "bonus", "Steps into novel states": "novel"}
    panels = [Panel(name, "episode", _each_episode(of)) for name, of in columns.items()]
    caption = f"A state is novel while its cell has under 5 visits. All are {_SMOOTHED}. {_SPREAD}"
    return line_figure(results, palette, panels, "Return, bonus and novelty", caption)


def shift(results: list[Result], palette: Palette) -> Drawing | None:
    if not any("importance_weight" in result.run.episodes for result in results):
        return None

    def logged(name: str) -> Callable[[Result], Curve | None]:
        def curve(result: Result) -> Curve | None:
            counts = [index + 1 for index in by_seed(result.run, "episodes", "episode")]
            return by_clock(counts, smoothed(_added(result, name)))

        return curve

    panels = [
        Panel("Greedy return", "episode", _evaluations("episode", "greedy")),
        Panel("Training return", "episode", logged("return")),
        Panel("Mean importance weight", "episode", logged("importance_weight")),
        Panel("KL(exploiter || explorer)", "episode", logged("divergence")),
    ]
    caption = (
        "How far the exploiter, which is evaluated, is from the explorer, which plays the training "
        "episodes. Equal policies have a weight of 1 and a divergence of 0. Lines are "
        f"interquartile means with 95% intervals; the last three panels are {_SMOOTHED}."
    )
    return line_figure(results, palette, panels, "Distribution shift", caption)


def _success(statistic: Callable[[np.ndarray], Estimate]) -> Panel:
    def curve(result: Result) -> Curve | None:
        steps, rates = (by_seed(result.run, "evaluations", name) for name in ("step", "success"))
        return by_clock(steps, rates, statistic)

    return Panel("Greedy success rate", "steps", curve, limits=SHARES)


def _evaluations(clock: str, mode: Mode) -> Callable[[Result], Curve | None]:
    return lambda result: by_clock(*evaluated(result.run, clock, mode))


def _added(result: Result, *names: str, table: str = "episodes") -> list[np.ndarray]:
    """Each seed's sum of some columns."""
    columns = (by_seed(result.run, table, name) for name in names)
    return [np.sum(parts, axis=0) for parts in zip(*columns, strict=True)]


def _each_episode(*names: str) -> Callable[[Result], Curve | None]:
    return lambda result: by_episode(smoothed(_added(result, *names)))


def _running_sum(*names: str, table: str = "episodes") -> Callable[[Result], Curve | None]:
    return lambda result: by_episode(
        [seed.cumsum() for seed in _added(result, *names, table=table)]
    )
