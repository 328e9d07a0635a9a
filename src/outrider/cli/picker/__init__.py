"""`outrider subgoals`: click subgoals on a task's map, and save them."""

import itertools
import shlex
from pathlib import Path

from outrider.analysis.figures.sheet import house_style
from outrider.analysis.wording import plural
from outrider.cli.options import Assignments, parsed
from outrider.cli.picker.board import Board
from outrider.cli.picker.file import SubgoalFile
from outrider.cli.picker.window import NoDisplayError, Window
from outrider.core.errors import InputError
from outrider.core.spaces import Spaces
from outrider.envs.task import open_task

# The Fourier basis has 4**n features.
MAX_FOURIER_REALS = 4


def pick(
    env: str, out: Path, radius: float | None, dimensions: tuple[str, ...], env_kwarg: Assignments
) -> None:
    task = open_task(env, parsed(env_kwarg))
    board = Board.of(task, dimensions, radius)
    file = SubgoalFile(out, board)
    command = _train_command(env, task.record.spaces, out, env_kwarg)
    try:
        with house_style():
            rows = Window(board, task.record.name, file.rows).choose()
    except NoDisplayError as error:
        raise InputError(
            f"There is no display to open a window on ({error}). Write {out} by hand instead: the "
            f"header {file.text([]).strip()} and then a row for each subgoal in order, such as "
            f"{file.text([board.example()]).splitlines()[1]} (an empty radius is the default). "
            f"Then run:\n{command}"
        ) from None
    if not rows:
        print(f"{'Quit' if rows is None else 'No subgoal was chosen'}; nothing was written.")
        return
    if copy := file.save(rows):
        print(f"The earlier file is kept as {copy}.")
    print(f"{out} holds {plural(len(rows), 'subgoal')}. To train with it:\n{command}")


def _train_command(env: str, spaces: Spaces, out: Path, env_kwarg: Assignments) -> str:
    small = len(spaces.reals) <= MAX_FOURIER_REALS and not spaces.categories
    learner = "sarsa" if not spaces.reals else "fourier-ac" if small else "dqn"
    setting = f"subgoals.file={out}"
    if parsed(([setting],))["subgoals.file"] != str(out):  # a name such as 1 or none
        setting = f"subgoals.file={str(out)!r}"
    words = ["outrider", "train", env, "--method", f"{learner}+subgoals", "--set", setting]
    given = list(itertools.chain(*env_kwarg))
    return shlex.join([*words, "--env-kwarg", *given] if given else words)
