"""The `knowq` command."""

import sys


def main() -> None:
    if sys.argv[1:2] == ["hook"] and sys.argv[2:] not in (["--help"], ["-h"]):
        # Hooks run on every prompt and must never fail, so they bypass the CLI framework.
        from producers.hooks.entry import run_hook

        run_hook(sys.argv[2:])
        return

    from producers.cli.app import run

    sys.exit(run(sys.argv[1:]))
