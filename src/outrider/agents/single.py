"""One learner with its additions."""

import functools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray
from msgspec.structs import replace

from outrider.agents.scout import Scout
from outrider.bonuses import E3B, RND, Count, Product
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
from outrider.core.part import Part, filled
from outrider.core.random import stream
from outrider.core.selector import AbstractSelector, AbstractValueLearner
from outrider.core.shaper import AbstractShaper
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.learners import BiPaRS, DynaQ, Uniform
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
        bonuses = [part for part in additions if isinstance(part, AbstractBonus)]
        wrappers = [
            part
            for part in additions
            if isinstance(part, AbstractModifier) and not isinstance(part, AbstractSelector)
        ]
        if isinstance(learner, AbstractValueLearner) and learner.needs_selector and not selectors:
            selectors = [EpsilonGreedy()]
        self.product = next((part for part in additions if isinstance(part, Product)), None)
        factors = [part for part in bonuses if not isinstance(part, AbstractShaper)]
        if self.product and not factors:
            bonuses = [E3B(), RND(), *bonuses]
        if self.product and len(factors) == 1:
            raise InputError("product multiplies two bonuses or more, as in 'ppo+e3b+rnd+product'.")
        if any(isinstance(part, BiPaRS) for part in wrappers) and not bonuses:
            bonuses = [Count()]
        self.learner = learner
        self.modifiers = (*selectors, *wrappers)
        self.bonuses = tuple(
            filled(part, "replayed", not learner.on_policy)
            if isinstance(part, AbstractShaper)
            else part
            for part in bonuses
        )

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
                f"Actions must be discrete for {learner.name}, and this task's are a Box. Try td3, "
                "or gymnasium.wrappers.DiscretizeAction, which turns a Box into a choice."
            )
        if learner.continuous and not spaces.controls:
            raise InputError(
                f"{learner.name} needs a Box of actions, and this task's are discrete."
            )
        bonuses = {
            bonus.name: bonus.init(
                replace(spaces, controls=0), learner.copies, stream(key, bonus.name)
            )
            for bonus in self.bonuses
        }
        blank = Transition.blank(spaces, learner.copies)._replace(record=learner.blank_record())
        example = self._stored(self._with_records(bonuses, blank), blank.reward)
        for bonus in self.bonuses if isinstance(self.learner, DynaQ) else ():
            if example.record[bonus.name] is not None and not isinstance(bonus, AbstractShaper):
                raise InputError(
                    f"dyna-q keeps a model, not steps, so it cannot replay {bonus.name}."
                )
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
        bonuses = {
            bonus.name: bonus.observe(
                state.bonuses[bonus.name], _for(bonus, step), clock, stream(key, bonus.name)
            )
            for bonus in self._discounting(state)
        }
        bonus = self._bonus(state._replace(bonuses=bonuses), step, clock, newest=True)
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
            bonuses = {
                bonus.name: bonus.learn(
                    state.bonuses[bonus.name],
                    batch._replace(steps=_for(bonus, batch.steps)),
                    stream(update_key, bonus.name),
                )
                for bonus in self.bonuses
            }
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
        task = batch.steps.reward
        for bonus in self.bonuses:
            task *= bonus.task_weight
        if not self.bonuses:
            return task
        if self.learner.on_policy:
            return task + batch.steps.record[PAID]
        return task + self._bonus(state, batch.flat(), clock).reshape(task.shape)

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

    def _with_records(self, states: dict[str, Any], step: Transition) -> Transition:
        bare = step._replace(record=None).discrete()
        records = {bonus.name: bonus.record(states[bonus.name], bare) for bonus in self.bonuses}
        return step._replace(record={"learner": step.record, **records})

    def _discounting(self, state: AgentState) -> list[AbstractBonus]:
        """The bonuses, with the learner's discount given to the shapers among them."""
        gamma = self.exploiter.discount(state.learner)
        return [
            filled(part, "gamma", gamma) if isinstance(part, AbstractShaper) else part
            for part in self.bonuses
        ]

    def _bonus(
        self, state: AgentState, steps: Transition, clock: Clock, newest: bool = False
    ) -> Array:
        terms, factors = [], []
        for bonus in self._discounting(state):
            score = bonus.paid if newest else bonus.reward
            term = bonus.weight(clock) * score(state.bonuses[bonus.name], _for(bonus, steps))
            multiplied = self.product and not isinstance(bonus, AbstractShaper)
            (factors if multiplied else terms).append(term)
        if factors:
            terms.append(functools.reduce(operator.mul, factors))
        return sum(terms, jnp.zeros_like(steps.reward))

    def _stored(self, step: Transition, bonus: Array) -> Transition:
        if not self.learner.on_policy:
            return step
        return step._replace(record=step.record | {PAID: bonus})


def _for(part: Part, steps: Transition) -> Transition:
    return steps._replace(record=steps.record.get(part.name)).discrete()


def _check(learner: object, additions: tuple[Part, ...]) -> None:
    if not isinstance(learner, AbstractLearner) or isinstance(learner, AbstractModifier):
        raise InputError(f"An agent starts with a learner such as DQN(), not {learner!r}.")
    names = ["learner"]
    for part in additions:
        if not isinstance(part, AbstractBonus | AbstractModifier | Product):
            raise InputError(f"An addition is a bonus or a selector such as Count(), not {part!r}.")
        if part.name in names:
            raise InputError(f"{part.name} is in the method twice.")
        if isinstance(learner, Scout) and not isinstance(part, AbstractShaper | AbstractModifier):
            raise InputError(f"scout explores by planning, so {part.name} has no place in it.")
        names.append(part.name)
    if isinstance(learner, Uniform) and additions:
        raise InputError(f"random learns nothing, so {names[1]} would have no effect.")
