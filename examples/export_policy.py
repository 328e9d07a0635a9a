"""Train scout on MountainCar, export its best policy, and play that with onnxruntime alone.

pip install ".[onnx,tensorboard]"
python examples/export_policy.py [STEPS]
"""

import sys

import gymnasium
import numpy as np
import onnxruntime

import outrider

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 7_500
run = outrider.train("MountainCar-v0", steps=steps, out="runs/export", tensorboard=True)
path = outrider.export(run, best=True)

# Nothing below needs Outrider.
session = onnxruntime.InferenceSession(path)
env = gymnasium.make("MountainCar-v0")
obs, _ = env.reset(seed=0)
total, done = 0.0, False
while not done:
    action = np.array(session.run(["action"], {"obs": obs[None]})).item()
    obs, reward, terminated, truncated, _ = env.step(action)
    total, done = total + float(reward), terminated or truncated
print(f"{path.name} earned {total:.0f}. For training curves: tensorboard --logdir runs/export")
