"""What a task's spaces decide for scout."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from outrider.core.controls import prototype
from outrider.core.images import Image, pieces
from outrider.core.spaces import Spaces
from outrider.core.transition import Observations, Transition
from outrider.graph.frame import hashed

# Keeps 29 bits of a hash, as those of an ordinary float.
_SHIFT, _EXPONENT = np.uint32(3), np.uint32(2**29)


class Layout(eqx.Module):
    spaces: Spaces = eqx.field(static=True)
    network: bool = eqx.field(static=True)
    surveyed: bool = eqx.field(static=True)

    def action(self, choice: Int[Array, "*batch"]) -> Array:
        """On a Box of actions, scout chooses among prototypes."""
        return prototype(choice, self.spaces.controls) if self.spaces.controls else choice

    def sketch(self, obs: Observations) -> Array:
        """What the map sees: each image is one entry, since a pixel alone says little."""

        def digest(entries: Array) -> Array:
            bits = hashed(entries).sum(-1, keepdims=True) >> _SHIFT | _EXPONENT
            return jax.lax.bitcast_convert_type(bits, jnp.float32)

        runs = [digest(obs[..., run]) if image else obs[..., run] for run, image in self._runs]
        return jnp.concatenate(runs, -1)

    def sketched(self, steps: Transition) -> Transition:
        return steps._replace(obs=self.sketch(steps.obs), next_obs=self.sketch(steps.next_obs))

    @property
    def categories(self) -> np.ndarray:
        """Which entries of a sketch are known to be discrete."""
        own = np.arange(self.spaces.width) >= len(self.spaces.reals)
        return np.concatenate([[True] if image else own[run] for run, image in self._runs])

    def read(self, used: Bool[Array, " sketch"]) -> Bool[Array, " width"]:
        """The entries that the network reads in full: images, and those that the map has `used`."""
        flags, start = [], 0
        for run, image in self._runs:
            count = run.stop - run.start
            flags.append(np.ones(count, bool) if image else used[start : start + count])
            start += 1 if image else count
        return jnp.concatenate(flags)

    @property
    def _runs(self) -> list[tuple[slice, Image | None]]:
        return list(pieces(self.spaces.images, self.spaces.width))
