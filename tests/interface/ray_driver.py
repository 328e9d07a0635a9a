"""Runs a study on two Ray nodes, kills a worker on one and the whole of the other, and reports.

`test_ray.py` runs this in a process of its own, with the variables that keep Ray on loopback.
"""

import contextlib
import json
import os
import signal
import sys
import threading

import psutil
import ray
from ray._private.node import Node
from ray._private.parameter import RayParams

import outrider
from outrider.analysis import report
from outrider.studies.cluster import RayWorker


@contextlib.contextmanager
def two_nodes(folder, **resources):
    assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray would probe for its address"
    # Even with no dashboard and no usage statistics, this process asks cloud metadata addresses.
    Node.start_api_server = lambda *_, **__: None
    options = {
        "node_ip_address": "127.0.0.1",
        "num_cpus": 1,
        "num_gpus": 0,
        "resources": {"TPU": 0},  # a node with a TPU would ask them too
        "memory": 2**31,
        "object_store_memory": 80 * 2**20,
        "include_log_monitor": False,
        "min_worker_port": 0,
        "max_worker_port": 0,
    } | resources
    config = {
        "enable_worker_prestart": False,
        "enable_metrics_collection": False,
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 300,
    }
    first = RayParams(temp_dir=folder, no_monitor=True, _system_config=config, **options)
    head = Node(first, head=True)
    try:
        yield head, Node(RayParams(gcs_address=head.gcs_address, **options))
    finally:
        kill(psutil.Process().children(recursive=True))


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def whereabouts(actor):
    # One chunk a call, so that there is a checkpoint in the middle of even a short job.
    sys.modules["outrider.studies.station"].CHUNK_SECONDS = 0.002
    return ray.get_runtime_context().get_node_id(), os.getpid()


def sabotage(doomed, begun):
    """Note each job's start in `begun`, and strike each node once, after a checkpoint."""
    call, both, places, shares, struck = RayWorker.call, threading.Barrier(2), {}, {}, set()

    def watched(worker, name, *arguments):
        if name == "begin" and worker not in places:
            places[worker] = ray.get(worker._actor.__ray_call__.remote(whereabouts))
            both.wait(120)
        reply = call(worker, name, *arguments)
        node, pid = places[worker]
        if name == "begin":
            begun.append({"compiled": arguments[0].task.record.compiled, "at": reply, "node": node})
        elif name == "advance":
            shares[worker] = reply
        elif name == "save" and shares[worker] > 0 and node not in struck:
            struck.add(node)
            if node == doomed.node_id:
                raylet = psutil.Process(doomed.all_processes["raylet"][0].process.pid)
                kill([raylet, *raylet.children(recursive=True)])
            else:
                os.kill(pid, signal.SIGKILL)
        return reply

    RayWorker.call = watched


def main(temporary):
    sys.path.append("own")  # which Ray, unlike the working folder, does not put on workers' paths
    report.write_report = lambda *_: None
    outrider.study("study.toml", out="local", workers=0, progress=False)
    begun = []
    with two_nodes(temporary) as (head, other):
        sabotage(other, begun)
        options = {"out": "ray", "ray": head.gcs_address, "progress": False}
        outrider.study("study.toml", checkpoint_seconds=0, **options)
        connected = [ray.is_initialized()]
        ray.init(head.gcs_address)
        outrider.study("study.toml", **options)
        connected.append(ray.is_initialized())
        ray.shutdown()
    print(json.dumps({"begun": begun, "connected": connected}))


if __name__ == "__main__":
    main(sys.argv[1])
