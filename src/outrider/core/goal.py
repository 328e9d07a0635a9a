"""Where an observation holds its goals, under Gymnasium's goal convention."""

from typing import Any

from msgspec import Struct


class Goal(Struct, frozen=True):
    achieved_at: int
    desired_at: int
    low: tuple[float, ...]
    """With `high`, a box round the goals that can occur."""
    high: tuple[float, ...]
    radius: float | None
    """Within this the task's reward says that a goal is reached; None if it says no such thing."""
    terminates: bool = False
    """Whether reaching the goal ends an episode."""
    copies: tuple[int, ...] = ()
    """Entries of the observation that repeat the achieved goal."""

    @property
    def size(self) -> int:
        return len(self.low)

    @property
    def extent(self) -> float:
        """The box's longest side."""
        return max(high - low for low, high in zip(self.low, self.high, strict=True))

    def achieved(self, obs: Any) -> Any:
        return obs[..., self.achieved_at : self.achieved_at + self.size]

    def desired(self, obs: Any) -> Any:
        return obs[..., self.desired_at : self.desired_at + self.size]

    def aimed(self, obs: Any, goals: Any) -> Any:
        """The observations with `goals` as their desired goals. The two broadcast together."""
        xp = obs.__array_namespace__()
        rows = xp.broadcast_shapes(obs.shape[:-1], goals.shape[:-1])
        pieces = obs[..., : self.desired_at], goals, obs[..., self.desired_at + self.size :]
        return xp.concat([xp.broadcast_to(x, (*rows, x.shape[-1])) for x in pieces], axis=-1)

    def unit(self, goals: Any) -> Any:
        """Goals scaled so that the box runs from -1 to 1."""
        low, high = self._ends(goals)
        return (2 * goals - (low + high)) / (high - low)

    def from_unit(self, unit: Any) -> Any:
        low, high = self._ends(unit)
        return (unit * (high - low) + (low + high)) / 2

    def _ends(self, like: Any) -> tuple[Any, Any]:
        xp = like.__array_namespace__()
        return xp.array(self.low, ndmin=like.ndim), xp.array(self.high, ndmin=like.ndim)


def distance(one: Any, other: Any) -> Any:
    """Euclidean, along the last axis. It is written out since XLA is slow at short sums."""
    offset = one - other
    return sum(offset[..., axis] ** 2 for axis in range(offset.shape[-1])) ** 0.5
