"""The one loop: every agent, on compiled and bridged environments alike."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from outrider.core.agent import AbstractAgent
from outrider.core.random import seed_key, stream
from outrider.core.replay import Replay
from outrider.core.spaces import Spaces
from outrider.core.transition import Clock, Transition
from outrider.envs.base import AbstractEnvironments, Outcome
from outrider.graph.cells import coverage_grid
from outrider.graph.graph import Graph, at

COVERAGE_CAPACITY = 65_536
COVERAGE_SLOTS = 8
NOVEL_VISITS = 5
LOG_ROWS = 65_536
MAX_TICKS = 4096
TYPICAL_EPISODE = 100.0


class Program(eqx.Module):
    """All that the loop holds fixed."""

    agent: AbstractAgent
    environments: AbstractEnvironments
    budget: int
    spaces: Spaces = eqx.field(static=True)
    by_episodes: bool = eqx.field(static=True)
    trace: int = eqx.field(static=True)

    @property
    def copies(self) -> int:
        return self.agent.exploiter.copies

    @property
    def summed(self) -> tuple[str, ...]:
        """What is added up over each episode."""
        return "return", "length", "bonus", "novel", "updates", *self.agent.diagnostics


class Traced(NamedTuple):
    """A step as the trace keeps it."""

    next_obs: Array
    reward: Array
    bonus: Array


class SeedState(NamedTuple):
    """All that changes for one seed. The loop holds a block of them along a first axis."""

    agent: Any
    coverage: Graph
    trace: Replay | None
    episodes: Int[Array, ""]
    env: Any = None
    obs: Any = None
    sums: Any = None
    """[environments, `Program.summed`] for the episodes in progress."""


class Bounds(NamedTuple):
    """Where a chunk starts and what ends it."""

    seeds: Int[Array, " seeds"]
    active: Bool[Array, " seeds"]
    start: Int[Array, ""]
    stop: Int[Array, ""]
    marks: Int[Array, " seeds"]
    """The chunk ends early once any seed has finished this many episodes."""


def initial(program: Program, seed: Int[Array, ""] | int) -> SeedState:
    """One seed before its first episode."""
    blank = Transition.blank(program.spaces, program.copies)
    traced = Traced(blank.next_obs, blank.reward, blank.reward)
    return SeedState(
        agent=program.agent.init(program.spaces, stream(seed_key(seed), "agent")),
        coverage=Graph.empty(
            coverage_grid(program.spaces), COVERAGE_CAPACITY, actions=1, slots=COVERAGE_SLOTS
        ),
        trace=Replay(traced, -(-program.trace // program.copies)) if program.trace else None,
        episodes=jnp.zeros((), jnp.int32),
    )


def start(program: Program, bounds: Bounds) -> SeedState:
    """A block of new seeds, whose environments begin their episodes at tick `bounds.start`."""
    state = jax.vmap(lambda seed: initial(program, seed))(bounds.seeds)
    keys = _environment_keys(program, _keys(bounds, "reset", bounds.start))
    env, obs = program.environments.reset(keys, jnp.ones(keys.shape, bool))
    state = state._replace(env=env, obs=obs, sums=jnp.zeros((*keys.shape, len(program.summed))))
    # A weak type would firm up in the first chunk, and the loop would then be compiled again.
    return jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.result_type(leaf)), state)


def log_columns(program: Program, state: SeedState) -> tuple[str, ...]:
    gauges = jax.eval_shape(jax.vmap(program.agent.gauges), state.agent)
    return *program.summed, "ended", "terminated", "success", "cells", *sorted(gauges)


def chunk_ticks(lanes: int) -> int:
    """The most ticks that one chunk of `lanes` environments may take."""
    return min(max(LOG_ROWS // lanes, 64), MAX_TICKS)


def advance(
    program: Program, state: SeedState, bounds: Bounds
) -> tuple[SeedState, Int[Array, ""], Float[Array, "ticks seeds environments columns"]]:
    """Run one chunk. Return the state, the tick reached and a row of `log_columns` for each."""
    lanes = state.obs.shape[:2]
    log = jnp.zeros((chunk_ticks(lanes[0] * lanes[1]), *lanes, len(log_columns(program, state))))

    def unfinished(carry: tuple[SeedState, Array, Array]) -> Array:
        state, tick, _ = carry
        return (tick < bounds.stop) & (state.episodes < bounds.marks).all()

    def step(carry: tuple[SeedState, Array, Array]) -> tuple[SeedState, Array, Array]:
        state, tick, log = carry
        state, row = _tick(program, state, bounds, tick)
        return (
            state,
            tick + 1,
            jax.lax.dynamic_update_index_in_dim(log, row, tick - bounds.start, 0),
        )

    return jax.lax.while_loop(unfinished, step, (state, bounds.start, log))


def _tick(
    program: Program, state: SeedState, bounds: Bounds, tick: Array
) -> tuple[SeedState, Array]:
    def act(state: SeedState, key: PRNGKeyArray) -> tuple[Any, Array, Any]:
        clock = _clock(program, state, tick)
        return program.agent.act(state.agent, state.obs, _first(state), clock, key)

    agent, actions, records = jax.vmap(act)(state, _keys(bounds, "act", tick))
    keys = _environment_keys(program, _keys(bounds, "environment", tick))
    active = jnp.broadcast_to(bounds.active[:, None], keys.shape)
    env, outcome = program.environments.step(state.env, actions, keys, active)
    return jax.vmap(_absorb, (None, None, 0, 0, 0, 0, 0))(
        program,
        tick,
        state._replace(agent=agent, env=env),
        actions,
        records,
        outcome,
        _keys(bounds, "learn", tick),
    )


def _absorb(
    program: Program,
    tick: Array,
    state: SeedState,
    actions: Array,
    record: Any,
    outcome: Outcome,
    key: PRNGKeyArray,
) -> tuple[SeedState, Array]:
    """One seed learns from its step and logs it."""
    next_obs, reward, terminated, truncated, success, obs = outcome
    step = Transition(state.obs, actions, reward, next_obs, terminated, truncated, _first(state))
    clock, ended = _clock(program, state, tick), terminated | truncated
    agent, bonus = program.agent.observe(state.agent, step._replace(record=record), clock, key)
    agent, diagnostics = program.agent.learn(agent, clock, key)
    coverage, nodes = state.coverage.record(step.discrete())
    novel = (at(coverage.visits, nodes) < NOVEL_VISITS) | (nodes == coverage.overflow)
    amounts = {"return": reward, "length": 1, "bonus": bonus, "novel": novel, **diagnostics}
    sums = state.sums + _columns([amounts[name] for name in program.summed], len(reward))
    gauges = [value for _, value in sorted(program.agent.gauges(agent).items())]
    ending = _columns([ended, terminated, success, coverage.size, *gauges], len(reward))
    state = state._replace(
        agent=agent,
        coverage=coverage,
        trace=state.trace and state.trace.write(tick, Traced(next_obs, reward, bonus)),
        episodes=state.episodes + ended.sum(),
        obs=obs,
        sums=jnp.where(ended[:, None], 0, sums),
    )
    return state, jnp.concatenate([sums, ending], -1)


def _columns(values: list[Any], rows: int) -> Array:
    return jnp.stack([jnp.broadcast_to(jnp.asarray(x, jnp.float32), rows) for x in values], -1)


def _first(state: SeedState) -> Bool[Array, " environments"]:
    return state.sums[:, 1] == 0  # the episode's length so far


def _clock(program: Program, state: SeedState, tick: Array) -> Clock:
    spent = state.episodes if program.by_episodes else tick * program.copies
    horizon = program.budget * (TYPICAL_EPISODE if program.by_episodes else 1.0)
    return Clock(tick, state.episodes, jnp.minimum(spent / program.budget, 1), horizon)


def _keys(bounds: Bounds, name: str, tick: Array) -> PRNGKeyArray:
    """Keys depend on the seed and the tick alone, so chunks can be cut anywhere."""
    return jax.vmap(lambda seed: jax.random.fold_in(stream(seed_key(seed), name), tick))(
        bounds.seeds
    )


def _environment_keys(program: Program, keys: PRNGKeyArray) -> PRNGKeyArray:
    if program.copies == 1:
        return keys[:, None]
    return jax.vmap(lambda key: jax.random.split(key, program.copies))(keys)
