"""Which files a shell command reads or changes, as far as its words show. Nothing is run."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

_LONGEST_COMMAND, _LONGEST_PATTERN = 100_000, 200
# They name a file without showing or changing its text.
_ONLY_NAMING = (
    *("echo", "printf", "ls", "stat", "test", "[", "find", "which", "du", "wc", "mkdir", "chmod"),
    *("pytest", "knowq", "git add", "git commit", "git status"),
)
_REMOVING = ("rm", "mv", "git rm", "git mv")
_BEFORE_A_PROGRAM = ("sudo", "env", "time", "do", "then", "else", "if", "{", "!")
_HERE_DOCUMENT = r"(?ms)<<-? ?['\"\\]?(\w++)['\"]?([^\n]*+)(.*?)(?:^\t*\1$|\Z)"
_TOKEN = r"""(?:[^\s;|&()<>'"\\]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++|[;|&()\n]|[<>]++"""
_QUOTING = r"""\\(.)|'([^']*+)'|"((?:[^"\\]|\\.)*+)["]"""
_LITERAL = r"""['"]([\w./@+-]{1,300}+)['"]"""
_INTERPRETER = r"python|node|ruby|perl"


def files_named(command: str, folder: Path) -> Iterator[Path]:
    """`folder` is where it started or, as some agents report it, where it ended."""
    command = re.sub(_HERE_DOCUMENT, _without_text, command[:_LONGEST_COMMAND].replace("\0", ""))
    for words in _commands(command):
        program = " ".join(words[:2]) if words[0] == "git" else words[0].rpartition("/")[2]
        if program == "cd" and os.path.isdir(there := folder / words[-1]):  # noqa: PTH112
            folder = there
        elif program.endswith("sh") and words[1:2] in (["-c"], ["-lc"]):
            yield from files_named(words[2] if words[2:] else "", folder)
        elif program in _REMOVING:
            yield from (folder / each for each in words[1:] if "." in each and each[0] != "-")
        else:
            for name in _arguments(program, words):
                yield from _existing(folder, name)


def _without_text(here: re.Match[str]) -> str:
    """A script's literals become its arguments. Any other text names no file that it touches."""
    line = here.string[here.string.rfind("\n", 0, here.start()) + 1 : here.start()]
    names = re.findall(_LITERAL, here[3]) if re.search(_INTERPRETER, line) else []
    return f" {' '.join(names)} {here[2]}"


def _commands(text: str) -> Iterator[list[str]]:
    words: list[str] = []
    for token in (*re.findall(_TOKEN, text.replace("\\\n", " ")), ";"):
        if token in ";|&()\n":
            yield from [words] if words else []
            words = []
        elif words or not (token in _BEFORE_A_PROGRAM or "=" in token):
            is_plain = not any(sign in token for sign in "\\'\"")
            words.append(token if is_plain else re.sub(_QUOTING, r"\1\2\3", token))


def _arguments(program: str, words: list[str]) -> Iterator[str]:
    for before, word in pairwise(words):
        if program not in _ONLY_NAMING or before in (">", ">>", "<"):
            yield word.rpartition(":")[2] if program == "git show" else word.rpartition("=")[2]
        if before in ("-c", "-e") and re.match(_INTERPRETER, program):
            yield from re.findall(_LITERAL, word)


def _existing(folder: Path, name: str) -> Iterator[Path]:
    if os.path.isfile(folder / name):  # noqa: PTH113 (it also takes a name that is too long)
        yield folder / name
    elif "*" in name and not name.startswith("/") and len(name) < _LONGEST_PATTERN:
        from glob import iglob

        matches = (folder / each for each in iglob(name, root_dir=folder))  # noqa: PTH207
        yield from filter(Path.is_file, matches)
