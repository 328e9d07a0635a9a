"""Time Outrider beside Stable-Baselines3 and Rejax on the same work, and check the speed targets.

Linux only. Run it on an otherwise idle machine.
"""

import compileall
import statistics
import sys
from pathlib import Path
from typing import Any

import tyro
from peers import HERE, REJAX, SB3, Peer
from timing import CORES, Process, Timing, timed

OUTRIDER = [sys.executable, "-m", "outrider"]

# Rejax copies its replay at every step, so a small one shows it at its best.
WORK = {
    "env": "MountainCar-v0",
    "hidden": [64, 64],
    "batch_size": 64,
    "buffer_size": 10_000,
    "warmup": 200,
    "target_interval": 100,
}


def command(method: str, seeds: int, steps: int, *options: str) -> Process:
    budget = f"--method {method} --seeds {seeds} --steps {steps} --evaluations 0"
    return Process([*OUTRIDER, "train", WORK["env"], *budget.split(), *options])


def ours(method: str, seeds: int, steps: int, *options: str, repeats: int) -> Timing:
    settings = [f"learner.{name}={value}" for name, value in WORK.items() if name != "env"]
    process = command(method, seeds, steps, *options, "--set", "learner.n_step=1", *settings)
    return statistics.median_low(timed(process) for _ in range(repeats))


def theirs(peer: Peer, home: Path, seeds: int, steps: int) -> Timing:
    """Try each arrangement briefly, then time the whole work in the fastest."""
    work: dict[str, Any] = WORK | {"seeds": list(range(seeds)), "steps": steps}
    trial = work | {"steps": min(steps, peer.trial_steps)}
    trials = {how: timed(*peer.processes(home, trial, how)).seconds for how in peer.arrangements}
    for how, seconds in trials.items():
        print(f"  trial of {peer.name}: {seconds:5.1f} s with {how}", flush=True)
    return timed(*peer.processes(home, work, min(trials, key=trials.__getitem__)))


def dyna_rate(seeds: int) -> float:
    """Steps a second with start-up and compilation apart: the difference between two budgets."""
    short, long = (timed(command("dyna-q", seeds, steps)) for steps in (100_000, 2_100_000))
    return seeds * 2_000_000 / (long.seconds - short.seconds)


def main(
    seeds: int = 10, steps: int = 100_000, repeats: int = 3, peers: Path = HERE / ".peers"
) -> None:
    """Exit with status 1 if a target is missed. The targets are for the default work on two cores.

    Args:
        seeds: Seeds for every contender.
        steps: Steps for each seed.
        repeats: Outrider's runs are short, so each is the median of this many.
        peers: Where the peers' environments are installed.
    """
    # The peers were byte-compiled when installed; an editable install may not have been.
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    print(f"DQN on {WORK['env']}, {seeds} seeds x {steps:,} steps, {len(CORES)} cores")
    contenders = {
        "Stable-Baselines3": lambda: theirs(SB3, peers, seeds, steps),
        "Rejax": lambda: theirs(REJAX, peers, seeds, steps),
        "dqn": lambda: ours("dqn", seeds, steps, repeats=repeats),
        "dqn, bridged": lambda: ours("dqn", seeds, steps, "--no-compiled", repeats=repeats),
        "gnn-irl": lambda: ours("gnn-irl", seeds, steps, repeats=repeats),
    }
    seconds, memory = {}, {}
    for name, measure in contenders.items():
        seconds[name], memory[name] = measure()
        rate = seeds * steps / seconds[name]
        line = f"{name:18} {seconds[name]:7.1f} s {rate:9,.0f} steps/s {memory[name]:6.0f} MB"
        print(line, flush=True)
    at_least = {
        "dqn against Rejax": (seconds["Rejax"] / seconds["dqn"], 2.5),
        "dqn against Stable-Baselines3": (seconds["Stable-Baselines3"] / seconds["dqn"], 25),
        "bridged against it": (seconds["Stable-Baselines3"] / seconds["dqn, bridged"], 10),
        "gnn-irl's share of dqn's rate": (seconds["dqn"] / seconds["gnn-irl"], 0.5),
        "Dyna-Q, steps a second": (dyna_rate(seeds), 1_000_000),
    }
    at_most = {
        "megabytes a process": (max(memory[name] for name in list(memory)[2:]), 1000),
        "seconds for --help": (timed(Process([*OUTRIDER, "--help"])).seconds, 0.5),
    }
    met = {name: value >= target for name, (value, target) in at_least.items()}
    met |= {name: value <= target for name, (value, target) in at_most.items()}
    for name, (value, target) in (at_least | at_most).items():
        print(f"{name:32} {value:13,.2f}  target {target:<10,} {'met' if met[name] else 'MISSED'}")
    sys.exit(not all(met.values()))


if __name__ == "__main__":
    tyro.cli(main)
