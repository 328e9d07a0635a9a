"""NovelD."""

from typing import NamedTuple, final

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from outrider.bonuses.distillation import AbstractDistillingBonus, Distillation
from outrider.bonuses.episode_visits import EpisodeVisits
from outrider.bonuses.normalised import Scores
from outrider.core.networks import Network
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import Fraction, Positive
from outrider.graph import Cells


class NovelDState(NamedTuple):
    distillation: Distillation
    visits: EpisodeVisits


@final
class NovelD(AbstractDistillingBonus[NovelDState]):
    """Pay `max(n(s') - alpha * n(s), 0)` on an episode's first visit to the cell of `s'`.

    Zhang et al. (2021). `n` is the unsquared error of random network distillation.
    """

    learning_rate: Positive = eqx.field(default=1e-4, kw_only=True)
    orthogonal: bool = static(True)
    alpha: Fraction = 0.5
    first_visit: bool = static(True)
    """False pays every visit, for a product in which another bonus is the episodic factor."""
    cells: Cells = Cells()

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> NovelDState:
        visits = EpisodeVisits.empty(self.cells.grid(spaces), environments)
        return NovelDState(self.untrained(spaces, environments, key), visits)

    def record(self, state: NovelDState, step: Transition) -> Array | None:
        return state.visits.visit(step)[1] == 1 if self.first_visit else None

    def reward(self, state: NovelDState, steps: Transition) -> Scores:
        return self.normalised(state.distillation.tally, self._raw(state.distillation, steps))

    def observe(
        self, state: NovelDState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> NovelDState:
        inner = self.with_inputs(state.distillation, step.next_obs, clock.tick)
        tally = self.tallied(inner.tally, self._raw(inner, step))
        return NovelDState(inner.with_tally(tally), state.visits.visit(step)[0])

    def learn(self, state: NovelDState, batch: Batch, key: PRNGKeyArray) -> NovelDState:
        inner = state.distillation
        predictor, optimiser = self.stepped(
            lambda predictor, steps: self._novelty(predictor, inner, steps.next_obs),
            *(inner.predictor, inner.optimiser, batch, key),
        )
        return state._replace(distillation=inner._replace(predictor=predictor, optimiser=optimiser))

    def _novelty(self, predictor: Network, state: Distillation, obs: Observations) -> Scores:
        # The floor keeps the root's gradient finite at an exact prediction.
        return jnp.sqrt(jnp.maximum(self.errors(predictor, state, obs), 1e-20))

    def _raw(self, state: Distillation, steps: Transition) -> Scores:
        before, after = self._novelty(
            state.predictor, state, jnp.stack([steps.obs, steps.next_obs])
        )
        gain = jnp.maximum(after - self.alpha * before, 0)
        return gain * steps.record if self.first_visit else gain
