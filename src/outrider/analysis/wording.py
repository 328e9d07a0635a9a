"""Numbers and settings as people read them."""

import math
from typing import Any

from outrider.analysis.intervals import Estimate

MISSING = "\N{EN DASH}"
NEVER = "not reached"


def number(value: float) -> str:
    """Three significant digits, but every digit of a whole part."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return NEVER
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value + 0.0:.3g}"


def interval(estimate: Estimate) -> str:
    """Empty where there is none, or where even its lower end was not reached."""
    if not math.isfinite(estimate.low):
        return ""
    high = "\N{INFINITY}" if math.isinf(estimate.high) else number(estimate.high)
    return f"[{number(estimate.low)}, {high}]"


def number_and_interval(estimate: Estimate) -> str:
    return f"{number(estimate.value)} {interval(estimate)}".rstrip()


def share(count: float, seeds: int) -> str:
    return MISSING if math.isnan(count) or not seeds else f"{count:.0f} of {seeds}"


def variation(varied: dict[str, Any]) -> str:
    """The settings that an entry varied, each by its last name alone where that is enough."""
    names = [path.rpartition(".")[2] for path in varied]
    names = names if len(set(names)) == len(names) else list(varied)
    settings = (f"{name}={value}" for name, value in zip(names, varied.values(), strict=True))
    return f"({', '.join(settings)})" if varied else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
