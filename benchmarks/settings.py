"""The work that Outrider and its peers are given, by the names of Outrider's settings."""

# Rejax copies its replay at every step, so a small one shows it at its best.
DQN = {
    "hidden": [64, 64],
    "batch_size": 64,
    "buffer_size": 10_000,
    "warmup": 200,
    "target_interval": 100,
    "n_step": 1,
}
PPO = {
    "environments": 4,
    "rollout": 10,
    "epochs": 10,
    "minibatches": 4,
    "clip": 0.1,
    "hidden": [64, 64],
    "activation": "tanh",
    "learning_rate": 1e-3,
    "max_gradient_norm": 0.5,
    "gae_lambda": 1.0,
}
A2C = {name: x for name, x in PPO.items() if name not in ("epochs", "minibatches", "clip")}
A2C["rollout"] = 5
# As CleanRL runs it: minibatches of 128 in place of the decoupled paper's 10.
USUAL_PPO = PPO | {"rollout": 128, "epochs": 4, "clip": 0.2, "gae_lambda": 0.95}
TD3 = {"hidden": [64, 64], "batch_size": 64, "buffer_size": 10_000, "warmup": 100}
