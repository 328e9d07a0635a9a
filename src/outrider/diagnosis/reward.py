"""Whether reward gives a learner anything to follow.

A cost that comes at every step, or with every use of an action, is routine and says nothing.
So is noise. A payoff is a step that beats the routine.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from outrider.diagnosis.findings import Finding, counted
from outrider.diagnosis.noise import STANDARD_ERRORS, has_noisy_reward
from outrider.diagnosis.play import Play, Step
from outrider.envs.record import TaskRecord

ROUTINE = 0.2
"""Of an action's steps, the share that a reward needs to be routine."""
DENSE = 0.25
"""The share of steps, at which rewards outside the routine make a task dense."""
RARE_EPISODES, RARE_STEPS = 0.2, 1e-3
FEW_STEPS = 2_000
OUTLYING = 6
"""Noise goes this many times as far from the median as its 95th percentile: ten deviations."""


class Routine(NamedTuple):
    kind: Literal["fixed", "dense", "noisy"]
    sign: int
    """-1 if routine steps cost, 1 if they pay, and otherwise 0."""
    bar: float
    """What a payoff must beat."""
    least: float
    """The lowest routine reward."""
    horizon: int | None
    """The step at which episodes terminate whatever happens, if there is one."""

    @classmethod
    def of(cls, random: Play, continuous: bool) -> "Routine":
        steps = random.steps
        pairs, counts = np.unique(np.c_[steps.choice, steps.reward], axis=0, return_counts=True)
        uses = np.bincount(steps.choice)[pairs[:, 0].astype(int)]
        _, value, overall = np.unique(steps.reward, return_inverse=True, return_counts=True)
        common = steps.reward[overall[value] >= ROUTINE * random.size]
        # An action that was tried once shows nothing of what it usually pays.
        routine = np.union1d(pairs[counts >= np.maximum(ROUTINE * uses, 2), 1], common)
        repeated = np.bincount(steps.choice)[steps.choice] > 1
        odd = ~np.isin(steps.reward, routine)
        dense = not len(routine) or (odd & repeated).sum() > DENSE * repeated.sum()
        if dense and random.size >= FEW_STEPS and has_noisy_reward(steps):
            return cls._of_noise(random)
        routine = routine if len(routine) else steps.reward
        bar = max(routine[routine <= 0], default=routine.max())
        # A push that was never drawn may cost less than any that was.
        bar += np.ptp(routine[routine <= bar]) if continuous else 0
        kind, sign = "dense" if dense else "fixed", -1 if bar < 0 else int(routine.min() > 0)
        return cls(kind, sign, float(bar), float(routine.min()), _horizon(random))

    @classmethod
    def _of_noise(cls, random: Play) -> "Routine":
        rewards = random.steps.reward
        low, middle, high = np.quantile(rewards, [0.05, 0.5, 0.95]).tolist()
        leaning = np.sign(rewards).sum() / np.sqrt(random.size)
        sign = int(np.sign(leaning)) if abs(leaning) > STANDARD_ERRORS else 0
        bar, least = (middle + OUTLYING * (end - middle) for end in (high, low))
        return cls("noisy", sign, bar, least, _horizon(random))

    def pays(self, step: Step) -> Any:
        """Whether one step is a payoff, or which of many are."""
        # Where every step costs, an early end at no extra cost is the reward.
        spared = (self.sign < 0) & (step.reward >= self.least) & (step.age != self.horizon)
        return step.success | (step.reward > self.bar) | (step.terminated & spared)


def _horizon(random: Play) -> int | None:
    lengths, steps = random.lengths, random.steps
    longest = int(steps.age.max())
    alike = (steps.terminated & (steps.age == longest)).sum()
    return longest if alike >= max(len(lengths) / 2, 3) else None


def reward_finding(random: Play, routine: Routine, record: TaskRecord) -> Finding:
    steps, lengths = random.steps, random.lengths
    if routine.kind == "dense":
        spread = f"from {steps.reward.min():.3g} to {steps.reward.max():.3g} a step"
        return Finding("Reward", "dense", f"Dense: it follows the state or the action, {spread}.")
    falls = (steps.terminated & (steps.age != routine.horizon)).sum()
    paid = routine.pays(steps)
    if falls and (record.success == "survived" or (routine.sign > 0 and not paid.any())):
        text = (
            f"Lasting longer is what pays, and that is seen at once: episodes last from "
            f"{lengths.min():,} to {lengths.max():,} steps."
        )
        return Finding("Reward", "survival", text)
    return _frequency(random, paid) if paid.any() else _never(random, routine)


def _frequency(random: Play, paid: np.ndarray) -> Finding:
    episode = np.cumsum(random.steps.age == 1)
    lucky, count = len(np.unique(episode[paid])), int(paid.sum())
    rare = lucky < RARE_EPISODES * random.episodes or count < RARE_STEPS * random.size
    text = (
        f"{'Rare' if rare else 'Common'}: random play is paid in {lucky:,} of "
        f"{counted(random.episodes, 'episode')}, about once in "
        f"{counted(round(random.size / count), 'step')}."
    )
    return Finding("Reward", "rare" if rare else "common", text, bool(rare))


def _never(random: Play, routine: Routine) -> Finding:
    low, high = random.steps.reward.min() + 0, random.steps.reward.max() + 0
    if low == high:
        seen = f"Every step pays {low:.3g}, so there is nothing to learn from."
    else:
        what = "noise" if routine.kind == "noisy" else "routine costs or penalties"
        seen = f"Steps pay from {low:.3g} to {high:.3g}, but only as {what}."
    if random.size < FEW_STEPS:
        seen += " So few steps say little: allow more seconds."
    return Finding("Reward", "never", f"Never seen in random play. {seen}", True)


def noise_finding(routine: Routine) -> Finding:
    text = (
        f"Noisy: between {routine.least:.3g} and {routine.bar:.3g}, it follows nothing that was "
        "seen. Remove the noise, or add to the observation whatever decides it."
    )
    return Finding("Reward", "noisy", text, True)


def scouted_finding(scouted: Play, routine: Routine) -> Finding:
    """`scouted` stops at its first payoff."""
    steps = counted(scouted.size, "step")
    if routine.pays(scouted.steps)[-1]:
        text = f"Scout's directed exploration finds it after {steps}, so it can be reached."
        return Finding("Reward", "found", text)
    text = f"Scout's directed exploration did not find it in {steps} either."
    return Finding("Reward", "unfound", text, True)
