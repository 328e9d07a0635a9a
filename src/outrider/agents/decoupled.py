"""An explorer that collects every step, and an exploiter that learns the task from them."""

import functools
from typing import Any, ClassVar, NamedTuple, final

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from outrider.agents.single import Agent, AgentState
from outrider.core.agent import AbstractAgent
from outrider.core.errors import InputError
from outrider.core.learner import AbstractLearner, Actions, Diagnostics, Rewards
from outrider.core.part import Part, static
from outrider.core.random import stream
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Observations, Transition
from outrider.core.values import NonNegative
from outrider.learners import A2C
from outrider.learners.actor_critic import AbstractActorCritic, Anchor


@final
class Decoupling(Part):
    """How an explorer and an exploiter are tied."""

    name: ClassVar[str] = "decoupled"

    intrinsic_only: bool = static(False)
    """Keep the task's reward from the explorer."""
    truncate: bool = static(False)
    """Cap an A2C exploiter's importance weights at one."""
    explorer_kl: NonNegative | None = None
    """The weight of `KL(explorer || exploiter)` in the explorer's loss."""
    exploiter_kl: NonNegative | None = None
    """The weight of `KL(exploiter || explorer)` in the exploiter's loss."""


class DecoupledState(NamedTuple):
    explorer: AgentState
    exploiter: AgentState


@final
class Decoupled(AbstractAgent[DecoupledState]):
    """`Decoupled(A2C(), DQN(), Count())` is `dedqn+count`. Additions go to the explorer.

    Schäfer, Christianos, Hanna and Albrecht (2022), arXiv:2107.08966. The exploiter shares no
    parameters, sees the task's reward alone, and is the policy that is evaluated. A2C corrects
    for the explorer by importance weights, PPO by its own ratio, and DQN not at all.
    """

    leader: Agent
    follower: Agent
    decoupling: Decoupling

    def __init__(
        self, explorer: AbstractLearner, exploiter: AbstractLearner, *additions: Part
    ) -> None:
        ties = [part for part in additions if isinstance(part, Decoupling)]
        if len(ties) > 1:
            raise InputError("decoupled is in the method twice.")
        self.decoupling = ties[0] if ties else Decoupling()
        self.leader = Agent(explorer, *(x for x in additions if not isinstance(x, Decoupling)))
        self.follower = Agent(_following(exploiter, self.leader.learner))

    def __check_init__(self) -> None:
        explorer, exploiter, ties = self.leader.exploiter, self.exploiter, self.decoupling
        if explorer.copies != exploiter.copies:
            raise InputError(
                f"The explorer steps {explorer.copies} environments, and the exploiter learns from "
                f"{exploiter.copies}. Set explorer.environments alone."
            )
        if self._has_policies and not isinstance(explorer, AbstractActorCritic):
            raise InputError(
                f"{exploiter.name} needs an explorer with probabilities, unlike {explorer.name}."
            )
        if not self._has_policies and (ties.explorer_kl or ties.exploiter_kl):
            raise InputError(f"A KL constraint ties two policies, and {exploiter.name} has none.")
        if ties.truncate and not isinstance(exploiter, A2C):
            raise InputError(f"{exploiter.name} has no importance weights to truncate.")
        if ties.intrinsic_only and not self.leader.bonuses:
            raise InputError("An intrinsic-only explorer needs a bonus, as in 'dea2c+count'.")

    @property
    def parts(self) -> dict[str, Part]:
        explorer, *additions = self.leader.parts.values()
        learners = {"explorer": explorer, "exploiter": self.follower.learner}
        return learners | {part.name: part for part in (self.decoupling, *additions)}

    @property
    def words(self) -> tuple[str, ...]:
        explorer, *additions = self.leader.words
        name = f"de{self.follower.learner.name}"
        return name if explorer == "a2c" else f"{explorer}-{name}", *additions

    @property
    def exploiter(self) -> AbstractLearner:
        return self.follower.exploiter

    @property
    def diagnostics(self) -> tuple[str, ...]:
        shift = ("importance_weight", "divergence") if self._has_policies else ()
        return *self.follower.diagnostics, *shift

    def configured(self, settings: dict[str, Any]) -> "Decoupled":
        if "explorer.environments" in settings:
            settings = {"exploiter.environments": settings["explorer.environments"]} | settings
        parts: list[Any] = [part.configured(settings, name) for name, part in self.parts.items()]
        return Decoupled(*parts)

    def init(self, spaces: Spaces, key: PRNGKeyArray) -> DecoupledState:
        # The explorer has the very streams that it would have alone.
        return DecoupledState(
            self.leader.init(spaces, key), self.follower.init(spaces, stream(key, "exploiter"))
        )

    def act(
        self,
        state: DecoupledState,
        obs: Observations,
        first: Array,
        clock: Clock,
        key: PRNGKeyArray,
    ) -> tuple[DecoupledState, Actions, Any]:
        explorer, actions, record = self.leader.act(state.explorer, obs, first, clock, key)
        return state._replace(explorer=explorer), actions, record

    def observe(
        self, state: DecoupledState, step: Transition, clock: Clock, key: PRNGKeyArray
    ) -> tuple[DecoupledState, Float[Array, " environments"]]:
        unpaid = step._replace(reward=jnp.zeros_like(step.reward))
        explorer, bonus = self.leader.observe(
            state.explorer, unpaid if self.decoupling.intrinsic_only else step, clock, key
        )
        followed = step if self._has_policies else step._replace(record=None)
        exploiter, _ = self.follower.observe(state.exploiter, followed, clock, key)
        return DecoupledState(explorer, exploiter), bonus

    def learn(
        self, state: DecoupledState, clock: Clock, key: PRNGKeyArray
    ) -> tuple[DecoupledState, Diagnostics]:
        tied = self._has_policies and self.decoupling.explorer_kl is not None
        explore = functools.partial(self.update_explorer, state.exploiter.learner) if tied else None
        explorer, _ = self.leader.learn(state.explorer, clock, key, explore)
        exploit = functools.partial(self.update_exploiter, explorer.learner)
        exploiter, sums = self.follower.learn(
            state.exploiter,
            clock,
            stream(key, "exploiter"),
            exploit if self._has_policies else None,
            self.diagnostics,
        )
        return DecoupledState(explorer, exploiter), sums

    def update_explorer(
        self, other: Any, own: Any, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[Any, Diagnostics]:
        (explorer, exploiter), weight = self._policies, self.decoupling.explorer_kl
        assert weight is not None
        anchor = Anchor(exploiter.policy(other, batch.steps.obs), weight)
        return explorer.update(own, batch, rewards, number, clock, anchor)

    def update_exploiter(
        self, other: Any, own: Any, batch: Batch, rewards: Rewards, number: Array, clock: Clock
    ) -> tuple[Any, Diagnostics]:
        (explorer, exploiter), steps, ties = self._policies, batch.steps, self.decoupling
        policy, anchor = exploiter.policy(own, steps.obs), explorer.policy(other, steps.obs)
        weight = jnp.exp(policy.log_probability(steps.action) - steps.record["learner"])
        weight = jnp.minimum(weight, 1) if ties.truncate else weight
        own, diagnostics = exploiter.update(
            own,
            batch._replace(weight=weight) if isinstance(exploiter, A2C) else batch,
            *(rewards, number, clock),
            None if ties.exploiter_kl is None else Anchor(anchor, ties.exploiter_kl),
        )
        shift = {
            "importance_weight": weight.mean(),
            "divergence": policy.divergence(anchor).mean(),
        }
        return own, diagnostics | shift

    def gauges(self, state: DecoupledState) -> Diagnostics:
        return self.leader.gauges(state.explorer)

    def weights(self, state: DecoupledState) -> Any:
        return self.follower.weights(state.exploiter)

    @property
    def _has_policies(self) -> bool:
        return isinstance(self.exploiter, AbstractActorCritic)

    @property
    def _policies(self) -> tuple[Any, Any]:
        return self.leader.exploiter, self.exploiter


def _following(exploiter: AbstractLearner, explorer: AbstractLearner) -> AbstractLearner:
    """The exploiter with the explorer's number of environments, unless it was given its own."""
    if not hasattr(exploiter, "environments") or "environments" in exploiter.given:
        return exploiter
    given = {field: getattr(exploiter, field) for field in exploiter.given}
    return type(exploiter)(**given | {"environments": explorer.copies})
