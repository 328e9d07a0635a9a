"""What a diagnosis holds, and how it prints."""

import textwrap
from typing import Literal, NamedTuple

Topic = Literal["Reward", "Coverage", "Observation", "Time limit"]

WIDTH = 100
MARGIN = 15


class Finding(NamedTuple):
    topic: Topic
    verdict: str
    """One word, for programs; the manual lists them."""
    text: str
    problem: bool = False
    entries: tuple[str, ...] = ()
    """The labels of the observation's entries that it concerns."""


class Diagnosis(NamedTuple):
    """Print it. `diagnosis.verdicts` and `diagnosis.problems` say the same to a program."""

    env: str
    steps: int
    episodes: int
    """The steps and the episodes of random play."""
    findings: tuple[Finding, ...]
    advice: str
    command: str
    """What to run next: a shell command, or Python where a shell could not name the task."""

    @property
    def verdicts(self) -> dict[str, Finding]:
        return {finding.verdict: finding for finding in self.findings}

    @property
    def problems(self) -> list[str]:
        return [finding.verdict for finding in self.findings if finding.problem]

    def __str__(self) -> str:
        played = f"{counted(self.steps, 'step')} and {counted(self.episodes, 'episode')}"
        lines = [f"{self.env}: {played} of random play", ""]
        for finding in self.findings:
            head = f"{'!' if finding.problem else ' '} {finding.topic}"
            lines.append(_wrapped(finding.text, head.ljust(MARGIN)))
        return "\n".join([*lines, "", _wrapped(self.advice), self.command])

    __repr__ = __str__  # as a notebook shows it


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _wrapped(text: str, head: str = "") -> str:
    margin = " " * len(head)
    return textwrap.fill(
        text, WIDTH, initial_indent=head, subsequent_indent=margin, break_long_words=False
    )
