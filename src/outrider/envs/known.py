"""What is known of Gymnasium's tasks and ours: ranges, names, success and compiled twins."""

from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium

from outrider.core.spaces import Category, Real
from outrider.envs.classic import Acrobot, CartPole, MountainCar, Pendulum
from outrider.envs.compiled import AbstractDynamics
from outrider.envs.success import Rule
from outrider.envs.tabular import Tabular

RENAMED = {"Taxi-v3": "Taxi-v4"}

# Taxi's registered threshold of 8 is above its best mean return, 7.93.
THRESHOLDS = {"Taxi-v4": 7.0}


def _no_twin(env: Any) -> None:
    return None


class Known(NamedTuple):
    success: Rule
    layout: Callable[[Any], dict[str, Any]] = lambda env: {}
    """Fields of `Spaces` that improve on what the observation space says."""
    twin: Callable[[Any], AbstractDynamics | None] = _no_twin
    """The compiled form of an environment as it was made, if its arguments allow one."""
    optimum: Callable[[Any], float | None] = lambda env: None
    sets_goals: bool = False
    """Whether it takes the arguments `goals` and `test_goals`, and has its own `time_limit`."""


def _maze(env: Any) -> dict[str, Any]:
    return {"scenery": env.scenery}


def _board(rows: int, columns: int, *others: Category) -> dict[str, Any]:
    digits = (Category("row", int(rows)), Category("column", int(columns)), *others)
    return {"digits": digits, "map_axes": (1, 0)}


def _deep_sea(env: Any) -> dict[str, Any]:
    # The blank observation at the end counts as a further row. Axes of noise come first.
    noise = env.twin.noise
    return _board(env.size + 1, env.size) | {"map_axes": (noise + 1, noise)}


def _frozen_lake(env: Any) -> Tabular | None:
    arguments = env.spec.kwargs
    drawn_anew = arguments.get("desc") is None and arguments.get("map_name") is None
    return None if drawn_anew else Tabular(env)


_CAR = (Real("position", -1.2, 0.6, 20), Real("velocity", -0.07, 0.07, 20))
_CART = (
    Real("position", -2.4, 2.4),
    Real("velocity", -3.0, 3.0),
    Real("angle", -0.21, 0.21),
    Real("angular velocity", -3.5, 3.5),
)
_ACROBOT = (
    *(
        Real(f"{f} {link} angle", -1.0, 1.0, 5)
        for link in ("upper", "lower")
        for f in ("cos", "sin")
    ),
    Real("upper velocity", -6.0, 6.0, 5),
    Real("lower velocity", -12.0, 12.0, 5),
)
_BALL = (
    *(Real(axis, 0.0, 1.0, 20) for axis in "xy"),
    *(Real(f"{axis} velocity", -2.0, 2.0, 5) for axis in "xy"),
)
_LANDER = (
    Real("x", -1.0, 1.0, 5),
    Real("y", 0.0, 1.5, 5),
    Real("x velocity", -2.0, 2.0, 5),
    Real("y velocity", -2.0, 2.0, 5),
    Real("angle", -1.0, 1.0, 5),
    Real("angular velocity", -2.0, 2.0, 5),
    Real("left leg", -0.5, 1.5, 2),
    Real("right leg", -0.5, 1.5, 2),
)

# By class, so that every id of one class is covered and a subclass, which may differ, is not.
KNOWN = {
    "gymnasium.envs.classic_control.mountain_car.MountainCarEnv": Known(
        "terminated",
        lambda env: {"reals": _CAR},
        lambda env: MountainCar() if env.goal_velocity == 0 else None,
    ),
    "gymnasium.envs.classic_control.cartpole.CartPoleEnv": Known(
        "survived",
        lambda env: {"reals": _CART, "map_axes": (0, 2)},
        lambda env: None if env.spec.kwargs.get("sutton_barto_reward") else CartPole(),
    ),
    "gymnasium.envs.classic_control.acrobot.AcrobotEnv": Known(
        "terminated", lambda env: {"reals": _ACROBOT, "map_axes": (1, 4)}, lambda env: Acrobot()
    ),
    "gymnasium.envs.classic_control.pendulum.PendulumEnv": Known(
        "rewarded", twin=lambda env: Pendulum() if env.g == 10 else None
    ),
    "gymnasium.envs.box2d.lunar_lander.LunarLander": Known(
        "rewarded", lambda env: {"reals": _LANDER}
    ),
    "gymnasium.envs.toy_text.taxi.TaxiEnv": Known(
        "terminated",
        lambda env: _board(5, 5, Category("passenger", 5), Category("destination", 4)),
        lambda env: None if env.fickle_passenger else Tabular(env),
    ),
    "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv": Known(
        "rewarded", lambda env: _board(env.nrow, env.ncol), _frozen_lake
    ),
    "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv": Known(
        "terminated", lambda env: _board(*env.shape), Tabular
    ),
    "outrider.envs.deep_sea.DeepSeaEnv": Known(
        "rewarded", _deep_sea, lambda env: env.twin, lambda env: env.optimum
    ),
    "outrider.envs.hallway.HallwayEnv": Known(
        "rewarded", twin=lambda env: env.twin, optimum=lambda env: env.optimum
    ),
    "outrider.envs.pinball.env.PinballEnv": Known(
        "terminated", lambda env: {"reals": _BALL, "scenery": env.scenery}, lambda env: env.twin
    ),
    "outrider.envs.four_rooms.FourRoomsEnv": Known(
        "terminated",
        lambda env: {"categories": (Category("cell", 104),), "scenery": env.scenery},
        lambda env: env.twin,
        lambda env: 1.0,
    ),
    "outrider.envs.goals.point.PointMazeEnv": Known(
        "rewarded", _maze, lambda env: env.twin, sets_goals=True
    ),
    "outrider.envs.goals.ant.AntMazeEnv": Known("rewarded", _maze, sets_goals=True),
    "outrider.envs.goals.reacher.ReacherWallEnv": Known("rewarded", sets_goals=True),
}


def compiled_ids() -> list[str]:
    """The registered ids that have a compiled twin."""
    twinned = {name for name, known in KNOWN.items() if known.twin is not _no_twin}
    specs = gymnasium.registry.values()
    return [spec.id for spec in specs if str(spec.entry_point).replace(":", ".") in twinned]
