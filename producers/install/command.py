"""The command line that gets registered, and how to recognise it later."""

import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from knowq.system.errors import KnowqError

NAME = "knowq"
_CHECK_SECONDS = 30
_HOOK_WORDS = re.compile(r"hook (session-start|prompt|tool|stop|session-end)( \|\| true)?")


def program_for(*, shared: bool) -> str:
    """The bare name for a shared file. Else a full path, as editors start with a short PATH."""
    if shared:
        return NAME
    own, on_path = Path(sys.executable).with_name(NAME), shutil.which(NAME)
    if on_path and not (own.exists() and not own.samefile(on_path)):
        return str(Path(on_path).absolute())  # Often a link, which outlasts a reinstall.
    return str(own) if own.exists() else NAME


def require_working(program: str) -> None:
    """Run the program through a shell, as the agent will."""
    try:
        run = subprocess.run(
            f"{shlex.quote(program)} --version",
            shell=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_CHECK_SECONDS,
        )
        if run.returncode == 0 and run.stdout.startswith(f"{NAME} ".encode()):
            return
        trouble = "was not found" if run.returncode == 127 else "does not run as knowq"
    except subprocess.TimeoutExpired:
        trouble = "does not answer"
    raise KnowqError(
        f"The command `{program}` {trouble}, so the agent could not call it.",
        "Nothing was changed. Put a working knowq on your PATH (`make install`) and try again.",
    )


def hook_command(program: str, event: str) -> str:
    # If knowq is removed one day, the stale hook must not get in the way of every prompt.
    return f"{shlex.quote(program)} hook {event} || true"


def hooks_program(handler: object) -> str | None:
    """The program of a handler that we registered; None for anybody else's."""
    command = handler.get("command") if isinstance(handler, dict) else None
    if isinstance(command, str):
        with suppress(ValueError):
            program, *words = shlex.split(command)
            if Path(program).name == NAME and _HOOK_WORDS.fullmatch(" ".join(words)):
                return program
    return None


def servers_program(server: object) -> str | None:
    """The program of an MCP entry that runs `knowq mcp`; None for anybody else's."""
    if not isinstance(server, dict) or server.get("args") != ["mcp"]:
        return None
    program = server.get("command")
    return program if isinstance(program, str) and Path(program).name == NAME else None
