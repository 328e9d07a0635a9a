"""The errors that users are meant to read."""

import difflib
from collections.abc import Iterable


class OutriderError(Exception):
    """A failure whose message says it all; the command prints it without a traceback."""


class InputError(OutriderError, ValueError):
    """Something that the user gave cannot be used."""


class TrainingError(OutriderError, RuntimeError):
    """A job raised an exception or stopped being finite."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> InputError:
    """Refuse a name and offer the nearest valid one."""
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0)
    hint = f" The nearest is {by_lower_case[nearest[0]]!r}." if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}")
