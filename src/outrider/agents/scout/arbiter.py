"""Who acts in each outing, and whose policy is the result."""

from typing import NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from outrider.agents.scout.haste import Haste
from outrider.core.moments import Moments
from outrider.core.part import Part
from outrider.core.steps import either
from outrider.core.transition import Transition
from outrider.core.values import Fraction, PositiveFraction

DRIVERS = ("network", "expected", "best", "explorer")
NETWORK, EXPECTED, BEST, EXPLORER = range(len(DRIVERS))
OUTING = 1000
"""An outing is an episode, or this many steps of a longer one."""
MIN_HORIZON = 20
MEMORIES = np.array([7, 100])
"""Returns are averaged over few outings, to follow change, and over many, to see through luck."""
STANDARD_ERRORS = 5
MARGIN = 0.02
MIN_TRIALS = 5
CHALLENGE_EVERY = 8
# Returns that vary by less than this share of their size have stopped changing.
SETTLED = 0.1


class ArbiterState(NamedTuple):
    driver: Int[Array, ""]
    leader: Int[Array, ""]
    steps: Int[Array, ""]
    earned: Float[Array, ""]
    longest: Int[Array, ""]
    returns: Moments
    """[memory, driver], of the latest outings."""
    extremes: Float[Array, " 2"]
    """The lowest and highest return so far."""
    credit: Float[Array, ""]
    """The explorer drives whenever its shares add up to one."""
    trials: Int[Array, ""]
    haste: Haste

    @property
    def gamma(self) -> Float[Array, ""]:
        """Under this discount, a reward in every step is worth what the longest outing pays.

        Where haste is rewarded, the shortest success takes that outing's place."""
        horizon = jnp.where(self.haste.rewarded, self.haste.shortest, self.longest)
        return 1 - 1 / jnp.maximum(horizon, MIN_HORIZON)

    @property
    def improving(self) -> Bool[Array, ""]:
        """Whether the network leads, and its returns have not settled."""
        samples, mean, variance = (moment[0] for moment in self.returns)
        size, spread = jnp.abs(mean[NETWORK]), jnp.sqrt(variance[NETWORK])
        # The second case is a network that has merely learned to avoid the explorer's costs.
        still = (spread <= SETTLED * size) | (size <= SETTLED * -mean[EXPLORER])
        return (self.leader == NETWORK) & ~(still & (samples[NETWORK] >= MIN_TRIALS))


class Situation(NamedTuple):
    eligible: Bool[Array, " policies"]
    exact: Bool[Array, ""]
    """Whether the graph holds states as they are, and sees them again."""
    mapped: Bool[Array, ""]
    progress: Float[Array, ""]


@final
class Arbiter(Part):
    """Shares outings between the explorer and the policies, and ranks those by their returns.

    Until two returns have differed there is nothing to exploit, and the explorer has them all.
    """

    mapping: Fraction = 0.9
    """The explorer's share while a table leads and the map is not finished."""
    settled: Fraction = 0.7
    """Its share while the network leads and has stopped improving."""
    learning: Fraction = 0.25
    """Its share otherwise. At zero, the explorer never drives."""
    fade: PositiveFraction = 0.5
    """The last share of the budget, over which the last two fall to zero."""

    def init(self, leader: int) -> ArbiterState:
        zero = jnp.int32(0)
        return ArbiterState(
            driver=zero + jnp.where(self.learning > 0, EXPLORER, leader),
            leader=zero + leader,
            steps=zero,
            earned=jnp.zeros(()),
            longest=zero,
            returns=Moments(*jnp.zeros((3, len(MEMORIES), len(DRIVERS)))),
            extremes=jnp.array([jnp.inf, -jnp.inf]),
            credit=jnp.zeros(()),
            trials=zero,
            haste=Haste.empty(),
        )

    def observe(self, state: ArbiterState, step: Transition, now: Situation) -> ArbiterState:
        # A resumed run may have had to restart an episode that never ended.
        steps, earned = either(step.first[0], (0, 0.0), (state.steps, state.earned))
        steps, earned = steps + 1, earned + step.reward[0]
        state = state._replace(
            steps=steps,
            earned=earned,
            longest=jnp.maximum(state.longest, steps),
            haste=state.haste.after(step, steps, earned),
        )
        ends = step.terminated[0] | step.truncated[0] | (steps >= OUTING)
        return either(ends, self._assigned(_scored(state, now), now), state)

    def share(self, state: ArbiterState, now: Situation) -> Float[Array, ""]:
        share = jnp.where(state.improving | (state.leader != NETWORK), self.learning, self.settled)
        share *= jnp.minimum((1 - now.progress) / self.fade, 1)
        share = jnp.where((state.leader != NETWORK) & now.exact & ~now.mapped, self.mapping, share)
        share = jnp.where(state.extremes[0] == state.extremes[1], 1, share)
        return jnp.where(self.learning > 0, share, 0)

    def _assigned(self, state: ArbiterState, now: Situation) -> ArbiterState:
        credit = state.credit + self.share(state, now)
        explores = credit >= 1
        trials = state.trials + ~explores
        turn = trials // CHALLENGE_EVERY % 2
        first, second = ((state.leader + 1 + offset) % EXPLORER for offset in (turn, 1 - turn))
        rival = jnp.where(now.eligible[first], first, second)
        challenged = (
            (trials % CHALLENGE_EVERY == 0)
            & now.eligible[rival]
            & (now.exact | now.mapped | ~state.improving)
        )
        driver = jnp.where(explores, EXPLORER, jnp.where(challenged, rival, state.leader))
        return state._replace(driver=driver, credit=credit - explores, trials=trials)


def _scored(state: ArbiterState, now: Situation) -> ArbiterState:
    """The state with the finished outing's return entered."""
    update = jax.vmap(lambda old, memory: old.update(state.earned[None], memory), (0, None))
    updated = jax.vmap(update)(state.returns, MEMORIES)
    returns = either(jnp.arange(len(DRIVERS))[None] == state.driver, updated, state.returns)
    low, high = (
        jnp.minimum(state.extremes[0], state.earned),
        jnp.maximum(state.extremes[1], state.earned),
    )
    return state._replace(
        leader=_leader(returns, state.leader, MARGIN * (high - low), now),
        steps=jnp.zeros_like(state.steps),
        earned=jnp.zeros_like(state.earned),
        returns=returns,
        extremes=jnp.stack([low, high]),
    )


def _leader(returns: Moments, incumbent: Array, margin: Array, now: Situation) -> Int[Array, ""]:
    """The policy that suits the states, unless another has beaten it beyond doubt."""
    samples, mean, variance = (moment[:, :EXPLORER] for moment in returns)
    usual = jnp.argmax(jnp.array([jnp.where(now.exact, 2, 4), 3, 1]) * now.eligible)
    assured = mean - STANDARD_ERRORS * jnp.sqrt(variance / jnp.maximum(samples, 1))
    assured = jnp.where(now.eligible[None] & (samples >= MIN_TRIALS), assured, -jnp.inf).max(0)
    # The margin is a hurdle to taking the lead, and as much of a help in keeping it.
    assured += jnp.where(jnp.arange(EXPLORER) == incumbent, margin, -margin)
    assured = assured.at[usual].set(-jnp.inf)
    beaten = (assured.max() > mean[:, usual].max()) & (samples[0, usual] > 0)
    return jnp.where(beaten, jnp.argmax(assured), usual)
