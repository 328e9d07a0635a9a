"""The `outrider` command."""

import atexit
import gc
import io
import os
import sys
import traceback

import tyro

from outrider.cli import commands
from outrider.core.errors import OutriderError

_COMMANDS = {
    "train": commands.train,
    "compare": commands.compare,
    "study": commands.study,
    "report": commands.report,
    "evaluate": commands.evaluate,
    "export": commands.export,
    "diagnose": commands.diagnose,
    "subgoals": commands.subgoals,
    "list": commands.catalogue,
}


def main(arguments: list[str] | None = None) -> int:
    """Run a command. Set OUTRIDER_TRACEBACK=1 to see where an error came from."""
    sys.path.append(os.curdir)  # so that `module:Id` finds a module in this folder
    gc.set_threshold(100_000)  # importing JAX and pandas makes many objects and little garbage
    atexit.register(gc.freeze)  # collecting them on the way out would take most of a second
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # users' names may not fit the terminal's encoding
    try:
        tyro.extras.subcommand_cli_from_dict(
            _COMMANDS,
            prog="outrider",
            description="Reinforcement learning where reward is sparse.",
            args=arguments,
            config=(tyro.conf.OmitArgPrefixes,),
        )
    except (OutriderError, OSError) as error:
        if os.environ.get("OUTRIDER_TRACEBACK"):
            traceback.print_exception(error)
        print(f"outrider: {error}", file=sys.stderr)
        return 2 if isinstance(error, ValueError) else 1
    except KeyboardInterrupt:
        print("outrider: interrupted. With --out, the same command resumes.", file=sys.stderr)
        return 130
    return 0
