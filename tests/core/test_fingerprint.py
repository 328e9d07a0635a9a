import argparse
import dataclasses
import functools
from pathlib import Path

import jax.numpy as jnp
import pytest

from outrider.core.fingerprint import fingerprint


@dataclasses.dataclass
class Config:
    size: int

    def make(self):
        return self.size


def script(source, size):
    """What a script calls `thing`, with `size` as one of its globals."""
    scope = {"__name__": "__main__", "size": size}
    exec(source.replace("SIZE", str(size)), scope)
    return scope["thing"]


WAYS = {
    "closure": lambda size: lambda: size,
    "partial": lambda size: functools.partial(print, size),
    "dataclass": Config,
    "bound method": lambda size: Config(size).make,
    "namespace": lambda size: argparse.Namespace(size=size),
    "path": lambda size: Path(f"maze-{size}.txt"),
    "array": lambda size: jnp.array([size]),
    "set": lambda size: {"a", size},
    "global of a nested function": functools.partial(script, "thing = lambda: lambda: size"),
    "property": functools.partial(script, "class thing:\n reward = property(lambda self: SIZE)"),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_fingerprint_repeats_and_follows_a_value_wherever_it_is_kept(way):
    make = WAYS[way]

    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_comments_and_cycles_do_not_matter():
    source = "def thing():\n return thing"

    assert fingerprint(script(source, 0)) == fingerprint(script(f"# hello\n\n{source}", 0))
