"""Finding out what an environment means by its goals."""

import warnings
from typing import Any

import gymnasium
import numpy as np

from outrider.core.goal import Goal
from outrider.envs.codec import MAX_BOUND, Codec

ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
RESETS = 100
STEPS = 10
MARGIN = 0.1


def probe_goal(env: gymnasium.Env, codec: Codec) -> Goal | None:
    """None unless it follows the goal convention. It is reset, and stepped a little, to see."""
    spaces: Any = getattr(env.observation_space, "spaces", None)
    if not isinstance(spaces, dict) or not env.has_wrapper_attr("compute_reward"):
        return None
    boxes = [spaces.get(key) for key in (ACHIEVED, DESIRED)]
    if not all(type(box) is gymnasium.spaces.Box and len(box.shape) == 1 for box in boxes):
        return None
    env.action_space.seed(0)
    env.reset(seed=0)
    seen = []
    while len(seen) < STEPS:
        obs, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(codec.encode(obs))
        if terminated or truncated:
            env.reset()
    low, high = _box(env, spaces[DESIRED])
    achieved_at, desired_at = (_position(codec, obs, key) for key in (ACHIEVED, DESIRED))  # pyright: ignore[reportPossiblyUnboundVariable]
    columns = np.transpose(seen)
    achieved = range(achieved_at, achieved_at + len(low))
    goals = [*achieved, *range(desired_at, desired_at + len(low))]
    copies = tuple(
        entry
        for entry, values in enumerate(columns)
        if entry not in goals and np.ptp(values) and (values == columns[achieved]).all(1).any()
    )
    centre = (low + high) / 2
    ends = env.has_wrapper_attr("compute_terminated") and bool(
        env.get_wrapper_attr("compute_terminated")(centre, centre, {})
    )
    radius = _radius(env.get_wrapper_attr("compute_reward"), centre, np.linalg.norm(high - low))
    bounds = (tuple(end.tolist()) for end in (low, high))
    return Goal(achieved_at, desired_at, next(bounds), next(bounds), radius, ends, copies)


def _position(codec: Codec, obs: dict[str, Any], key: str) -> int:
    marked = obs | {key: np.full(len(obs[key]), np.inf)}
    return int(np.isinf(codec.encode(marked)).argmax())


def _box(env: gymnasium.Env, space: gymnasium.spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    """The space's bounds, or without any, those of the starts and goals that resets draw."""
    low, high = space.low.astype(float), space.high.astype(float)
    if np.abs([low, high]).max() < MAX_BOUND and (low < high).all():
        return low, high
    starts = [env.reset(seed=seed)[0] for seed in range(RESETS)]
    points = np.array([obs[key] for obs in starts for key in (ACHIEVED, DESIRED)], float)
    margin = MARGIN * (np.ptp(points, axis=0).max() or 1)
    return points.min(0) - margin, points.max(0) + margin


def _radius(compute_reward: Any, centre: np.ndarray, far: Any) -> float | None:
    """The reward must take one value inside a ball round the goal, and a lower one outside."""
    axes = np.eye(len(centre))
    directions = np.vstack([axes, -axes, np.full(len(centre), len(centre) ** -0.5)])

    def rewards(distance: float) -> set[float]:
        points = centre + distance * directions
        return {float(np.squeeze(compute_reward(point, centre, {}))) for point in points}

    with warnings.catch_warnings(action="ignore"):
        try:
            near, beyond, inside, outside = 0.0, float(far), rewards(0), rewards(far)
        except (KeyError, TypeError):  # it reads the step's `info`
            return None
        for _ in range(30):
            middle = (near + beyond) / 2
            near, beyond = (middle, beyond) if rewards(middle) == inside else (near, middle)
        ball = (
            len(outside) == 1 and max(outside) < min(inside) and rewards(1.01 * beyond) == outside
        )
    return float(f"{beyond:.4g}") if ball else None
