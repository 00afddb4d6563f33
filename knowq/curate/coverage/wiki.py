"""Read the wiki's pages. One that cannot be read is skipped and named."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from knowq.curate.coverage import front_matter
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
                slug, lines = name.removesuffix(".md"), front_matter.front_matter(text)
                title = front_matter.value(lines, "title") or slug
                scored = [title, summaries.get(slug, ""), *front_matter.tags(lines)]
                scored += front_matter.claims(lines, claims_key)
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
