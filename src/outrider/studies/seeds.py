"""Seeds as users give them."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from outrider.core.errors import InputError
from outrider.core.values import Natural, checked

MAX_SEEDS = 100_000

Seeds = int | Iterable[int]
SeedsField = (
    Annotated[int, Meta(ge=1, le=MAX_SEEDS)]
    | Annotated[tuple[Natural, ...], Meta(min_length=1, max_length=MAX_SEEDS)]
)


def seed_numbers(seeds: Seeds) -> tuple[int, ...]:
    """A count stands for the seeds from zero."""
    seeds = checked("seeds", seeds, SeedsField)
    if isinstance(seeds, int):
        return tuple(range(seeds))
    if len(set(numbers := tuple(seeds))) < len(numbers):
        raise InputError(f"seeds lists a number twice: {list(numbers)}.")
    return numbers
