"""The `knowq` command."""

import gc
import os
import sys

from knowq import __version__


def main() -> None:
    arguments = sys.argv[1:]
    position = 2 if arguments[:1] == ["-C"] else 0
    command, own = arguments[position : position + 1], arguments[position + 1 :]
    if command == ["hook"] and own not in (["--help"], ["-h"]):
        # Hooks run on every prompt and must never fail, so they bypass the CLI framework.
        gc.disable()
        try:
            from producers.hooks.entry import run_hook

            run_hook(own + arguments[:position])
        finally:
            os._exit(0)  # Neither a stuck thread nor a closed pipe may change the status.

    if arguments == ["--version"]:  # Installers and `doctor` ask, and need none of the commands.
        print(f"knowq {__version__}")
        return

    # Imports make many objects and no garbage. Scanning them, also at exit, only takes time.
    gc.set_threshold(100_000)
    if command in (["plan"], ["curate"]) and {"--dry-run", "--help", "-h"}.isdisjoint(own):
        _expect_curate()
    from producers.cli.app import run

    status = run(arguments)
    gc.freeze()
    sys.exit(status)


def _expect_curate() -> None:
    """The curators take longer to load than this command does, so they start first."""
    from contextlib import suppress

    from knowq.jobs.embedded import Stack
    from knowq.system.errors import KnowqError

    with suppress(KnowqError):  # The command will meet it too, and say so.
        Stack.of_user().expect("curate.files")
