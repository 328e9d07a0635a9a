"""DQN with and without subgoals, on a task that it is given only as a Gymnasium environment."""

import gymnasium

import outrider

# Each swing must go further than the one before.
SWINGS = {
    "subgoals.points": [[-0.7], [-0.3], [-0.9], [0.0]],
    "subgoals.dimensions": ["position"],
    "subgoals.radius": 0.05,
}

runs = outrider.compare(
    lambda: gymnasium.make("MountainCar-v0"),
    ["dqn+subgoals", "dqn"],
    settings=SWINGS,
    steps=30_000,
    seeds=20,
    block_size=10,
    evaluations=1,
    test_episodes=20,
)
summary = outrider.summary(runs).set_index("method")
print(summary.filter(regex="^(first_success|succeeded|greedy_return)").T.to_string())
