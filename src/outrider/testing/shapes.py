"""What tracing shows of a bonus, before anything is compiled."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from outrider.core.bonus import AbstractBonus
from outrider.core.errors import InputError
from outrider.core.part import split_numbers
from outrider.core.random import seed_key
from outrider.core.spaces import Spaces
from outrider.core.transition import Batch, Clock, Transition
from outrider.testing.calls import calling, clock_at
from outrider.testing.experience import COLUMNS, ENVIRONMENTS, ROWS
from outrider.testing.faults import fault, named_leaves, raised

SEEDS = 2
_LAYOUT = "Steps have a leading axis, so `steps.obs` is [steps, width]."
_FIXES = {
    "init": "It takes (spaces, environments, key) and returns the state.",
    "reward": f"{_LAYOUT} They are any number from replay, not one for each environment: store "
    "what belongs to an episode with `record`.",
    "learn": "`batch.steps.obs` is [rows, columns, width]; `batch.flat()` has one leading axis.",
    "gauges": "It takes the state and returns a dictionary of scalars.",
    "weight": "It takes the clock and returns a scalar.",
}
_PER_ENVIRONMENT = "`step.obs` is [environments, width]: work on all rows, and size memory to suit."


def check_shapes(bonus: AbstractBonus, spaces: Spaces) -> None:
    """Trace every method for one environment and for several, alone and over seeds."""
    for environments in (1, ENVIRONMENTS):
        trace = _Tracer(bonus, spaces, environments)
        key, clock = jax.eval_shape(seed_key, 0), clock_at(0)
        state = trace("init", key)
        blank = jax.eval_shape(lambda n=environments: Transition.blank(spaces, n).discrete())
        step = blank._replace(record=trace("record", state, blank))
        _check_record(bonus, step.record, environments)
        _check_state(bonus, "observe", state, trace("observe", state, step, clock, key))
        _check_scores(bonus, "reward", trace("reward", state, _rows(step, ROWS)), ROWS)
        _check_scores(bonus, "paid", trace("paid", state, step), environments)
        steps = _rows(step, ROWS, COLUMNS)
        _check_state(bonus, "learn", state, trace("learn", state, Batch(steps, steps.reward), key))
        _check_scalars(bonus, trace("gauges", state), trace("weight", clock))


class _Tracer(NamedTuple):
    bonus: AbstractBonus
    spaces: Spaces
    environments: int

    def __call__(self, method: str, *arguments: Any) -> Any:
        """The shapes of what the method returns."""
        try:
            program, result = self._traced(method, arguments)
        except InputError:
            raise
        except Exception as error:
            raise self._explained(method, arguments, error) from error
        if self.environments > 1:
            self._check_repeats(method, arguments, program)
            self._check_seeds(method, arguments)
        return result

    def _traced(self, method: str, arguments: tuple, setting: str | None = None) -> tuple[Any, Any]:
        """Numeric settings are traced, as in training: all, or just the one named."""
        numbers, _ = split_numbers(self.bonus)
        if setting is not None:
            numbers = jax.tree.map_with_path(
                lambda path, x: x if jax.tree_util.keystr(path) == setting else None, numbers
            )

        # A new function at each call, or JAX would answer from its cache.
        def call(numbers: Any, *arguments: Any) -> Any:
            bonus = eqx.combine(numbers, self.bonus)
            result = calling(method, self.spaces, self.environments)(bonus, *arguments)
            _check_arrays(self.bonus, method, result)
            return result

        return jax.make_jaxpr(call, return_shape=True)(numbers, *arguments)

    def _works(self, method: str, arguments: tuple, setting: str) -> bool:
        try:
            self._traced(method, arguments, setting)
        except Exception:
            return False
        return True

    def _explained(self, method: str, arguments: tuple, error: Exception) -> InputError:
        if self._works(method, arguments, setting=""):
            for path in named_leaves("", split_numbers(self.bonus)[0]):
                if not self._works(method, arguments, path):
                    cause = f"needs `self{path}` as a shape or a Python number, but it is traced"
                    fix = "Give its field the default `static(...)`, from outrider.core.part."
                    return fault(self.bonus, method, cause, fix)
        when = "with one environment" if self.environments == 1 else "with several environments"
        return raised(self.bonus, method, error, when, _FIXES.get(method, _PER_ENVIRONMENT))

    def _check_repeats(self, method: str, arguments: tuple, program: Any) -> None:
        leaked = False
        try:
            with jax.checking_leaks():
                again, _ = self._traced(method, arguments)
        except Exception:
            again, leaked = program, True
        if leaked or list(_numbers(again)) != list(_numbers(program)):
            cause = "keeps state or draws random numbers in Python, which runs only while compiling"
            fix = "Keep what changes in the state, and draw with jax.random from `key`."
            raise fault(self.bonus, method, cause, fix)

    def _check_seeds(self, method: str, arguments: tuple) -> None:
        def one(*arguments: Any) -> Any:
            # The tick is shared by all seeds.
            shared = (
                x._replace(tick=jnp.int32(0)) if isinstance(x, Clock) else x for x in arguments
            )
            return calling(method, self.spaces, self.environments)(self.bonus, *shared)

        stacked = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct((SEEDS, *x.shape), x.dtype), arguments
        )
        try:
            jax.eval_shape(jax.vmap(one, axis_size=SEEDS), *stacked)
        except Exception as error:
            fix = "Use jax.numpy alone, or give a callback its vmap_method."
            raise raised(self.bonus, method, error, "under vmap over seeds", fix) from error


def _numbers(program: Any) -> Iterator[bytes]:
    """The constants in a traced program, which two traces of a pure function share."""
    jaxpr = getattr(program, "jaxpr", program)
    values = [*jaxpr.outvars, *(x for equation in jaxpr.eqns for x in equation.invars)]
    constants = [*getattr(program, "consts", ()), *(x.val for x in values if hasattr(x, "val"))]
    yield from (np.asarray(x).tobytes() for x in constants if not _is_key(x))
    for inner in jax.tree.leaves([equation.params for equation in jaxpr.eqns]):
        if hasattr(inner, "eqns"):
            yield from _numbers(inner)


def _is_key(array: Any) -> bool:
    return jnp.issubdtype(getattr(array, "dtype", float), jax.dtypes.prng_key)


def _rows(step: Transition, *rows: int) -> Transition:
    return jax.tree.map(lambda x: jax.ShapeDtypeStruct((*rows, *x.shape[1:]), x.dtype), step)


def _check_arrays(bonus: AbstractBonus, method: str, result: Any) -> None:
    for path, leaf in named_leaves("result", result).items():
        if not eqx.is_array_like(leaf):
            cause = f"returns a {type(leaf).__name__} as `{path}`, which compiled code cannot hold"
            fix = "Use arrays of a fixed shape, in tuples, NamedTuples or dictionaries."
            raise fault(bonus, method, cause, fix)


def _typed(tree: Any) -> str:
    one = isinstance(tree, jax.ShapeDtypeStruct)
    return f"{tree.dtype}{list(tree.shape)}" if one else repr(jax.tree.map(_typed, tree))


def _check_state(bonus: AbstractBonus, method: str, before: Any, after: Any) -> None:
    if after is None and before is not None:
        raise fault(bonus, method, "returns None", "Return the new state.")
    fix = "The state keeps its structure, shapes and dtypes: make it in full in init."
    if jax.tree.structure(before) != jax.tree.structure(after):
        cause = f"changes the state's structure from {_typed(before)} to {_typed(after)}"
        raise fault(bonus, method, cause, fix)
    for (path, old), new in zip(
        named_leaves("state", before).items(), jax.tree.leaves(after), strict=True
    ):
        if _typed(old) != _typed(new):
            raise fault(bonus, method, f"changes `{path}` from {_typed(old)} to {_typed(new)}", fix)


def _check_scores(bonus: AbstractBonus, method: str, scores: Any, count: int) -> None:
    shape = getattr(scores, "shape", None)
    cause = f"returns {_typed(scores)} for {count} steps"
    if shape == (count, 1):
        cause += f", which would broadcast against their rewards to [{count}, {count}]"
        raise fault(bonus, method, cause, "Drop the last axis, as with `[:, 0]`.")
    if shape != (count,):
        fix = f"Return one number for each step. {_LAYOUT} Reduce over the last axis alone."
        raise fault(bonus, method, cause, fix)
    if scores.dtype != jnp.float32:
        raise fault(bonus, method, cause, "Return float32, as with `.astype(jnp.float32)`.")


def _check_record(bonus: AbstractBonus, record: Any, environments: int) -> None:
    for path, leaf in named_leaves("record", record).items():
        cause = f"returns `{path}` as {_typed(leaf)}"
        if leaf.shape[:1] != (environments,):
            fix = "Give it a leading axis, with a row for each environment."
            raise fault(bonus, "record", f"{cause} where environments={environments}", fix)
        if _is_key(leaf) or jnp.iscomplexobj(leaf):
            fix = "Store real numbers, flags, or integers below 2**24."
            raise fault(bonus, "record", f"{cause}, which replay's float32 cannot hold", fix)


def _check_scalars(bonus: AbstractBonus, gauges: Any, weight: Any) -> None:
    scalars = isinstance(gauges, dict) and all(
        getattr(x, "shape", 0) == () for x in gauges.values()
    )
    if not scalars:
        raise fault(bonus, "gauges", f"returns {_typed(gauges)}", _FIXES["gauges"])
    if getattr(weight, "shape", None) != ():
        raise fault(bonus, "weight", f"returns {_typed(weight)}", _FIXES["weight"])
