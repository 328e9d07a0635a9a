"""The intrinsic curiosity module."""

from typing import final

from outrider.bonuses.embedding import AbstractEmbeddingBonus, Models
from outrider.bonuses.normalised import Scores
from outrider.core.transition import Transition
from outrider.core.values import NonNegative


@final
class ICM(AbstractEmbeddingBonus):
    """Pay `|f(phi(s), a) - phi(s')|**2 / 2`, a forward model's error in a learned embedding.

    Pathak et al. (2017), arXiv:1705.05363. Both models' losses train the embedding.
    """

    forward_weight: NonNegative = 1.0  # pyright: ignore[reportIncompatibleVariableOverride]

    def raw(self, models: Models, steps: Transition) -> Scores:
        return models.forward_errors(steps, *models.embed(steps))
