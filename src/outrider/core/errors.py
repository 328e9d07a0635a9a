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

    def likeness(choice: str) -> float:
        matcher = difflib.SequenceMatcher(None, name[:200].lower(), choice.lower())
        return matcher.ratio() + matcher.quick_ratio()  # the second forgives swapped letters

    nearest = max(valid, key=likeness, default=None)
    hint = f" The nearest is {nearest!r}." if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}")
