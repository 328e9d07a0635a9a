"""What counts as a successful episode, judged from its last step."""

from typing import Any, Literal

Rule = Literal["terminated", "survived", "rewarded"]


def succeeded(rule: Rule, reward: Any, terminated: Any, truncated: Any) -> Any:
    """Works alike on Python's, NumPy's and JAX's values."""
    if rule == "survived":
        return truncated > terminated
    return terminated & (reward > 0) if rule == "rewarded" else terminated
