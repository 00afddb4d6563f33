"""Which files a tool call reads or edits. Each agent has its own names for tools and arguments."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

_FILE_VERBS = ("read", "edit", "write", "replace", "create", "patch", "view")
_SHELLS = ("bash", "shell", "run_shell_command", "run_in_terminal", "exec_command")
_PATH_KEYS = ("file_path", "filePath", "notebook_path", "absolute_path", "target_file", "path")
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory", "cwd")
_PATCHED = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"
_MOST_FILES, _LONGEST_PATTERN = 500, 400


def files_in(folder: Path, tool: str, arguments: dict[str, Any]) -> tuple[Path, ...]:
    """`folder` is where the agent works."""
    if tool == "read_many_files":
        return tuple(islice(_matching(folder, arguments), _MOST_FILES))
    tool, command = tool.lower(), arguments.get("command") or arguments.get("cmd")
    command = str(command[-1] if isinstance(command, list) else command)  # As after `bash -lc`.
    # Some agents ignore a hook's matcher.
    is_file_tool = any(verb in tool for verb in _FILE_VERBS) and not tool.startswith("mcp")
    names = _texts(map(arguments.get, _PATH_KEYS)) if is_file_tool else []
    if (is_file_tool or tool in _SHELLS) and "*** Begin Patch" in command:
        names += _texts(re.findall(_PATCHED, command))
    elif tool in _SHELLS:
        from producers.hooks.shell import files_named

        start = folder.joinpath(*_texts(map(arguments.get, _FOLDER_KEYS))[:1])
        return tuple(dict.fromkeys(islice(files_named(command, start), _MOST_FILES)))
    return tuple(folder / each for each in dict.fromkeys(names[:_MOST_FILES]))


def _texts(values: Iterable[object]) -> list[str]:
    return [each for each in values if isinstance(each, str) and each and "\0" not in each]


def _matching(folder: Path, arguments: dict[str, Any]) -> Iterator[Path]:
    """Gemini CLI's patterns. A file's own name is not taken for one, and a folder is all in it."""
    from fnmatch import fnmatch
    from glob import escape, iglob

    def patterns(*keys: str) -> list[str]:
        lists = (each for each in map(arguments.get, keys) if isinstance(each, list))
        written = _texts(each for listed in lists for each in listed)
        return list(islice((e for each in written for e in _expanded(each)), _MOST_FILES))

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
