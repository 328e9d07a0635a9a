"""What a run folder says of its task."""

from typing import Any

from msgspec import Struct

from outrider.core.spaces import Spaces
from outrider.envs.codec import Codec
from outrider.envs.success import Rule


class TaskRecord(Struct, frozen=True):
    name: str
    id: str | None
    """None if the environment came from a function."""
    kwargs: dict[str, Any]
    kwargs_stored: bool
    """False if `kwargs` held objects, which are stored by class name alone."""
    fingerprint: str
    compiled: bool
    spaces: Spaces
    codec: Codec
    success: Rule
    """The rule for environments whose `info` holds neither "success" nor "is_success"."""
    time_limit: int | None
    threshold: float | None
    """The mean return at which the task counts as solved."""
    optimum: float | None = None
    """The best return possible, where it is known."""
    forms: tuple[tuple[tuple[int, ...], str], ...] = ()
    """The shape and type of each of the codec's pieces. Older folders lack them."""
