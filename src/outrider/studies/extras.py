"""Options that need a package which Outrider does not install by itself."""

import importlib.util

from outrider.core.errors import InputError


def require(module: str, extra: str) -> None:
    """Refuse the option named `extra` if `module` is missing, without importing it."""
    if importlib.util.find_spec(module) is None:
        raise InputError(f"The {extra} option needs {module}. Run: pip install 'outrider[{extra}]'")
