"""A study on a real Ray cluster, wholly on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import assert_same_run

import outrider

LOOPBACK = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # a node's address is then 127.0.0.1, unprobed
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}
STUDY = """
envs = ["FrozenLake-v1", "lakes.ids:Lake-v0"]
methods = ["dyna-q"]
seeds = 2
block_size = 2
steps = 600
measure.evaluations = 0
"""
# A folder with no __init__.py, and an entry point that a node must import by its name.
OWN = {
    "ids.py": "import gymnasium\ngymnasium.register('Lake-v0', 'lakes.lake:Lake')",
    "lake.py": "from gymnasium.envs.toy_text import FrozenLakeEnv\nclass Lake(FrozenLakeEnv): ...",
}


@pytest.fixture
def study(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("RAY_")]:
        monkeypatch.delenv(name)
    for name, value in LOOPBACK.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "own/lakes").mkdir(parents=True)
    for name, code in OWN.items():
        (tmp_path / "own/lakes" / name).write_text(code)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path / "study.toml"


@pytest.mark.skipif(sys.platform == "win32", reason="Ray has no clusters there")
def test_two_nodes_give_the_local_numbers_though_a_worker_and_a_node_die(study, tmp_path):
    # Sockets go in this folder, and their paths must be short.
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        command = [sys.executable, Path(__file__).with_name("ray_driver.py"), short]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    assert result.returncode == 0, result.stderr[-4000:]
    seen = json.loads(result.stdout.splitlines()[-1])
    first, again = seen["begun"][:2], seen["begun"][2:]
    assert first[0]["node"] != first[1]["node"]
    # The compiled job goes on from its checkpoint, and the bridged one starts over.
    assert sorted((job["compiled"], job["at"] > 0) for job in again) == [(0, 0), (1, 1)]
    assert seen["connected"] == [False, True]
    local, remote = outrider.load(tmp_path / "local"), outrider.load(tmp_path / "ray")
    assert len(remote) == 2 and not remote.failures
    for key, run in local.items():
        assert len(run.episodes) > 20
        assert_same_run(remote[key], run)


def test_a_cluster_that_cannot_be_used_is_refused_at_once(study, monkeypatch):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        with pytest.raises(outrider.InputError, match=f"at '{address}' cannot be reached"):
            outrider.study(study, ray=address)
        monkeypatch.setenv("RAY_ADDRESS", address)
        with pytest.raises(outrider.InputError, match="at 'auto' cannot be reached"):
            outrider.study(study, ray="auto")
        with pytest.raises(outrider.InputError, match="HOST:PORT"):
            outrider.study(study, ray="127.0.0.1")
        with pytest.raises(outrider.InputError, match="cannot go with ray"):
            outrider.study(study, ray=address, workers=0)
        monkeypatch.setitem(sys.modules, "ray", None)
        with pytest.raises(outrider.InputError, match=r"outrider\[ray\]"):
            outrider.study(study, ray=address)
