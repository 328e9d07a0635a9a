"""Whether reward gives a learner anything to follow.

A cost that comes at every step, or with every use of an action, is routine and says nothing.
A payoff is a step that beats the routine.
"""

from typing import Any, NamedTuple

import numpy as np

from outrider.diagnosis.findings import Finding, counted
from outrider.diagnosis.play import Play, Step
from outrider.envs.record import TaskRecord

ROUTINE = 0.2
"""Of an action's steps, the share that a reward needs to be routine."""
DENSE = 0.25
"""The share of steps, at which rewards outside the routine make a task dense."""
RARE_EPISODES, RARE_STEPS = 0.2, 1e-3
FEW_STEPS = 2_000


class Routine(NamedTuple):
    dense: bool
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
        routine = routine if len(routine) else steps.reward
        bar = max(routine[routine <= 0], default=routine.max())
        # A push that was never drawn may cost less than any that was.
        bar += np.ptp(routine[routine <= bar]) if continuous else 0
        return cls(bool(dense), float(bar), float(routine.min()), _horizon(random))

    def pays(self, step: Step) -> Any:
        """Whether one step is a payoff, or which of many are."""
        # Where every step costs, an early end at no extra cost is the reward.
        spared = (self.bar < 0) & (step.reward >= self.least) & (step.age != self.horizon)
        return step.success | (step.reward > self.bar) | (step.terminated & spared)


def _horizon(random: Play) -> int | None:
    lengths, steps = random.lengths, random.steps
    longest = int(steps.age.max())
    alike = (steps.terminated & (steps.age == longest)).sum()
    return longest if alike >= max(len(lengths) / 2, 3) else None


def reward_finding(random: Play, routine: Routine, record: TaskRecord) -> Finding:
    steps, lengths = random.steps, random.lengths
    if routine.dense:
        spread = f"from {steps.reward.min():.3g} to {steps.reward.max():.3g}"
        return Finding("Reward", "dense", f"Dense: it changes with the state, {spread} a step.")
    falls = (steps.terminated & (steps.age != routine.horizon)).sum()
    paid = routine.pays(steps)
    if falls and (record.success == "survived" or (routine.least > 0 and not paid.any())):
        text = (
            f"Lasting longer is what pays, and that is seen at once: episodes last from "
            f"{lengths.min():,} to {lengths.max():,} steps."
        )
        return Finding("Reward", "survival", text)
    return _frequency(random, paid) if paid.any() else _never(random)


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


def _never(random: Play) -> Finding:
    low, high = random.steps.reward.min() + 0, random.steps.reward.max() + 0
    if low == high:
        seen = f"Every step pays {low:.3g}, so there is nothing to learn from."
    else:
        seen = f"Steps pay from {low:.3g} to {high:.3g}, but only as routine costs or penalties."
    if random.size < FEW_STEPS:
        seen += " So few steps say little: allow more seconds."
    return Finding("Reward", "never", f"Never seen in random play. {seen}", True)


def scouted_finding(scouted: Play, routine: Routine) -> Finding:
    """`scouted` stops at its first payoff."""
    steps = counted(scouted.size, "step")
    if routine.pays(scouted.steps)[-1]:
        text = f"Scout's directed exploration finds it after {steps}, so it can be reached."
        return Finding("Reward", "found", text)
    text = f"Scout's directed exploration did not find it in {steps} either."
    return Finding("Reward", "unfound", text, True)
