"""Settings that suit a task, and the published ones."""

from typing import NamedTuple

from outrider.agents import derl
from outrider.agents.derl import ANY_TASK, Settings
from outrider.agents.goals.tuned import GOAL_TASKS


class Preset(NamedTuple):
    """A name for parts with settings of their own, by task."""

    parts: tuple[str, ...]
    summary: str
    settings: dict[str, Settings] | None = None
    """Replaces the learner's entry in `TUNED`."""


# By learner, then task. Tuned on seeds from 1000 up, which no reported result uses.
TUNED: dict[str, dict[str, Settings]] = {
    **derl.LEARNERS,
    "a2c": derl.LEARNERS["a2c"]
    | {"CartPole-v1": {"learner.final_learning_rate": 0.0, "learner.scale_rewards": True}},
    "ppo": derl.LEARNERS["ppo"] | {"CartPole-v1": {"learner.final_learning_rate": 0.0}},
    "dqn": {
        # Every sampled step is compared with the whole ring, so it keeps one step in ten.
        ANY_TASK: {"re3.capacity": 1000, "re3.interval": 10},
        "CartPole-v1": {"learner.n_step": 3},
        "MountainCar-v0": {"learner.n_step": 3, "epsilon.span": 0.02, "epsilon.end": 0.01},
        "Taxi-v4": {
            "learner.gamma": 0.95,
            "learner.learning_rate": 5e-3,
            "learner.target_interval": 10,
            "epsilon.span": 0.5,
        },
        "LunarLander-v3": {
            "learner.n_step": 3,
            "learner.gamma": 0.995,
            "learner.loss": "huber",
            "learner.scale_inputs": False,
            "learner.double": True,
            "learner.target_interval": 250,
            "learner.buffer_size": 30_000,
        },
    },
    **GOAL_TASKS,
    "dyna-q": {
        ANY_TASK: {"epsilon.schedule": "per-episode", "epsilon.start": 0.9},
        "MountainCar-v0": {"learner.cells.bins": (72, 28)},
    },
}

# The defaults are for sparse rewards and few actions. Continuous control wants longer rollouts.
_SCALED = {"learner.scale_rewards": True, "learner.final_learning_rate": 0.0}
ON_A_BOX: dict[str, Settings] = {
    "a2c": _SCALED,
    "ppo": _SCALED
    | {
        "learner.rollout": 128,
        "learner.minibatches": 8,
        "learner.gae_lambda": 0.95,
        "learner.clip": 0.2,
        "learner.value_clip": None,
        "learner.adam_epsilon": 1e-5,
    },
}
# A step holds two observations in single precision, so this is 512 MB.
IMAGE_REPLAY_ENTRIES = 2**26

# A factor must not be negative, and one episodic factor is enough.
IN_PRODUCT = {"rnd.normalise": "rms"}
BESIDE_E3B = {"noveld.first_visit": False}

_ZOO_FIELDS = (
    "learner.learning_rate",
    "learner.batch_size",
    "learner.buffer_size",
    "learner.warmup",
    "learner.gamma",
    "learner.target_interval",
    "learner.updates",
    "learner.update_interval",
    "epsilon.end",
    "epsilon.span",
)
_PUBLISHED = {"learner.scale_inputs": False, "learner.final_learning_rate": None}
_ZOO_SHARED = _PUBLISHED | {
    "learner.hidden": (256, 256),
    "learner.loss": "huber",
    "learner.max_gradient_norm": 10.0,
}


def _zoo(*values: float) -> Settings:
    return _ZOO_SHARED | dict(zip(_ZOO_FIELDS, values, strict=True))


PRESETS = {
    "gnn-irl": Preset(("dqn", "graph"), "DQN with a bonus from a trained graph network"),
    "gnn-irl-paper": Preset(("dqn", "centrality"), "DQN with the GNN-IRL paper's own equations"),
    "dea2c": Preset(("a2c", "a2c", "decoupled"), "An A2C explorer and an A2C exploiter"),
    "deppo": Preset(("a2c", "ppo", "decoupled"), "An A2C explorer and a PPO exploiter"),
    "dedqn": Preset(("a2c", "dqn", "decoupled"), "An A2C explorer and a DQN exploiter"),
    "dqn-zoo": Preset(
        ("dqn",),
        "DQN as tuned in RL Baselines3 Zoo",
        {
            ANY_TASK: _zoo(6.3e-4, 128, 50_000, 0, 0.99, 250, 4, 4, 0.1, 0.12),
            "MountainCar-v0": _zoo(4e-3, 128, 10_000, 1000, 0.98, 600, 8, 16, 0.07, 0.2),
            "CartPole-v1": _zoo(2.3e-3, 64, 100_000, 1000, 0.99, 10, 128, 256, 0.04, 0.16),
        },
    ),
    "dqn-project": Preset(
        ("dqn",),
        "DQN as in the Mountain Car project of Saydaliev and Ould Bay",
        {
            ANY_TASK: {
                **_PUBLISHED,
                "learner.learning_rate": 1e-4,
                "learner.weight_decay": 0.01,
                "learner.buffer_size": 10_000,
                "learner.warmup": 100,
                "learner.target_interval": 20,
                "epsilon.schedule": "geometric",
                "epsilon.start": 0.9,
                "epsilon.span": 1.0,
                # As the project describes RND. Its released code never trains the predictor.
                "rnd.fade": 0.0,
                "rnd.outputs": 1,
                "rnd.learning_rate": 1e-4,
                "rnd.window": 100,
                "rnd.memory": None,
                "rnd.frozen_statistics": True,
                "rnd.recompute": False,
            }
        },
    ),
}
