"""Progress on standard error: bars in a terminal or notebook, and lines in a log."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Self

from rich import progress as bars
from rich.console import Console


class Progress:
    def __init__(self, total: int, jobs: int, shown: bool) -> None:
        self._console = Console(
            stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False
        )
        self._live = shown and (self._console.is_terminal or self._console.is_jupyter)
        self._bars = bars.Progress(
            bars.BarColumn(),
            bars.TaskProgressColumn(),
            bars.TimeElapsedColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=not self._live,
        )
        self._jobs, self._done = jobs, 0
        self._overall = self._bars.add_task(f"{jobs} jobs", total=total)

    def __enter__(self) -> Self:
        if self._live:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bars.stop()

    @contextlib.contextmanager
    def job(self, name: str, weight: int) -> Iterator[Callable[[float], None]]:
        """Show a job while it runs; yields a function that takes the share that is done."""
        bar, began, last = self._bars.add_task(name, total=1), time.monotonic(), 0.0

        def show(share: float) -> None:
            nonlocal last
            self._bars.advance(self._overall, (share - last) * weight)
            self._bars.update(bar, completed=(last := share))

        try:
            yield show
        except BaseException:
            show(0)  # it may be begun again
            raise
        finally:
            self._bars.remove_task(bar)
        self._done += 1
        if not self._live:
            outcome = "done" if last == 1 else f"stopped at {last:.0%}"
            line = (
                f"[{self._done}/{self._jobs}] {name}: {outcome} in {time.monotonic() - began:.0f} s"
            )
            self._console.print(line, soft_wrap=True)
