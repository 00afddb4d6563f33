"""Which files a tool call reads or edits. Each agent has its own names for tools and arguments."""

import os
import re
from collections.abc import Iterator
from typing import Any

_FILE_VERBS = ("read", "edit", "write", "replace", "create", "patch", "view")
_SHELLS = ("bash", "shell", "run_shell_command")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"
_MOST_FILES = 20
_LONGEST_COMMAND = 4_000


def files_of(tool: str, arguments: dict[str, Any]) -> list[str]:
    """As written: absolute, or from the working folder. Some agents ignore a hook's matcher."""
    tool, command = tool.lower(), arguments.get("command")
    command = command if isinstance(command, str) else ""
    is_file_tool = any(verb in tool for verb in _FILE_VERBS) and not tool.startswith("mcp")
    found: list[object] = [arguments.get(key) for key in _PATH_KEYS] if is_file_tool else []
    if (is_file_tool or tool in _SHELLS) and "*** Begin Patch" in command:
        found += re.findall(_PATCHED, command)
    elif tool in _SHELLS and any(reader in command for reader in _READERS):
        found += _read_by(command[:_LONGEST_COMMAND])
    named = (each for each in found if isinstance(each, str) and each and "\0" not in each)
    return list(dict.fromkeys(named))[:_MOST_FILES]


def is_shell(tool: str) -> bool:
    return tool.lower() in _SHELLS


def _read_by(command: str) -> Iterator[str]:
    """The arguments of programs that print a file. Not all of them need be files."""
    import shlex

    words = shlex.shlex(command.replace("\n", ";"), posix=True, punctuation_chars=True)
    words.whitespace_split = True
    program, folder = None, ""
    try:
        for word in words:
            if word in (";", "|", "&&", "||", "&", "(", ")"):
                program = None
            elif program is None:
                program = word.rpartition("/")[2]
            elif program == "cd":
                folder = os.path.join(folder, word)  # noqa: PTH118
            elif program in _READERS and not word.startswith("-"):
                yield os.path.join(folder, word)  # noqa: PTH118
    except ValueError:  # An open quote.
        return
