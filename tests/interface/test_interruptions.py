"""A study is cut short in each way that happens in practice, and must end as if it never was."""

import subprocess
import sys

import pytest
from support import assert_same_run

import outrider

STUDY = """
envs = ["CartPole-v1"]
methods = ["dqn+count"]
seeds = 4
block_size = 2
steps = 20_000
measure = { evaluations = 4, test_episodes = 5 }
"""

# Runs the command, and strikes as the given file is being written for the given time.
SABOTEUR = """
import errno, os, signal, sys
from pathlib import Path
from outrider.cli import main

blow, suffix, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
replace = Path.replace

def strike(partial, target):
    global count
    count -= target.name.endswith(suffix)
    if count == 0:
        count = -1
        if blow == "interrupt":
            os.kill(os.getpid(), signal.SIGINT)
        else:
            os.truncate(partial, partial.stat().st_size // 2)
            if blow == "full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            os.kill(os.getpid(), signal.SIGKILL)
    return replace(partial, target)

Path.replace = strike
options = "--checkpoint-seconds 0 --workers 1 --no-progress"
sys.exit(main(f"study study.toml --out out {options}".split()))
"""


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken") / "study.toml"
    path.write_text(STUDY)
    (run,) = outrider.study(path, workers=1, progress=False).values()
    return run


@pytest.mark.parametrize(
    "blows",
    [
        [
            ("kill", "comparison.json", 1),
            ("kill", ".zst", 1),
            ("kill", ".zst", 2),
            ("kill", "tests.parquet", 1),
        ],
        [("interrupt", ".zst", 1), ("full", ".zst", 2), ("kill", "weights.safetensors", 2)],
    ],
    ids=["killed", "interrupted-full-killed"],
)
def test_a_study_that_is_cut_short_resumes_to_the_same_result(tmp_path, unbroken, blows):
    (tmp_path / "study.toml").write_text(STUDY)
    endings = {"kill": (-9, ""), "full": (1, "No space left"), "interrupt": (130, "resumes")}
    for blow, suffix, count in blows:
        command = [sys.executable, "-c", SABOTEUR, blow, suffix, str(count)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        status, message = endings[blow]
        assert result.returncode == status, result.stderr
        assert message in result.stderr and "Traceback" not in result.stderr
    (kept,) = (tmp_path / "out").glob("*/*/checkpoints/0.*")
    written = kept.stat().st_mtime_ns

    outrider.study(tmp_path / "study.toml", out=tmp_path / "out", workers=1, progress=False)

    (resumed,) = outrider.load(tmp_path / "out").values()
    assert_same_run(resumed, unbroken)
    assert kept.stat().st_mtime_ns == written
