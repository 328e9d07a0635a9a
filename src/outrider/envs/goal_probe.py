"""Finding out what an environment means by its goals."""

import contextlib
from typing import Any

import gymnasium
import numpy as np

from outrider.core.goal import Goal
from outrider.envs.codec import Codec
from outrider.envs.layout import MAX_BOUND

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
    first, _ = env.reset(seed=0)
    achieved_at, desired_at = (_position(codec, first, key) for key in (ACHIEVED, DESIRED))
    low, high = _box(env, spaces[DESIRED])
    achieved, desired = (range(at, at + len(low)) for at in (achieved_at, desired_at))
    columns, centre = _walk(env, codec).T, (low + high) / 2
    copies = tuple(
        entry
        for entry, values in enumerate(columns)
        if entry not in (*achieved, *desired)
        and np.ptp(values)
        and (values == columns[achieved]).all(1).any()
    )
    radius = _radius(env, centre, float(np.linalg.norm(high - low)))
    ends = _computed(env, "compute_terminated", centre, centre) > 0
    box = tuple(low.tolist()), tuple(high.tolist())
    return Goal(achieved_at, desired_at, *box, radius, ends, copies)


def _walk(env: gymnasium.Env, codec: Codec) -> np.ndarray:
    env.action_space.seed(0)
    seen = []
    for _ in range(STEPS):
        obs, _, terminated, truncated, _ = env.step(env.action_space.sample())
        seen.append(codec.encode(obs))
        if terminated or truncated:
            env.reset()
    return np.array(seen)


def _position(codec: Codec, obs: dict[str, Any], key: str) -> int:
    marked = obs | {key: np.full(len(obs[key]), np.inf)}
    return int(np.isinf(codec.encode(marked)).argmax())


def _box(env: gymnasium.Env, space: gymnasium.spaces.Box) -> tuple[np.ndarray, np.ndarray]:
    """The space's bounds, or without any, a guess from the starts and goals that resets draw."""
    low, high = space.low.astype(float), space.high.astype(float)
    if np.abs([low, high]).max() < MAX_BOUND and (low < high).all():
        return low, high
    starts = (env.reset(seed=seed)[0] for seed in range(RESETS))
    # Each is copied at once, since the next reset may write into the same arrays.
    points = np.array([np.array(obs[key], float) for obs in starts for key in (ACHIEVED, DESIRED)])
    sides = np.ptp(points, axis=0)
    longest = sides.max() or 1
    # Where starts and goals hardly differ along an axis, the way may still lead far along it.
    margin = longest * np.where(sides < longest / 2, 1, MARGIN)
    return points.min(0) - margin, points.max(0) + margin


def _computed(env: gymnasium.Env, method: str, achieved: np.ndarray, desired: np.ndarray) -> float:
    """Such methods take one goal, or only batches. NaN if it fails, as where it needs `info`."""
    for arguments in ((achieved, desired, {}), (achieved[None], desired[None], [{}])):
        with contextlib.suppress(Exception):
            return float(np.squeeze(env.get_wrapper_attr(method)(*arguments)))
    return np.nan


def _radius(env: gymnasium.Env, centre: np.ndarray, far: float) -> float | None:
    """The reward must take one value inside a ball round the goal, and a lower one outside."""
    axes = np.eye(len(centre))
    directions = np.vstack([axes, -axes, np.full(len(centre), len(centre) ** -0.5)])

    def rewards(distance: float) -> np.ndarray:
        points = centre + distance * directions
        return np.array([_computed(env, "compute_reward", point, centre) for point in points])

    near, beyond, inside, outside = 0.0, far, rewards(0)[0], rewards(far)[0]
    for _ in range(30):
        middle = (near + beyond) / 2
        near, beyond = (middle, beyond) if (rewards(middle) == inside).all() else (near, middle)
    ball = outside < inside and (rewards(1.01 * beyond) == outside).all()
    return float(f"{beyond:.4g}") if ball else None
