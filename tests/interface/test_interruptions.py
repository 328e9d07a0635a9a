"""A study is cut short in each way that happens in practice, and must end as if it never was."""

import subprocess
import sys

from support import assert_same_run

import outrider

STUDY = """
envs = ["CartPole-v1"]
methods = ["dqn+count"]
seeds = 6
block_size = 2
steps = 3_000
measure = { evaluations = 4, test_episodes = 5 }
"""

# Runs the command, and strikes as the given file is being written for the given time.
SABOTEUR = """
import errno, os, signal, sys
from pathlib import Path
from outrider.cli import main
from outrider.studies.station import Station

blow, suffix, count, workers = sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4]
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

def advance(station):  # a few checkpoints a block, however fast the machine
    station._runner.advance(1_000)
    return station._runner.progress

Path.replace, Station.advance = strike, advance
options = f"--checkpoint-seconds 0 --workers {workers} --no-progress"
sys.exit(main(f"study study.toml --out out {options}".split()))
"""

# In the first block: before its first checkpoint, between two, and as its tables are written.
# Then the second block's rows are in the tables but not in the record, and the third is stopped.
BLOWS = [
    ("kill", "comparison.json", 1, 0),
    ("kill", ".zst", 1, 0),
    ("full", ".zst", 2, 0),
    ("kill", "tests.parquet", 1, 0),
    ("kill", "weights.safetensors", 2, 0),
    ("interrupt", ".zst", 1, 1),
]
ENDINGS = {"kill": (-9, ""), "full": (1, "No space left"), "interrupt": (130, "resumes")}


def test_a_study_that_is_cut_short_resumes_to_the_same_result(tmp_path, no_report):
    (source := tmp_path / "study.toml").write_text(STUDY)
    (unbroken,) = outrider.study(source, workers=0, progress=False).values()
    for blow, *when in BLOWS:
        command = [sys.executable, "-c", SABOTEUR, blow, *map(str, when)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        status, message = ENDINGS[blow]
        assert result.returncode == status, result.stderr
        assert message in result.stderr and "Traceback" not in result.stderr
    (kept,) = (tmp_path / "out").glob("*/*/checkpoints/0.*")
    written = kept.stat().st_mtime_ns

    outrider.study(source, out=tmp_path / "out", workers=0, progress=False)

    (resumed,) = outrider.load(tmp_path / "out").values()
    assert_same_run(resumed, unbroken)
    assert kept.stat().st_mtime_ns == written
