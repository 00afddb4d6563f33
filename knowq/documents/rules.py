"""Agents' rule files: their names, the files that each concerns, and its text.

Every tool hook comes through here, so imports wait until there is a rule to read.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.system.errors import KnowqError

FILES = {
    "CLAUDE.md": "claude",
    "CLAUDE.local.md": "claude",
    ".claude/CLAUDE.md": "claude",
    "AGENTS.md": "agents",
    "AGENTS.override.md": "codex",
    "GEMINI.md": "gemini",
    ".cursorrules": "cursor",
    ".github/copilot-instructions.md": "copilot",
}
"""Each one's format. It may stand in any folder, and then concerns that folder."""
FOLDERS = {".claude/rules": "claude", ".cursor/rules": "cursor", ".github/instructions": "copilot"}

_SUFFIXES = (".md", ".mdc", ".cursorrules")
_LIMIT = 1024 * 1024
_MOST_STARS = 8  # With more, a pattern can take very long to fail.
_OUR_FILE = "<!-- Written by `knowq install`."
_OUR_PART = r"(?s)<!-- knowq: `knowq install` .*?(?:to here\. -->|\Z)"
_GLOB = r"""(?m)#.*|(?:\{[^{}\n]*+\}|[^\n,"'“”`#])++"""
_GLOB_PART = r"\*\*+/|\*++|\[[\w!^-]++\]|."
_WILDCARDS = {
    "**/": "(?:.*/)?",
    "**": ".*",
    "*": "[^/]*",
    "?": "[^/]",
    "{": "(?:",
    "}": ")",
    ",": "|",
}


class Rule(NamedTuple):
    path: str
    """From the project's root."""
    format: str
    folder: str
    """The one that it concerns, with a closing slash. Empty for the root."""
    globs: tuple[str, ...]
    description: str
    text: str
    """Without knowq's own guidance."""

    @property
    def scope(self) -> str:
        """In words. Empty if it is about no file in particular."""
        within = f" in {self.folder}" if self.folder else ""
        return f"{', '.join(self.globs)}{within}" if self.globs else self.folder

    @property
    def says_something(self) -> bool:
        """Many only import another."""
        return any(line.strip()[:1] not in ("", "#", "@") for line in self.text.split("\n"))

    def concerns(self, path: str) -> bool:
        if not (self.scope and path.startswith(self.folder)):
            return False
        names = (path.removeprefix(self.folder), path)
        hits = [each for each in self.globs if any(_matches(each.lstrip("!"), n) for n in names)]
        return not self.globs or (bool(hits) and not hits[-1].startswith("!"))


def place_of(path: str) -> tuple[str, str] | None:
    """The format of the rule file at this path, and its folder. None for any other file."""
    for name, kind in FOLDERS.items():
        if (at := f"/{path}".find(f"/{name}/")) >= 0:
            return (kind, path[:at]) if path.endswith(_SUFFIXES) else None
    name = max((each for each in FILES if f"/{path}".endswith(f"/{each}")), key=len, default="")
    return (FILES[name], path.removesuffix(name)) if name else None


def rule_files_in(root: Path, folder: str) -> Iterator[str]:
    """Those that concern exactly this folder, which is empty or ends in a slash."""
    yield from (folder + name for name in FILES if os.access(f"{root}/{folder}{name}", os.R_OK))
    for name in FOLDERS:
        for inner, _, names in sorted(os.walk(f"{root}/{folder}{name}")):
            paths = (f"{inner}/{each}".removeprefix(f"{root}/") for each in sorted(names))
            yield from filter(place_of, paths)


def rule_files_above(root: Path, paths: Iterable[str]) -> Iterator[str]:
    """Those in the folders that hold these files."""
    folders = {path[: at + 1] for path in paths for at, each in enumerate(path) if each == "/"}
    inside = sorted(each for each in {"", *folders} if not each.startswith(("..", "./", "/")))
    return (each for folder in inside for each in rule_files_in(root, folder))


def read_rule(root: Path, path: str) -> Rule:
    from knowq.text.decoding import read_text
    from knowq.text.front_matter import FrontMatter, split_front_matter

    # A clone may bring a link to any file of the user's.
    real = (root / path).resolve()
    if not (real.is_relative_to(root) and real.name.endswith(_SUFFIXES)):
        raise KnowqError(f"{path} is a link to what is no Markdown file of this project.")
    front, body = split_front_matter(read_text(root / path, _LIMIT))
    front, (kind, folder) = front or FrontMatter(), place_of(path) or ("", "")
    written = front.written("globs") or front.written("paths") or front.written("applyto")
    text = "" if _OUR_FILE in body else re.sub(_OUR_PART, "", body).strip()
    description = " ".join(front.written("description").split()).strip("\"'>|- ")
    return Rule(path, kind, folder, tuple(_globs(written)), description, text)


def read_rules(root: Path, paths: Iterable[str]) -> Iterator[Rule]:
    """Those that can be read. A search names the others."""
    for path in paths:
        with suppress(KnowqError, OSError, RuntimeError):
            yield read_rule(root, path)


def _globs(written: str) -> Iterator[str]:
    """Seldom valid YAML, as in `*.ts, src/**`. So commas, lines and quotes all set them apart."""
    written = re.sub(r"(?s)^\s*\[(.*)\]\s*(?:#.*)?$", r"\1", written)
    for each in re.findall(_GLOB, re.sub(r"\n\s*+[*+•][^\S\n]++(?=\S)", "\n", written)):
        glob = each.strip().removeprefix("-").strip()
        if glob not in ("", "null", "~", ">", "|") and not glob.startswith("#"):
            yield glob


def _matches(glob: str, path: str) -> bool:
    """As in .gitignore: a bare name counts in any folder, and a folder covers all below it.

    With wcmatch or pathspec, every tool hook would wait for the import.
    """
    anywhere = "" if "/" in glob.rstrip("/") else "(?:.*/)?"
    parts = re.findall(_GLOB_PART, re.sub(r"^\.?/|/$", "", glob).replace(", ", ","))
    pattern = "".join(_WILDCARDS.get(each) or _literal(each) for each in parts)
    with suppress(re.error):
        is_quick = sum("*" in each for each in parts) <= _MOST_STARS
        return is_quick and bool(re.fullmatch(f"{anywhere}(?:{pattern})(?:/.*)?", path))
    return False


def _literal(part: str) -> str:
    """`[id]` is a class of characters, or the name of a route's folder."""
    is_class = len(part) > 2 and part[0] == "["
    return f"(?:{re.escape(part)}|{part.replace('[!', '[^')})" if is_class else re.escape(part)
