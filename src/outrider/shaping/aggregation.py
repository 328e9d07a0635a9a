"""Dynamic trajectory aggregation, over any series of subgoals."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from outrider.core.fourier import fourier_features
from outrider.core.networks import unit_reals
from outrider.core.shaper import Potentials
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.shaping.dimensions import map_dimensions
from outrider.shaping.learned import AbstractLearnedPotential, LearnedState
from outrider.shaping.series import AbstractSubgoalShaper, Move, Tracker

ORDER_2020 = 3


class AbstractAggregation(AbstractSubgoalShaper[LearnedState], AbstractLearnedPotential):
    """The abstract state is the number of subgoals that the episode has achieved.

    The 2020 version updates values before it pays, learns from an episode's end only if the goal
    follows every subgoal, and on a continuous map has a linear value of each subgoal's centre.
    """

    def init(self, spaces: Spaces, environments: int, key: PRNGKeyArray) -> LearnedState:
        tracker = self.tracker(spaces, environments, key)
        return LearnedState.empty(tracker, tracker.room + 1, environments)

    def record(self, state: LearnedState, step: Transition) -> Move:
        return state.abstraction.move(step)

    def move(self, state: LearnedState, steps: Transition) -> Move:
        return steps.record

    def potentials(self, state: LearnedState, steps: Transition) -> Potentials:
        # Between whole counts, values are interpolated.
        counts, whole = jnp.stack(state.abstraction.counts(steps)), jnp.arange(len(state.values))
        weights = jnp.maximum(1 - jnp.abs(counts[..., None] - whole[None, None]), 0)
        before, after = weights @ state.values
        return before, after

    def observe(
        self, state: LearnedState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> LearnedState:
        state = super().observe(state, step, clock, key)
        return state._replace(abstraction=state.abstraction.moved(step, step.record))

    def gauges(self, state: LearnedState) -> dict[str, Float[Array, ""]]:
        return state.abstraction.gauges()

    def teaching(self, state: LearnedState, step: Transition, over: Array) -> Bool[Array, " n"]:
        if self.version != "2020":
            return over
        before, after = step.record
        return (before != after) | (step.terminated & (before == state.abstraction.length))

    def spread(self, state: LearnedState, errors: Array) -> Float[Array, " states"]:
        tracker: Tracker = state.abstraction
        spaces = tracker.spaces
        on_map = tracker.dimensions == map_dimensions(spaces)
        if self.version != "2020" or spaces.categories or not spaces.scenery or not on_map:
            return errors
        # A step of 1 / |features| on linear weights, as it shows in each state's value.
        places = jnp.vstack([jnp.array(spaces.scenery.start[:2]), tracker.shapes[0]])
        at_rest = jnp.zeros((len(places), spaces.width))
        at_rest = at_rest.at[:, tracker.dimensions].set(jnp.nan_to_num(places))
        features = fourier_features(unit_reals(spaces.reals, at_rest), ORDER_2020)
        return features @ features.T @ (errors / jnp.linalg.norm(features, axis=-1))
