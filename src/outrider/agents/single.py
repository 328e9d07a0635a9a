"""One learner with its additions."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.agents.rewarder import Rewarder
from outrider.bonuses import Count, Product
from outrider.core.agent import AbstractAgent
from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.learner import (
    PAID,
    AbstractLearner,
    AbstractModifier,
    Actions,
    Diagnostics,
    Rewards,
)
from outrider.core.part import Part
from outrider.core.random import stream
from outrider.core.selector import AbstractSelector, AbstractValueLearner
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.learners import BiPaRS, Uniform
from outrider.selectors import EpsilonGreedy

Update = Callable[[Any, Batch, Rewards, Array, Clock], tuple[Any, Diagnostics]]


class AgentState(NamedTuple):
    learner: Any
    bonuses: dict[str, Any]


@final
class Agent(AbstractAgent[AgentState]):
    """A learner and its additions: `Agent(DQN(), UCB(), Count())` is `dqn+ucb+count`."""

    learner: AbstractLearner
    modifiers: tuple[AbstractModifier, ...]
    bonuses: tuple[AbstractBonus, ...]
    product: Product | None

    def __init__(self, learner: AbstractLearner, *additions: Part) -> None:
        _check(learner, additions)
        selectors = [part for part in additions if isinstance(part, AbstractSelector)]
        wrappers = [
            part
            for part in additions
            if isinstance(part, AbstractModifier) and not isinstance(part, AbstractSelector)
        ]
        if isinstance(learner, AbstractValueLearner) and learner.needs_selector and not selectors:
            selectors = [EpsilonGreedy()]
        self.learner = learner
        self.modifiers = (*selectors, *wrappers)
        self.bonuses, self.product = Rewarder.of(additions, replayed=not learner.on_policy)
        if any(isinstance(part, BiPaRS) for part in wrappers) and not self.bonuses:
            self.bonuses = (Count(),)

    def __check_init__(self) -> None:
        _ = self.exploiter  # attaching refuses what does not combine

    @property
    def parts(self) -> dict[str, Part]:
        additions = *self.modifiers, *self.bonuses, self.product
        return {"learner": self.learner, **{part.name: part for part in additions if part}}

    @property
    def exploiter(self) -> AbstractLearner:
        return functools.reduce(
            lambda inner, part: part.attach(inner), self.modifiers, self.learner
        )

    def configured(self, settings: dict[str, Any]) -> "Agent":
        _, *additions = self.parts.values()
        return Agent(
            self.learner.configured(settings, "learner"),
            *(part.configured(settings, part.name) for part in additions),
        )

    def init(self, spaces: Spaces, key: PRNGKeyArray) -> AgentState:
        learner = self.exploiter
        if spaces.controls and not learner.continuous:
            raise InputError(
                f"Actions must be discrete for {learner.name}, and this task's are a Box. Try "
                "scout, ppo or td3, or gymnasium.wrappers.DiscretizeAction, which turns a Box "
                "into a choice."
            )
        if not spaces.controls and not learner.discrete:
            raise InputError(
                f"{learner.name} needs a Box of actions, and this task's are discrete."
            )
        bonuses = self._rewarder.init(spaces, learner.copies, key)
        blank = Transition.blank(spaces, learner.copies)._replace(record=learner.blank_record())
        example = self._stored(self._with_records(bonuses, blank), blank.reward)
        for bonus in self.bonuses:
            self.learner.admit(bonus, recorded=example.record[bonus.name] is not None)
        return AgentState(learner.init(spaces, example, stream(key, "learner")), bonuses)

    def act(
        self, state: AgentState, obs: Observations, first: Array, clock: Clock, key: PRNGKeyArray
    ) -> tuple[AgentState, Actions, Any]:
        learner, actions, record = self.exploiter.act(state.learner, obs, first, clock, key)
        return state._replace(learner=learner), actions, record

    def observe(
        self, state: AgentState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> tuple[AgentState, Float[Array, " environments"]]:
        step = self._with_records(state.bonuses, step)
        rewarder = self._discounting(state)
        bonuses = rewarder.observe(state.bonuses, step, clock, key)
        bonus = rewarder.bonus(bonuses, step, clock, newest=True)
        learner = self.exploiter.remember(state.learner, self._stored(step, bonus), clock)
        return AgentState(learner, bonuses), bonus

    def learn(
        self,
        state: AgentState,
        clock: Clock,
        key: PRNGKeyArray,
        update: Update | None = None,
        diagnostics: tuple[str, ...] | None = None,
    ) -> tuple[AgentState, Diagnostics]:
        """Another agent may pass an `update` in place of the learner's, with its `diagnostics`."""
        learner = self.exploiter
        improve = update or learner.update

        def one(number: Array, carry: tuple[AgentState, Diagnostics]) -> tuple[Any, Diagnostics]:
            state, sums = carry
            update_key = jax.random.fold_in(key, number)
            batch = learner.sample(state.learner, clock, update_key)
            rewards = self.rewards(state, batch, clock)
            learned, diagnostics = improve(state.learner, batch, rewards, number, clock)
            bonuses = self._rewarder.learn(state.bonuses, batch, update_key)
            return AgentState(learned, bonuses), jax.tree.map(jnp.add, sums, diagnostics)

        done, due = learner.updates_due(clock)
        sums = {name: jnp.zeros(()) for name in diagnostics or learner.diagnostics}
        state, sums = jax.lax.fori_loop(done, due, one, (state, sums), unroll=isinstance(due, int))
        return state, sums | {"updates": jnp.asarray(due - done, jnp.float32)}

    def rewards(
        self, state: AgentState, batch: Batch, clock: Clock
    ) -> Float[Array, "rows columns"]:
        """What the learner trains on: the task's reward and the bonuses as they stand now,
        or for an on-policy learner as they stood."""
        task = self._rewarder.task_share(batch.steps.reward)
        if not self.bonuses:
            return task
        if self.learner.on_policy:
            return task + batch.steps.record[PAID]
        bonus = self._discounting(state).bonus(state.bonuses, batch.flat(), clock)
        return task + bonus.reshape(task.shape)

    def gauges(self, state: AgentState) -> Diagnostics:
        parts = [(bonus, state.bonuses[bonus.name]) for bonus in self.bonuses]
        return {
            f"{part.name}.{name}": value
            for part, own in [(self.exploiter, state.learner), *parts]
            for name, value in part.gauges(own).items()
        }

    def weights(self, state: AgentState) -> Any:
        return self.exploiter.weights(state.learner)

    def maps(self, state: AgentState, since: int, ticks: int) -> dict[str, dict[str, Any]]:
        return self.exploiter.maps(state.learner, since, ticks)

    @property
    def _rewarder(self) -> Rewarder:
        return Rewarder(self.bonuses, self.product)

    def _discounting(self, state: AgentState) -> Rewarder:
        return self._rewarder.discounting(self.exploiter.discount(state.learner))

    def _with_records(self, states: dict[str, Any], step: Transition) -> Transition:
        records = self._rewarder.records(states, step)
        return step._replace(record={"learner": step.record, **records})

    def _stored(self, step: Transition, bonus: Array) -> Transition:
        if not self.learner.on_policy:
            return step
        return step._replace(record=step.record | {PAID: bonus})


def _check(learner: object, additions: tuple[Part, ...]) -> None:
    if not isinstance(learner, AbstractLearner) or isinstance(learner, AbstractModifier):
        raise InputError(f"An agent starts with a learner such as DQN(), not {learner!r}.")
    names = ["learner"]
    for part in additions:
        if not isinstance(part, AbstractBonus | AbstractModifier | Product):
            raise InputError(f"An addition is a bonus or a selector such as Count(), not {part!r}.")
        if part.name in names:
            raise InputError(f"{part.name} is in the method twice.")
        names.append(part.name)
    if isinstance(learner, Uniform) and additions:
        raise InputError(f"random learns nothing, so {names[1]} would have no effect.")
