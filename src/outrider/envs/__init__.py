"""Compiled tasks, and the bridge to any Gymnasium environment."""
