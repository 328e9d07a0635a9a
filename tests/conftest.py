import os
import tempfile

# Set before JAX loads, and inherited by workers: tests share compiled code, but not the user's.
os.environ["PJRT_NPROC"] = "1"
os.environ["JAX_CPU_ENABLE_ASYNC_DISPATCH"] = "false"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
if "OUTRIDER_TEST_CACHE" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="outrider-tests-")
    os.environ["OUTRIDER_TEST_CACHE"] = _cache.name
os.environ["JAX_COMPILATION_CACHE_DIR"] = os.environ["OUTRIDER_TEST_CACHE"]


def pytest_unconfigure():
    if "_cache" in globals():
        _cache.cleanup()
