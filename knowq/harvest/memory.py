"""Find and read what Claude Code has remembered of a project, without what is personal."""

import hashlib
import os
import re
import string
import struct
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from knowq.documents.header import words_of
from knowq.documents.markdown import Leaf, leaves_of
from knowq.documents.reader import read_markdown
from knowq.project.root import Project
from knowq.system.errors import KnowqError, explained
from knowq.text.credentials import find_credential, mask_credentials
from knowq.text.decoding import MB, printable, read_text
from knowq.text.front_matter import FrontMatter, split_front_matter
from knowq.text.structured import read_json

_INDEX = "MEMORY.md"
_LONGEST_NAME = 200  # Claude Code's own, for a project's folder.
_LONGEST_TITLE = 160
_CATEGORIES = {"feedback": "Convention", "reference": "Reference"}
# It may stand under `metadata`, and in front matter that is broken.
_TYPE = re.compile(r"""(?:^|[{,])[ \t]*+["']?type\W{1,8}(\w+)""", re.IGNORECASE | re.MULTILINE)
_PERSONAL = re.compile(
    r"\b(?:personal|preferences?|profile)\b|^\W*(?:about )?(?:the )?(?:user|me)\b|用户", re.I
)
_ITEM = re.compile(r"^(?=(?:[-*+]|\d+[.)])[^\S\n])", re.MULTILINE)
_POINTER = re.compile(r"\]\([^()]*\.md>?[)#]|^\W*(?:\[\[|[\w/-]+\.md\b)")


class Memory(NamedTuple):
    origin: str
    """Its file, with `#` and its headings if it is a part of the index."""
    title: str
    content: str
    category: str
    credential: str
    """The kind of one that it seems to hold. The text has `***` in its place."""

    @property
    def id(self) -> str:
        return hashlib.sha256(f"{self.title}\0{self.content}".encode()).hexdigest()[:12]


class Reading(NamedTuple):
    memories: list[Memory]
    personal: list[str]
    """The origins of those that were left out."""
    problems: list[str]


def memory_folders(project: Project) -> list[Path]:
    """Where it may be. A repository has one memory for all its worktrees and subfolders."""
    config = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    own = project.root / ".claude"
    for file in (own / "settings.local.json", own / "settings.json", config / "settings.json"):
        with suppress(KnowqError, OSError, LookupError, TypeError, RuntimeError):
            if (named := Path(read_json(file)["autoMemoryDirectory"]).expanduser()).is_absolute():
                return [named]
    tops = [checkout.worktrees().get("", checkout.top)] if (checkout := project.checkout) else []
    names = dict.fromkeys(map(folder_name, [*tops, project.root]))
    return [config / "projects" / name / "memory" for name in names]


def folder_name(path: Path) -> str:
    """As Claude Code makes it, in JavaScript, whose strings count in units of UTF-16."""
    data = unicodedata.normalize("NFC", str(path)).encode("utf-16-le", "surrogatepass")
    units = [unit for (unit,) in struct.iter_unpack("<H", data)]
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_NAME:
        return name
    code, suffix = 0, ""
    for unit in units:
        code = (code * 31 + unit) % 2**32
    code = min(code, 2**32 - code)
    while code:
        code, digit = divmod(code, 36)
        suffix = (string.digits + string.ascii_lowercase)[digit] + suffix
    return f"{name[:_LONGEST_NAME]}-{suffix}"


def read_memories(folders: Iterable[Path]) -> Reading:
    reading = Reading([], [], [])
    for path in (path for folder in folders for path in sorted(folder.rglob("[!.]*.md"))):
        try:
            text = read_text(path, MB)
        except (KnowqError, OSError) as error:
            reading.problems.append(str(explained(error)))
            continue
        read = _in_index if path.name == _INDEX else _in_file
        for memory, is_personal in read(printable(str(path)), text):
            if is_personal:
                reading.personal.append(memory.origin)
            elif memory.content:
                reading.memories.append(memory)
    return reading


def _in_file(origin: str, text: str) -> Iterator[tuple[Memory, bool]]:
    """Each comes with whether it is personal. Without a type, its names must tell."""
    front, body = split_front_matter(text)
    front, stem = front or FrontMatter(), Path(origin).stem
    types = {each.lower() for each in _TYPE.findall(front.lines + body[:500])}
    name = front.text("name") or read_markdown(body, origin).title
    title, description = name, " ".join(front.text("description").split())
    if " " not in name:  # A slug, which says little alone.
        words = words_of(re.sub("^(?:feedback|project|reference)[-_]", "", name))
        title = words[:1].upper() + words[1:]
        if description and len(f"{title}: {description}") <= _LONGEST_TITLE and body.strip():
            title, description = f"{title}: {description}", ""
    is_typed = bool(types & {"project", *_CATEGORIES})
    names = (words_of(stem), words_of(name))
    is_personal = "user" in types or (not is_typed and any(map(_PERSONAL.search, names)))
    category = next((_CATEGORIES[each] for each in _CATEGORIES if each in types), "")
    yield _memory(origin, title, f"{description}\n\n{body.strip()}", category), is_personal


def _in_index(origin: str, text: str) -> Iterator[tuple[Memory, bool]]:
    """Older clients also kept facts there, as lists under headings. Pointers are no facts."""
    lines, above = text.split("\n"), dict[int, str]()
    headings = [Leaf("heading", "Memory", 1, -1), *(e for e in leaves_of(text) if e.level)]
    for heading, end in zip(headings, [*(e.start for e in headings[1:]), None], strict=True):
        above = {at: name for at, name in above.items() if at < heading.level}
        above[heading.level] = heading.source
        section = "\n".join(lines[heading.start + 1 : end])
        items = [each for each in _ITEM.split(section)[1:] if not _POINTER.search(each)]
        facts = "".join(each for each in items if not _PERSONAL.search(each))
        is_personal = bool(items) and any(map(_PERSONAL.search, above.values()))
        yield _memory("#".join([origin, *above.values()]), heading.source, facts, ""), is_personal


def _memory(origin: str, title: str, content: str, category: str) -> Memory:
    credential = find_credential(f"{title}\n{content}") or ""
    title = " ".join(mask_credentials(title).split())[:_LONGEST_TITLE]
    content = mask_credentials(content).strip()
    return Memory(mask_credentials(origin), title or "Memory", content, category, credential)
