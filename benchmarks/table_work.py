"""What the speed table gives each method to do."""

from typing import Any, NamedTuple

from peers import REJAX, RLEXPLORE, SB3, Peer
from settings import A2C, DQN, PPO, TD3


class Env(NamedTuple):
    compiled: str
    bridged: str
    """The id to give a peer, and Outrider when it is not to use compiled code."""
    kwargs: dict[str, Any]

    @classmethod
    def twin(cls, name: str, **kwargs: Any) -> "Env":
        return cls(name, name, kwargs)

    @classmethod
    def springs(cls, name: str) -> "Env":
        return cls(f"compiled_springs:Jax{name}", f"springs:{name}", {})


class Entry(NamedTuple):
    small: Env
    large: Env
    learner: dict[str, Any] | None = None
    """Settings of the learner, which the peers are given too."""
    peers: tuple[Peer, ...] = ()
    additions: dict[str, Any] | None = None

    @property
    def settings(self) -> dict[str, Any]:
        own = {f"learner.{name}": value for name, value in (self.learner or {}).items()}
        return own | (self.additions or {})


def height(obs: Any) -> Any:
    """A potential for either task."""
    return -obs[0]


_ANY = Env.twin("Acrobot-v1"), Env.springs("Springs-v0")
_BOX = Env.twin("Pendulum-v1"), Env.springs("SpringsContinuous-v0")
# The rest need a table, few dimensions, subgoals, a goal or Mountain Car's own reward.
_TABLES = Env.twin("FrozenLake8x8-v1"), Env.twin("outrider/DeepSea-v0", size=300)
_MAPS = Env.twin("outrider/Pinball-v0"), Env.twin("outrider/Pinball-v0")
_MAZES = (
    Env.twin("outrider/PointMaze-v0", maze="s"),
    Env.twin("outrider/PointMaze-v0", maze="complex"),
)
_CAR = Env.twin("MountainCar-v0"), Env.twin("MountainCar-v0")

_ON_DQN = (
    *("boltzmann", "ucb", "thompson", "entropy", "bipars", "count", "hash-count", "noveld"),
    *("product", "transition-entropy"),
)
_SHAPERS = "subgoals", "random-subgoals", "static-subgoals", "naive-subgoals", "sarsa-rs"

# Brought forward, or these short runs would end before the planning had begun.
_PLANNERS = {
    "beag": {},
    "hiro": {},
    "higl": {"shift_after": 400, "adjacency.interval": 2000},
    "dhrl": {"graph_after": 400},
    "pig": {"graph_after": 400},
}

METHODS = {
    "dqn": Entry(*_ANY, DQN, (REJAX, SB3)),
    "ppo": Entry(*_ANY, PPO, (REJAX, SB3)),
    "a2c": Entry(*_ANY, A2C, (SB3,)),
    "td3": Entry(*_BOX, TD3, (REJAX, SB3)),
    **{f"ppo+{x}": Entry(*_ANY, PPO, (RLEXPLORE,)) for x in ("rnd", "icm", "ride", "e3b", "re3")},
    **dict.fromkeys(("scout", "dea2c", "deppo", "dedqn", "dyna-q", "random"), Entry(*_ANY)),
    **dict.fromkeys(
        ("gnn-irl", "gnn-irl-paper", *(f"dqn+{x}" for x in _ON_DQN)), Entry(*_ANY, DQN)
    ),
    "dqn+potential": Entry(*_ANY, DQN, additions={"potential.function": "table_work:height"}),
    "dqn+heuristic": Entry(*_CAR, DQN),
    "sarsa": Entry(*_TABLES),
    **dict.fromkeys(("fourier-ac", *(f"fourier-ac+{x}" for x in _SHAPERS)), Entry(*_MAPS)),
    **{name: Entry(*_MAZES, {"low.warmup": 200} | own) for name, own in _PLANNERS.items()},
}
