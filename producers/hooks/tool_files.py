"""Which files a tool call reads or edits. Each agent has its own names for tools and arguments."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

_FILE_VERBS = ("read", "edit", "write", "replace", "create", "patch", "view")
_SHELLS = ("bash", "shell", "run_shell_command")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path")
_READERS = ("cat", "sed", "head", "tail", "nl", "less", "more", "bat")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"
_MOST_FILES, _MOST_MATCHES = 20, 500
_LONGEST_COMMAND, _LONGEST_PATTERN = 4_000, 400


def files_in(folder: Path, tool: str, arguments: dict[str, Any]) -> tuple[Path, ...]:
    """`folder` is where the agent works."""
    if tool == "read_many_files":
        return tuple(islice(_matching(folder, arguments), _MOST_MATCHES))
    paths = (folder / each for each in files_of(tool, arguments))
    return tuple(filter(os.path.isfile, paths) if tool.lower() in _SHELLS else paths)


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


def _matching(folder: Path, arguments: dict[str, Any]) -> Iterator[Path]:
    """Gemini CLI's patterns. A file's own name is not taken for one, and a folder is all in it."""
    from fnmatch import fnmatch
    from glob import escape, iglob

    def patterns(*keys: str) -> list[str]:
        lists = (each for each in map(arguments.get, keys) if isinstance(each, list))
        given = (each for listed in lists for each in listed if isinstance(each, str))
        written = (each for each in given if each and "\0" not in each)
        return list(islice((e for each in written for e in _expanded(each)), _MOST_MATCHES))

    # For `fnmatch`, one star crosses folders already.
    excluded = [each.replace("**/", "*") for each in patterns("exclude")]
    for pattern in patterns("include", "paths"):
        if os.path.exists(folder / pattern):  # noqa: PTH110 (it also takes a name that is too long)
            pattern = escape(pattern) + "/**" * (folder / pattern).is_dir()
        for name in iglob(pattern, root_dir=folder, recursive=True):  # noqa: PTH207
            is_wanted = "node_modules/" not in name and not any(fnmatch(name, e) for e in excluded)
            if is_wanted and (folder / name).is_file():
                yield folder / name


def _expanded(pattern: str) -> Iterator[str]:
    """`*.{ts,tsx}` is two patterns."""
    if not (braces := re.search(r"\{([^{},]*+(?:,[^{},]*+)++)\}", pattern[:_LONGEST_PATTERN])):
        yield pattern
        return
    for choice in braces[1].split(","):
        yield from _expanded(pattern[: braces.start()] + choice + pattern[braces.end() :])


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
