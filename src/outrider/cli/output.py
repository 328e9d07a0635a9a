"""What the command prints."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def _print(title: str, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 240
    console.print(title, style="bold")
    console.print(table)


def print_table(title: str, table: "pd.DataFrame") -> None:
    _print(title, table.columns, table.itertuples(index=False))


def print_catalogue() -> None:
    from outrider.agents.methods import ADDITIONS, LEARNERS, PARTS
    from outrider.agents.presets import PRESETS
    from outrider.envs.known import compiled_ids
    from outrider.studies.study_file import shipped_studies

    def described(names: list[str]) -> list[tuple[str, str]]:
        return [(name, PARTS[name].__doc__.splitlines()[0].replace("`", "")) for name in names]

    header = ("Name", "What it is")
    _print("Presets", header, [(name, preset.summary) for name, preset in PRESETS.items()])
    _print("Learners", header, described(LEARNERS))
    _print("Additions, as in dqn+count", header, described(ADDITIONS))
    _print("Studies", header, shipped_studies().items())
    print(f"Compiled environments: {', '.join(compiled_ids())}.")
    print("Any other Gymnasium environment runs through the bridge.")


def print_settings(method: str, env: str | None) -> None:
    from outrider.agents.methods import build, build_for
    from outrider.envs.task import open_task

    settings = (build_for(method, open_task(env)) if env else build(method)).settings()
    _print(
        f"Settings of {method}" + (f" on {env}" if env else ""), ("Path", "Value"), settings.items()
    )
