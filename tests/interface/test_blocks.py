"""How seeds are put in blocks. The accelerator here is a stand-in that only tells its memory."""

import os
import types

import jax
import psutil
import pytest

import outrider
from outrider.studies import pools
from outrider.studies.capacity import Capacity, Machine
from outrider.studies.scheduler import Scheduler
from outrider.studies.workers import PREALLOCATE, LocalWorker, ProcessWorker

MB, GB = 2**20, 2**30


def sized(capacity, seeds, state=4 * MB, compiled=True, asked=None):
    return capacity.block_size(seeds, state, compiled, asked)


def test_cores_get_as_many_blocks_of_at_most_sixteen():
    cores = Capacity((Machine(4, 64 * GB),), 4)

    assert [sized(cores, seeds) for seeds in (3, 10, 64, 65)] == [1, 3, 16, 9]
    assert sized(cores, 200) == 10, "13 would leave a smaller last block to compile"


def test_an_accelerator_takes_as_many_seeds_as_it_and_the_host_can_hold():
    # A seed takes 3 * 4 + 4 = 16 MB of the device, after 512 MB: 480 of them fit in 8 GB.
    gpu = Capacity((Machine(1, 512 * GB),), 1, device=8 * GB)
    assert [sized(gpu, seeds) for seeds in (480, 482)] == [480, 241]
    assert sized(gpu, 1_000, asked=1_000) == 480
    assert sized(gpu, 128, compiled=False) == 64
    assert sized(gpu._replace(device=80 * GB), 8_192) == 4_096
    # It takes 6 * 4 = 24 MB of the host, after 400 MB.
    assert sized(gpu._replace(machines=(Machine(1, 2_800 * MB),)), 1_000) == 100


def test_workers_that_share_an_accelerator_divide_it():
    gpu = Capacity((Machine(4, 512 * GB),), 4, device=8 * GB, sharing=4)

    assert sized(gpu, 1_000, asked=1_000) == (2_048 - 512) // 16
    assert [gpu.workers_for(seeds, 4 * MB) for seeds in (96, 224, 480)] == [4, 2, 1]


def test_a_cluster_is_judged_by_its_nodes():
    cluster = Capacity((Machine(2, 1_280 * MB), Machine(8, 64 * GB)), 10)

    assert sized(cluster, 1_000) == (640 - 400) // 24
    # A seed of 6 GB fits no worker of the small node, and one of 66 GB fits nowhere.
    assert cluster.workers_for(1, GB) == 8
    with pytest.raises(outrider.InputError, match=r"66\.4 GB of memory, and 64\.0 GB is free"):
        cluster.check("it", 11 * GB)


@pytest.fixture
def taken(monkeypatch):
    """Calls see a GPU with 80 GB free, and only plan. Gives the workers that they would use."""
    stats = {"bytes_limit": 81 * GB, "bytes_in_use": GB}
    gpu = types.SimpleNamespace(platform="gpu", memory_stats=lambda: stats)
    workers = []
    monkeypatch.setattr(jax, "devices", lambda: [gpu])
    monkeypatch.setattr(psutil, "virtual_memory", lambda: types.SimpleNamespace(available=500 * GB))
    monkeypatch.setattr(Scheduler, "run", lambda self, _: workers.extend(self._pool.take(8)))
    return workers


def test_a_call_on_an_accelerator_trains_one_wide_block_in_this_process(taken):
    run = outrider.train("FrozenLake-v1", "dyna-q", seeds=2_000)

    assert [len(block.seeds) for block in run.record.blocks] == [2_000]
    assert [type(worker) for worker in taken] == [LocalWorker]


def test_a_seed_too_large_for_the_accelerator_is_refused(taken):
    settings = {"learner.buffer_size": 1_000_000_000}

    with pytest.raises(outrider.InputError, match=r"accelerator's memory, and 80\.0 GB is free"):
        outrider.train("CartPole-v1", "dqn", settings=settings, workers=0)


def test_no_process_preallocates_a_shared_accelerator_or_touches_it_before_a_job(monkeypatch):
    monkeypatch.delenv(PREALLOCATE, raising=False)
    monkeypatch.setenv("JAX_PLATFORMS", "absent")  # so that a worker's first use of JAX fails
    with pools.pool(1, 1) as opened:
        (worker,) = opened.take(1)
        assert isinstance(worker, ProcessWorker)
        assert os.environ[PREALLOCATE] == "false"
        assert psutil.Process(worker._process.pid).environ()[PREALLOCATE] == "false"
        assert worker.call("release") is None
        with pytest.raises(outrider.TrainingError, match="absent"):
            worker.call("device_memory")
    assert PREALLOCATE not in os.environ
