"""The settings of the DeRL code (Schäfer, Christianos, Hanna and Albrecht, 2022)."""

from typing import Any

Settings = dict[str, Any]
ANY_TASK = "*"
DEEP_SEA, HALLWAY = "outrider/DeepSea-v0", "outrider/Hallway-v0"


def _actor_critic(part: str, rate: float, activation: str, entropy: float) -> Settings:
    values = {"learning_rate": rate, "activation": activation, "entropy_weight": entropy}
    return {f"{part}.{field}": value for field, value in values.items()}


def _a2c(part: str) -> dict[str, Settings]:
    return {
        DEEP_SEA: _actor_critic(part, 1e-3, "relu", 1e-4),
        HALLWAY: _actor_critic(part, 3e-4, "tanh", 1e-4),
    }


def _decoupled(deep_sea: Settings, hallway: Settings) -> dict[str, Settings]:
    explorer = _a2c("explorer")
    return {DEEP_SEA: explorer[DEEP_SEA] | deep_sea, HALLWAY: explorer[HALLWAY] | hallway}


_DQN = {
    "exploiter.n_step": 5,
    "exploiter.double": True,
    "exploiter.update_interval": 5,
    "exploiter.batch_size": 256,
    "exploiter.warmup": 256,
    "exploiter.tau": 0.01,
    "exploiter.learning_rate": 1e-3,
    "exploiter.final_learning_rate": None,
    "exploiter.adam_epsilon": 1e-3,
    "exploiter.max_gradient_norm": 0.5,
    "exploiter.orthogonal": True,
}
_HALLWAY_DQN = {
    "exploiter.learning_rate": 1e-4,
    "exploiter.tau": 0.001,
    "exploiter.batch_size": 512,
    "exploiter.warmup": 512,
}

# By learner, then task.
LEARNERS: dict[str, dict[str, Settings]] = {
    "a2c": _a2c("learner"),
    "ppo": {
        DEEP_SEA: _actor_critic("learner", 1e-3, "tanh", 1e-4),
        HALLWAY: _actor_critic("learner", 3e-4, "relu", 7e-4)
        | {"learner.standardise": True, "learner.scale_rewards": True},
    },
    "dea2c": _decoupled(
        _actor_critic("exploiter", 1e-3, "relu", 1e-6),
        _actor_critic("exploiter", 3e-4, "tanh", 1e-5) | {"decoupled.truncate": True},
    ),
    "deppo": _decoupled(
        _actor_critic("exploiter", 1e-3, "relu", 1e-4),
        _actor_critic("exploiter", 3e-4, "relu", 1e-6),
    ),
    "dedqn": {ANY_TASK: _DQN} | _decoupled({"exploiter.activation": "tanh"}, _HALLWAY_DQN),
}

_FORMS = {
    **{f"{name}.fade": 0.0 for name in ("count", "hash-count", "icm", "rnd", "ride")},
    **{f"{name}.derl": True for name in ("count", "hash-count", "ride")},
    **{f"{name}.normalise": "none" for name in ("icm", "rnd", "ride")},
    **{f"{name}.scale": 1.0 for name in ("icm", "rnd", "ride")},
    "hash-count.scale_inputs": False,
    "rnd.orthogonal": True,
    "rnd.max_norm": 40.0,
}
# The learning rate, and the forward and inverse weights, on DeepSea and on Hallway.
_TUNED: dict[str, dict[str, tuple[tuple[float, ...], ...]]] = {
    "a2c": {
        "icm": ((1e-5, 5, 1), (1e-6, 5, 0.5)),
        "rnd": ((1e-7,), (1e-5,)),
        "ride": ((1e-5, 0.5, 10), (1e-5, 10, 0.5)),
    },
    "ppo": {
        "icm": ((1e-5, 5, 1), (1e-5, 0.5, 10)),
        "rnd": ((1e-7,), (5e-7,)),
        "ride": ((5e-6, 10, 1), (1e-7, 1, 1)),
    },
    "dea2c": {"icm": ((1e-5, 10, 1), (1e-6, 5, 1))},
    "deppo": {"icm": ((5e-6, 5, 5), (5e-6, 10, 0.5))},
    "dedqn": {"icm": ((1e-5, 10, 1), (5e-7, 10, 5))},
}


def bonus_settings(words: tuple[str, ...], task: str | None) -> Settings:
    """What the word `derl` in a method's name sets. Other tasks take DeepSea's values."""
    learner = words[0]
    # Theirs train after every tick and ours after every rollout, so the rates grow to match.
    rollout = {"a2c": 5, "ppo": 10}.get(learner, 5 if learner in _TUNED else 1)
    settings = dict(_FORMS)
    for bonus, by_task in (_TUNED["a2c"] | _TUNED.get(learner, {})).items():
        rate, *weights = by_task[task == HALLWAY]
        settings[f"{bonus}.learning_rate"] = rate * rollout
        paths = f"{bonus}.forward_weight", f"{bonus}.inverse_weight"
        settings |= dict(zip(paths, weights, strict=False))
    return settings
