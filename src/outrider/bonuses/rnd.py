"""Random network distillation."""

from typing import Any, final

import equinox as eqx
from jaxtyping import PRNGKeyArray

from outrider.bonuses.distillation import AbstractDistillingBonus, Distillation
from outrider.bonuses.normalised import Normalisation, Scores
from outrider.core.part import static
from outrider.core.spaces import Spaces
from outrider.core.steps import either
from outrider.core.transition import Batch, Clock, Transition


@final
class RND(AbstractDistillingBonus[Distillation]):
    """Pay the standardised error of a trained network in imitating a fixed one at `s'`.

    Burda et al. (2019), arXiv:1810.12894, in the form of Saydaliev and Ould Bay (2024). We depart
    from both in `memory`: under statistics of all errors, the large early ones flatten every later
    bonus.
    """

    normalise: Normalisation = eqx.field(default="centred", static=True, kw_only=True)
    frozen_statistics: bool = static(False)
    """Keep the error statistics as they stand after the warm-up."""
    trained: bool = static(True)
    recompute: bool = static(True)
    """Score a step when it is sampled, not once when it happens."""

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> Distillation:
        return self.untrained(spaces, environments, key)

    def record(self, state: Distillation, step: Transition) -> Any:
        return None if self.recompute else self._score(state, step)

    def reward(self, state: Distillation, steps: Transition) -> Scores:
        return self._score(state, steps) if self.recompute else steps.record

    def observe(
        self, state: Distillation, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> Distillation:
        state = self.with_inputs(state, step.next_obs, clock.tick)
        tally = self.tallied(state.tally, self.errors(state.predictor, state, step.next_obs))
        if self.frozen_statistics:
            warm = state.steps >= self.warmup
            tally = tally._replace(moments=either(warm, state.errors, tally.moments))
        return state.with_tally(tally)

    def learn(self, state: Distillation, batch: Batch, key: PRNGKeyArray) -> Distillation:
        if not self.trained:
            return state
        predictor, optimiser = self.stepped(
            lambda predictor, steps: self.errors(predictor, state, steps.next_obs),
            *(state.predictor, state.optimiser, batch, key),
        )
        return state._replace(predictor=predictor, optimiser=optimiser)

    def _score(self, state: Distillation, steps: Transition) -> Scores:
        return self.normalised(state.tally, self.errors(state.predictor, state, steps.next_obs))
