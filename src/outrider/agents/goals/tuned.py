"""Small settings that let every goal method learn on two cores, with networks of equal size."""

from outrider.agents.derl import Settings

POINT, ANT, REACHER = (f"outrider/{x}-v0" for x in ("PointMaze", "AntMaze", "ReacherWall"))


def under(prefix: str, **values: object) -> Settings:
    """Settings of the learner, or of the part of it that `prefix` names."""
    return {".".join(filter(None, ("learner", prefix, name))): x for name, x in values.items()}


_ANNEALED = {"final_rate_share": 0.0}
_LOW: dict[str, Settings] = {
    POINT: {"hidden": (64, 64), "batch_size": 64, "updates": 1, "warmup": 2400},
    # At full torque the Ant flips over in every second episode, and cannot get up.
    ANT: {"updates": 4, "warmup": 4800, "action_scale": 0.5, "n_step": 3, "final_rate_share": 0.1},
    REACHER: {"updates": 2, "warmup": 2000, "blind": False, "radius": 0.15},
}
_HIGH: dict[str, Settings] = {
    POINT: {"hidden": (64, 64), "batch_size": 64, "update_every": 2},
    ANT: {"batch_size": 64, "update_every": 10},
    REACHER: {"batch_size": 64, "update_every": 4},
}


def _low(task: str, **own: object) -> Settings:
    return under("low", **_ANNEALED | _LOW[task] | own)


def _high(task: str, **own: object) -> Settings:
    return under("high", **_ANNEALED | _HIGH[task] | own)


_HIRO = {
    POINT: _low(POINT) | _high(POINT) | under("", reward_scale=0.02),
    ANT: _low(ANT) | _high(ANT, update_every=20) | under("", reward_scale=0.02),
    REACHER: _low(REACHER, n_step=3)
    | _high(REACHER, span=0.6, update_every=8)
    | under("", reward_scale=0.3),
}
_ADJACENCY = under("adjacency", hidden=(64, 64), outputs=16, interval=20_000, learning_rate=1e-3)
_GUIDANCE = (
    _ADJACENCY
    | under("high", gamma=0.97)
    | under("", landmarks=10, samples=256, shift_after=20_000, weight=1.0)
)
_GRAPH = under("", graph_after=10_000, landmarks=100)

GOAL_TASKS: dict[str, dict[str, Settings]] = {
    "td3": {
        task: under("", environments=8, floor=100.0, **_ANNEALED | low)
        for task, low in _LOW.items()
    },
    "beag": {
        POINT: _low(POINT) | under("grid", timeout=20) | under("", trust_after=4000),
        # Reach and clearance keep its legs off the walls, where it flips over.
        ANT: _low(ANT, gamma=0.98, floor=50.0)
        | under("grid", radius=0.8, clearance=3.0, skips=False),
        REACHER: _low(REACHER, sight=None)
        | under("grid", spacing=0.4, margin=0.0, radius=0.2, timeout=20)
        | under("", review_interval=7500),
    },
    "hiro": _HIRO,
    "higl": {
        POINT: _HIRO[POINT] | _GUIDANCE | under("high", update_every=4) | under("", cutoff=20.0),
        ANT: _HIRO[ANT] | _GUIDANCE,
        REACHER: _HIRO[REACHER]
        | _GUIDANCE
        | under("", eviction=0.02, cutoff=4.0, direct=1.0, shift=0.3)
        | under("adjacency", cell=0.1),
    },
    "dhrl": {
        POINT: _low(POINT)
        | _high(POINT)
        | _GRAPH
        | under("", samples=1000, least_gap=4.0, cutoff=12.0),
        ANT: _low(ANT) | _high(ANT, interval=30) | _GRAPH | under("", samples=1000),
        REACHER: _low(REACHER, n_step=3)
        | _high(REACHER, interval=10)
        | _GRAPH
        | under("", samples=1000, least_gap=5.0, cutoff=10.0, miss=1.0),
    },
    "pig": {
        POINT: _low(POINT) | _GRAPH | under("", landmarks=50, cutoff=15.0, direct=5.0),
        ANT: _low(ANT) | _GRAPH,
        REACHER: _low(REACHER, relabel_window=50, n_step=3)
        | _GRAPH
        | under("", landmarks=40, cutoff=15.0),
    },
}
