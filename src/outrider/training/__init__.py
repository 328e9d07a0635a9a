"""The loop, evaluation, and the runner that jobs see."""
