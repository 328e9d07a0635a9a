"""Run scout's defaults, and a baseline's, on tasks that it was not developed on.

Needs the `minigrid` package. Run it again to resume.
"""

import functools
from pathlib import Path

import gymnasium
import tyro
from unseen_tasks import Bsuite, Puck, Vault, minigrid

import outrider

TASKS = {
    "Acrobot": "Acrobot-v1",
    "FrozenLake-8x8": "FrozenLake8x8-v1",
    "CliffWalking-slippery": lambda: gymnasium.make(
        "CliffWalkingSlippery-v1", max_episode_steps=200
    ),
    "Blackjack": "Blackjack-v1",
    "Empty-8x8": functools.partial(minigrid, "Empty-8x8"),
    **{
        task.replace("/", "-"): functools.partial(Bsuite, task)
        for task in ("catch/0", "deep_sea_stochastic/0", "memory_len/4", "cartpole_swingup/0")
    },
    "Vault": Vault,
    "Puck": Puck,
}


def main(seeds: int = 4, steps: int = 30_000, out: Path = Path("runs/unseen")) -> None:
    """Print each method's greedy return, as an interquartile mean with its interval."""
    runs = outrider.compare(
        TASKS,
        ["scout", "dqn+count"],
        steps=steps,
        seeds=seeds,
        out=out,
        evaluations=1,
        block_size=4,
    )
    columns = ["env", "method", "greedy_return", "greedy_return_low", "greedy_return_high"]
    print(outrider.summary(runs)[columns].to_string(index=False), *runs.failures, sep="\n")


if __name__ == "__main__":
    tyro.cli(main)
