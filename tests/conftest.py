import gc
import os
import tempfile

import pytest

# Set before JAX loads, and inherited by workers: tests share compiled code, but not the user's.
os.environ["PJRT_NPROC"] = "1"
os.environ["JAX_CPU_ENABLE_ASYNC_DISPATCH"] = "false"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["JAX_TRACEBACK_IN_LOCATIONS_LIMIT"] = "0"  # pytest's deep stacks slow lowering
if "OUTRIDER_TEST_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="outrider-tests-")
    os.environ["OUTRIDER_TEST_CACHE"] = _cache.name
os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ["OUTRIDER_TEST_CACHE"]

from outrider.training import compiler

# Most tests spend their time compiling, and this code compiles four times as fast as the best.
os.environ["XLA_FLAGS"] = " ".join(f"--{k}={str(x).lower()}" for k, x in compiler.RUN_ONCE.items())
_FUSED = {"xla_cpu_use_fusion_emitters": True}
_MARKED = {"fused": _FUSED, "long": _FUSED | {"xla_backend_optimization_level": 2}}


@pytest.fixture(autouse=True)
def _optimised_if_marked(request, monkeypatch):
    for marker, wanted in _MARKED.items():
        if request.node.get_closest_marker(marker):
            options = {name: x for name, x in wanted.items() if name in compiler.RUN_ONCE}
            monkeypatch.setattr(compiler, "CPU_OPTIONS", compiler.CPU_OPTIONS | options)


def pytest_collection_finish():
    # Tracing makes many objects and little garbage.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_unconfigure():
    if "_cache" in globals():
        _cache.cleanup()
