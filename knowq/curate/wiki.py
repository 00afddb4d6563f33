"""Read the wiki's pages.

A page's front matter is read line by line, as the pipeline reads it: it is not YAML.
"""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from knowq.research.layout import Confine
from knowq.system.errors import KnowqError
from knowq.text.decoding import CONFIG_LIMIT, decode, printable, read_bytes, require_readable, to_lf

_SECTIONS = (
    ("sources", "source", "pre_extracted_claims"),
    ("syntheses", "synthesis", "pre_extracted_claims"),
    ("concepts", "concept", "distilled_claims"),
    ("entities", "entity", "distilled_claims"),
    ("people", "person", "distilled_claims"),
    ("interviews", "interview", "pre_extracted_claims"),
)
_INDEX_LINE = re.compile(r"-\s+\[\[([^\]]+)\]\](?:\s*[-–—](.*))?")
_MAX_CLAIMS = 8


class Page(NamedTuple):
    slug: str
    type: str
    page_path: str
    title: str
    text: str
    """What is scored: title, index summary, tags and claims, but not the body."""


@dataclass
class Wiki:
    root: Path
    confine: Confine
    skipped: list[str] = field(default_factory=list)

    def pages(self) -> Iterator[Page]:
        summaries = self._summaries()
        for section, kind, claims_key in _SECTIONS:
            for name, path in self._files(section):
                if (text := self._read(path)) is None:
                    continue
                slug, lines = name.removesuffix(".md"), front_lines(text)
                title = front_value(lines, "title") or slug
                scored = [title, summaries.get(slug, ""), *front_tags(lines)]
                scored += front_claims(lines, claims_key)
                yield Page(slug, kind, f"wiki/{section}/{name}", title, " ".join(scored))

    def full_text(self, page_path: str) -> str:
        return self._read(self.root / page_path) or ""

    def _files(self, section: str) -> list[tuple[str, Path]]:
        folder = self.confine(self.root / "wiki" / section)
        names = sorted(os.listdir(folder)) if folder.is_dir() else []  # noqa: PTH208 - faster.
        return [(name, folder / name) for name in names if name.endswith(".md")]

    def _summaries(self) -> dict[str, str]:
        index = self.root / "wiki" / "index.md"
        summaries: dict[str, str] = {}
        for line in ((index.exists() and self._read(index)) or "").split("\n"):
            if found := _INDEX_LINE.fullmatch(line.strip()):
                summaries.setdefault(found[1], found[2] or "")
        return summaries

    def _read(self, path: Path) -> str | None:
        try:
            file = decode(read_bytes(self.confine(path), CONFIG_LIMIT), path)
            require_readable(file.text, path)
        except (OSError, KnowqError):
            self.skipped.append(printable(path.name))
            return None
        # The other phases see no front matter behind a UTF-8 BOM, so neither do we.
        return ("\ufeff" if file.bom and file.codec == "utf-8" else "") + to_lf(file.text)


def front_lines(page: str) -> list[str]:
    """The lines between the rules. The first rule must open the file, with no BOM before it."""
    lines = page.split("\n")
    if lines[0].rstrip() == "---":
        for end in range(1, len(lines)):
            if lines[end].rstrip() == "---":
                return lines[1:end]
    return []


def front_value(lines: list[str], key: str) -> str:
    """The first non-empty value of an unindented key."""
    prefix = f"{key}:"
    values = (_scalar(line[len(prefix) :]) for line in lines if line.startswith(prefix))
    return next(filter(None, values), "")


def front_tags(lines: list[str]) -> list[str]:
    for line in lines:
        if line.startswith("tags:") and (found := re.fullmatch(r"\[(.*)\]", line[5:].strip())):
            return [_unquoted(tag.strip()) for tag in found[1].split(",")]
    return []


def front_claims(lines: list[str], key: str) -> list[str]:
    """The texts of the first claims. One with no single-line text still takes a place."""
    heading = f"{key}:"
    start = next((n for n, line in enumerate(lines) if line.rstrip() == heading), len(lines))
    texts: list[str] = []
    for line in islice(lines, start + 1, None):
        field = line.strip()
        if field == "-" or field.startswith("- "):
            if len(texts) == _MAX_CLAIMS:
                break
            texts.append("")
            field = field[1:].lstrip()
        elif field and line[0] not in " \t":
            break
        if texts and field.startswith("text:") and not field[5:].lstrip().startswith(("|", ">")):
            texts[-1] = _scalar(field[5:])
    return texts


def _scalar(written: str) -> str:
    written = written.strip()
    if written.startswith(('"', "'")):
        return _unquoted(written)
    return written.partition(" #")[0].rstrip()


def _unquoted(written: str) -> str:
    if len(written) < 2 or written[0] != written[-1] or written[0] not in "\"'":
        return written
    if written[0] == "'":
        return written[1:-1].replace("''", "'")
    try:
        return str(json.loads(written))
    except ValueError:
        return re.sub(r'\\(["\\])', r"\1", written[1:-1])
