"""The full-size settings of each method's own code, which need a GPU."""

from outrider.agents.derl import Settings
from outrider.agents.goals.tuned import REACHER, under

EPOCH = 15  # episodes


def published(words: tuple[str, ...], task: str | None) -> Settings:
    """What the word `published` in a method's name sets: the U-maze's values, or the Reacher's."""
    method, arm = words[0], task == REACHER
    episode, torque = (100, 20) if arm else (600, 30)
    plain = {"standardise": False, "final_rate_share": 1.0, "sight": None}
    low = plain | {"environments": 1, "updates": 1, "update_interval": 1, "n_step": 1}
    low |= {"action_scale": 1.0, "blind": False, "goal_reward": "sparse", "radius": None}
    if method in ("hiro", "higl"):
        return _corrected(plain, low, arm, torque, method == "higl")
    low |= {"step_counts": True, "gamma": 0.99, "goal_input": "absolute", "loss": "squared"}
    if method == "pig":
        return _pig(low, arm, episode, torque)
    if method in ("beag", "dhrl"):
        return _beag_or_dhrl(method, plain, low, arm, episode, torque)
    return {}


def _beag_or_dhrl(
    method: str, plain: Settings, low: Settings, arm: bool, episode: int, torque: int
) -> Settings:
    shared = plain | {
        **{"hidden": (256,) * 3, "batch_size": 1024, "step_counts": True, "gamma": 0.99},
        **{"actor_learning_rate": 1e-4, "learning_rate": 1e-3, "floor": 80.0},
        **{"actor_interval": 2, "target_interval": 10, "tau": 0.005, "action_cost": 0.01},
        **{"target_noise": 0.05 / torque, "target_noise_limit": 1.0},
        **{"noise": 0.1, "random_share": 0.2},
    }
    low |= shared | {"buffer_size": 2_500_000, "warmup": 200 * episode, "relabel": 0.8}
    low |= (
        {"relabel_window": 100}
        if arm
        else {"relabel_window": 150, "goal_input": "offset-for-actor"}
    )
    settings = under("low", **low)
    if method == "beag":
        grid = {"timeout": 20, "radius": 0.1} if arm else {"timeout": 100, "radius": 0.5}
        reviews = under("", trust_after=0, review_interval=5 * EPOCH * episode)
        return settings | under("grid", patience=3, clearance=0.0, skips=False, **grid) | reviews
    high = shared | {"interval": 10 if arm else 40, "noise": 0.1 if arm else 2 / 12}
    return (
        settings
        | under("high", **high, update_every=10, goal_input="absolute")
        | under("", graph_after=5 * EPOCH * episode, graph_interval=EPOCH * episode)
        | under("", landmarks=300, samples=6000, miss=0.4 if arm else 2.0)
        | under("", least_gap=5.0 if arm else 10.0, cutoff=10.0 if arm else 30.0)
    )


def _corrected(plain: Settings, low: Settings, arm: bool, torque: int, landmarks: bool) -> Settings:
    shared = plain | {
        **{"hidden": (300, 300), "batch_size": 128, "loss": "huber", "step_counts": False},
        **{"actor_learning_rate": 1e-4, "learning_rate": 1e-3, "floor": None, "action_cost": 0.0},
        **{"actor_interval": 1, "target_interval": 1, "tau": 0.005, "random_share": 0.0},
    }

    def noises(limit: float, noise: float) -> Settings:
        return {
            "noise": noise / limit,
            "target_noise": 0.2 / limit,
            "target_noise_limit": 0.5 / limit,
        }

    low |= shared | noises(torque, 0.1 if arm else 1) | {"gamma": 0.95, "goal_reward": "distance"}
    low |= {"relabel": 0.0, "buffer_size": 200_000, "warmup": 0, "blind": not arm}
    high = shared | (noises(1, 0.2) if arm else noises(10, 1)) | {"gamma": 0.99, "update_every": 10}
    high |= {"interval": 5, "span": None} if arm else {"interval": 10, "span": 10.0}
    settings = under("low", **low) | under("high", **high, goal_input="absolute")
    settings |= under("", corrects=not arm, candidates=10, dense=False, reward_scale=0.1)
    if not landmarks:
        return settings
    sizes = (0.02, 15.0, 5.0, 1.0) if arm else (0.2, 38.0, 10.0, 2.0)
    return (
        settings
        | under("", **dict(zip(("eviction", "cutoff", "direct", "shift"), sizes, strict=True)))
        | under("", landmarks=20, samples=1000, shift_after=60_000, weight=20.0)
        | under("", novelty_hidden=(300, 300), novelty_outputs=128)
        | under("adjacency", hidden=(128,) * 3, outputs=32, interval=50_000, learning_rate=2e-4)
    )


def _pig(low: Settings, arm: bool, episode: int, torque: int) -> Settings:
    low |= {
        **{"hidden": (400,) * 4, "critic_hidden": (400,) * 5, "critics": 1, "batch_size": 128},
        **{"actor_learning_rate": 2e-4, "learning_rate": 2e-4, "floor": 100.0},
        **{"actor_interval": 1, "target_interval": 3, "tau": 0.01, "target_noise": 0.0},
        **{"updates": 200, "update_interval": episode, "warmup": 0, "noise": 0.2},
        **{"random_share": 0.0, "action_cost": 0.0},
        **{"relabel": 5 / 6, "relabel_window": 50 if arm else 200, "radius": 0.25 if arm else 0.1},
    }
    sizes = (80, 200, 4.0, 1e-4) if arm else (400, 500, 38.0, 1e-3)
    # Their losses are in squared torques, and ours in squared shares of the limit.
    return (
        under("low", **low)
        | under("", landmarks=sizes[0], samples=sizes[1], cutoff=sizes[2], direct=10.0, path=10)
        | under("", graph_after=(200 if arm else 500) * episode, graph_interval=episode)
        | under("", imitation_weight=sizes[3] * torque**2, skipping=10 / torque**2)
    )
