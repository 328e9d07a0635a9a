"""Time Outrider beside its peers on the same work, and check the speed targets.

Linux only. Run it on an otherwise idle machine.
"""

import compileall
import sys
import tempfile
from pathlib import Path
from typing import Literal

import pandas as pd
import tyro
from growth import growth
from peers import REJAX, RLEXPLORE, SB3
from settings import DQN, PPO, TD3, USUAL_PPO
from suite import OUTRIDER, Options, Target, Work
from timing import HERE, Process, timed


def dyna_rate(work: Work) -> float:
    """Steps a second with start-up and compilation apart: the difference between two budgets."""
    short, long = (timed(work.command("dyna-q", steps)) for steps in (100_000, 2_100_000))
    return work.options.seeds * 2_000_000 / (long.seconds - short.seconds)


def dqn(options: Options) -> list[Target]:
    work = Work("dqn", "MountainCar-v0", DQN, 500_000, options)
    peers = {
        "Stable-Baselines3": lambda: work.theirs(SB3, 2000, 30_000),
        "Rejax": lambda: work.theirs(REJAX, 5000, 100_000),
    }
    ours = {
        "dqn": lambda: work.ours("dqn"),
        "dqn, bridged": lambda: work.ours("dqn", "--no-compiled"),
        "gnn-irl": lambda: work.ours("gnn-irl"),
    }
    timings = work.race(peers | ours)
    seconds = {name: timing.seconds for name, timing in timings.items()}
    megabytes = max(timings[name].megabytes for name in ours)
    help_seconds = timed(Process([*OUTRIDER, "--help"])).seconds
    return [
        Target("dqn against Rejax", seconds["Rejax"] / seconds["dqn"], 3),
        Target("dqn against Stable-Baselines3", seconds["Stable-Baselines3"] / seconds["dqn"], 30),
        Target("bridged against it", seconds["Stable-Baselines3"] / seconds["dqn, bridged"], 10),
        Target("gnn-irl's share of dqn's rate", seconds["dqn"] / seconds["gnn-irl"], 0.5),
        Target("Dyna-Q, steps a second", dyna_rate(work), 1_000_000),
        Target("megabytes a process", megabytes, 1000, at_most=True),
        Target("seconds for --help", help_seconds, 0.5, at_most=True),
    ]


def alone(options: Options) -> list[Target]:
    """One seed through the bridge, where nothing is shared among seeds."""
    work = Work("dqn", "MountainCar-v0", DQN, 500_000, options._replace(seeds=1))
    theirs, ours = work.race(
        {
            "Stable-Baselines3": lambda: work.theirs(SB3, 2000, 30_000),
            "dqn, bridged": lambda: work.ours("dqn", "--no-compiled"),
        }
    ).values()
    return [Target("one bridged seed against Stable-Baselines3", theirs.seconds / ours.seconds, 3)]


def ppo(options: Options) -> list[Target]:
    work = Work("ppo", "CartPole-v1", PPO, 500_000, options)
    briefly = 400, 10_000  # whole rollouts
    timings = work.race(
        {
            "Stable-Baselines3": lambda: work.theirs(SB3, *briefly),
            "RLeXplore RND": lambda: work.theirs(RLEXPLORE, *briefly, bonus="rnd"),
            "RLeXplore ICM": lambda: work.theirs(RLEXPLORE, *briefly, bonus="icm"),
            "Rejax": lambda: work.theirs(REJAX, 20_000, work.steps),
            "ppo": lambda: work.ours("ppo"),
            "ppo+rnd": lambda: work.ours("ppo+rnd"),
            "ppo+icm": lambda: work.ours("ppo+icm"),
        }
    )
    return [
        Target(f"{ours} against {peer}", timings[peer].seconds / timings[ours].seconds, factor)
        for ours, peer, factor in (
            ("ppo", "Rejax", 2),
            ("ppo", "Stable-Baselines3", 30),
            ("ppo+rnd", "RLeXplore RND", 20),
            ("ppo+icm", "RLeXplore ICM", 20),
        )
    ]


def usual_ppo(options: Options) -> list[Target]:
    work = Work("ppo", "CartPole-v1", USUAL_PPO, 500_000, options)
    sb3, rejax, ours = work.race(
        {
            "Stable-Baselines3": lambda: work.theirs(SB3, 5120, 51_200),
            "Rejax": lambda: work.theirs(REJAX, 51_200, work.steps),
            "ppo": lambda: work.ours("ppo"),
        }
    ).values()
    return [
        Target("ppo, long rollouts, against Rejax", rejax.seconds / ours.seconds, 2),
        Target("the same against Stable-Baselines3", sb3.seconds / ours.seconds, 30),
    ]


def scout(options: Options) -> list[Target]:
    """With every default, evaluations included."""
    car = "train MountainCar-v0 --steps 7500 --seeds 10"
    sea = "train outrider/DeepSea-v0 --env-kwarg size=250 --episodes 750"
    on_car, on_sea = (timed(Process([*OUTRIDER, *words.split()])) for words in (car, sea))
    return [
        Target("scout, seconds for ten MountainCar seeds", on_car.seconds, 60, at_most=True),
        Target("scout, seconds for DeepSea-250", on_sea.seconds, 60, at_most=True),
        Target("scout, megabytes for DeepSea-250", on_sea.megabytes, 1000, at_most=True),
    ]


def td3(options: Options) -> list[Target]:
    work = Work("td3", "Pendulum-v1", TD3, 30_000, options)
    timings = work.race(
        {
            "Stable-Baselines3": lambda: work.theirs(SB3, 500, 5000),
            "Rejax": lambda: work.theirs(REJAX, 3000, work.steps),
            "td3": lambda: work.ours("td3"),
        }
    )
    ours = timings.pop("td3").seconds
    return [Target(f"td3 against {peer}", x.seconds / ours, 2) for peer, x in timings.items()]


def pinball(options: Options) -> list[Target]:
    """One arm of the study: a budget of episodes, in which seeds differ many times in steps."""
    targets = []
    for method in ("fourier-ac", "fourier-ac+subgoals"):
        with tempfile.TemporaryDirectory() as out:
            words = f"train outrider/Pinball-v0 --method {method} --episodes 200 --evaluations 0"
            flags = "--seeds", "100", "--out", out
            seconds = timed(Process([*OUTRIDER, *words.split(), *flags])).seconds
            steps = pd.read_parquet(Path(out, "episodes.parquet"))["length"].sum()
        targets.append(Target(f"{method}, steps a second", steps / seconds, 200_000))
    return targets


def ant(options: Options) -> list[Target]:
    import ant_floor  # needs MuJoCo

    return [Target("the Ant's time over its floor", ant_floor.ratio(), 1.5, at_most=True)]


def again(options: Options) -> list[Target]:
    """The same command twice, with one cache of compiled code."""
    with tempfile.TemporaryDirectory() as cache:
        process = Process([*OUTRIDER, "train", "Acrobot-v1", "--steps", "300", "--seeds", "2"])
        first, second = (timed(process, cache=cache).seconds for _ in range(2))
    print(f"A short run of scout takes {first:.1f} s, and {second:.1f} s when it is repeated.")
    return [Target("a repeated command's share of the time", second / first, 0.5, at_most=True)]


def parallel(options: Options) -> list[Target]:
    words = "train springs:Springs-v0 --env-kwarg seconds=0.004 --method ppo --steps 6000"
    command = [*OUTRIDER, *words.split(), "--evaluations", "0", "--parallel"]
    one, two = (timed(Process([*command, count])).seconds for count in "02")
    print(f"A slow simulator takes {one:.1f} s, and {two:.1f} s in two processes.")
    return [Target("the speed-up of two processes", one / two, 1.3)]


def report(options: Options) -> list[Target]:
    from report import seconds  # loads JAX

    return [
        Target(f"report on {runs:,} runs of {seeds} seeds, seconds", seconds(runs, seeds), 30, True)
        for runs, seeds in ((100, 10), (1000, 1), (1000, 10))
    ]


# A child inherits its parent's peak memory, so the suites that load JAX here come last.
SUITES = {
    suite.__name__: suite
    for suite in (
        dqn,
        alone,
        ppo,
        usual_ppo,
        td3,
        scout,
        pinball,
        growth,
        again,
        parallel,
        ant,
        report,
    )
}


def main(
    suites: tuple[Literal[*SUITES], ...] = tuple(SUITES),
    seeds: int = 10,
    steps: int | None = None,
    repeats: int = 1,
    trials: bool = True,
    peers: Path = HERE / ".peers",
) -> None:
    """Exit with status 1 if a target is missed. The targets are for the default work on two cores.

    Args:
        suites: Which suites to run.
        seeds: Seeds for every contender.
        steps: Steps for each seed; by default 500,000, and 30,000 for TD3.
        repeats: Each of Outrider's times is the median of this many runs.
        trials: Find each peer's fastest arrangement, rather than use the first that is listed.
        peers: Where the peers' environments are installed.
    """
    if not suites:
        sys.exit(f"--suites needs at least one of: {', '.join(SUITES)}.")
    # The peers were byte-compiled when installed; an editable install may not have been.
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    met = True
    for name in suites:
        targets = SUITES[name](Options(seeds, steps, repeats, trials, peers))
        print(*targets, sep="\n", flush=True)
        met &= all(target.met for target in targets)
    sys.exit(not met)


if __name__ == "__main__":
    tyro.cli(main)
