"""Rewarding impact-driven exploration."""

from typing import final

import jax.numpy as jnp
from jaxtyping import Array

from outrider.bonuses.embedding import AbstractEmbeddingBonus, EmbeddingState, Models
from outrider.bonuses.episode_visits import EpisodeVisits
from outrider.bonuses.normalised import Scores
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Transition
from outrider.graph import Cells


@final
class RIDE(AbstractEmbeddingBonus):
    """Pay `|phi(s') - phi(s)| / sqrt(N)`, where `N` counts this episode's visits to `s'`.

    Raileanu and Rocktäschel (2020), arXiv:2002.12292. The embedding is trained as ICM's is.
    """

    cells: Cells = Cells()
    derl: bool = static(False)
    """Pay half the squared distance, and count visits to `s`, as the DeRL code does."""

    def blank_episode(self, spaces: Spaces, environments: int) -> EpisodeVisits:
        return EpisodeVisits.empty(self.cells.grid(spaces), environments)

    def remembered(self, state: EmbeddingState, step: Transition) -> tuple[EpisodeVisits, Array]:
        episode, visits = state.episode.visit(step)
        return episode, state.episode.visits_to_source(step) if self.derl else visits

    def raw(self, models: Models, steps: Transition) -> Scores:
        before, after = models.embed(steps)
        squared = jnp.sum((after - before) ** 2, -1)
        return (squared / 2 if self.derl else jnp.sqrt(squared)) / jnp.sqrt(steps.record)
