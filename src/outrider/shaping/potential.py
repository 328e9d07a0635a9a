"""Shaping by a potential that the user writes."""

from typing import Any, final

from jaxtyping import PRNGKeyArray

from outrider.core.errors import InputError
from outrider.core.part import static
from outrider.core.shaper import AbstractShaper, Potentials
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.shaping.functions import applied, resolved

_SETTING = "potential.function"


@final
class Potential(AbstractShaper[None]):
    """Shape by your own potential: a function of one observation, or its "module:name"."""

    function: Any = static(None)

    def __post_init__(self) -> None:
        if self.function is not None:
            self.function = resolved(self.function, _SETTING)
        super().__post_init__()

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> None:
        if self.function is None:
            raise InputError(f"potential needs a function of an observation: set {_SETTING}.")
        self.potentials(None, Transition.blank(spaces, environments))

    def potentials(self, state: None, steps: Transition) -> Potentials:
        before, after = (applied(self.function, x, _SETTING) for x in (steps.obs, steps.next_obs))
        return before.astype(float), after.astype(float)
