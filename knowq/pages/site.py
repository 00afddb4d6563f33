"""`knowq export --html`: the shared records as a site for any static host.

It reads the project as a link does, from outside, so nothing private is there to be left out.
"""

import json
import posixpath
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, urlencode

from knowq.aging.links import LinkedKnowledge
from knowq.aging.lookup import by_date, described
from knowq.aging.messages import FoundItem, ShownItem
from knowq.documents.markdown import prose_of
from knowq.git.tree import Tree
from knowq.pages.environment import assets
from knowq.pages.records import STYLES, Addresses, picture_file, templates
from knowq.project.links import seen_from_outside
from knowq.project.root import Project
from knowq.search.documents import EVERYTHING
from knowq.search.results import Found
from knowq.search.snippets import opening, without_markers
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from knowq.vaults.base import short_hash, slug
from knowq.vaults.export import ExportResult
from knowq.vaults.folder.place import folders_of
from knowq.vaults.library import Library

_LIST = ".knowq-site-1.json"
"""Names the files of the last export, which the next one may replace or remove."""
_SEARCHED_CHARACTERS = 20_000


def export_site(project: Project, folder: Path, vault: str | None) -> ExportResult:
    own = Library(project)
    if any(folder.is_relative_to(each.path) for _, each in folders_of(project, own.table)):
        raise KnowqError(f"{folder} is inside a vault.", "Export to another folder.")
    wanted = own.resolve(vault).name if vault else None
    with (
        TemporaryDirectory(prefix="knowq-site-") as caches,
        LinkedKnowledge(Library(seen_from_outside(project.root, Path(caches)))) as knowledge,
    ):
        found = by_date(knowledge.newest(knowledge.records.collections, EVERYTHING, None))
        chosen = [_without_credentials(each) for each in found if wanted in (None, each.vault)]
        records = [described(knowledge, each) for each in chosen]
        snippets = [opening(each.document) for each in chosen]
        said = knowledge.warnings(of_all=True)
    site = _Site(project.root, {each.id: each for each in records})
    removed = _write(folder, site.files(snippets))
    if not records:
        said["warnings"].append("No record is shared yet. `knowq init --shared` shares a vault.")
    return ExportResult(exported=len(records), directory=folder, removed=removed, **said)


@dataclass
class _Site(Addresses):
    """All pages are in one folder, so every address is a bare name, on any host or on none."""

    root: Path
    records: Mapping[str, ShownItem]
    pictures: dict[str, Path] = field(default_factory=dict)
    home = "index.html"

    def __post_init__(self) -> None:
        self._tree = Tree(self.root)
        self._by_path = {e.path: e.id for e in self.records.values() if e.kind == "item"}

    def asset(self, name: str) -> str:
        return name

    def record(self, id: str) -> str:
        return quote(_page_name(id)) if id in self.records else self.home

    def file(self, path: str, project: str | None) -> str:
        return f"{self.home}?{urlencode({'file': path})}"

    def link(self, project: str | None, path: str) -> str | None:
        return self.record(self._by_path[path]) if path in self._by_path else None

    def picture(self, project: str | None, path: str) -> str | None:
        # A static host cannot stop the script of an SVG file that is opened by itself.
        if path.lower().endswith(".svg") or not (file := picture_file(self.root, self._tree, path)):
            return None
        self.pictures[name := short_hash(path)[:16] + file.suffix.lower()] = file
        return name

    def files(self, snippets: list[str]) -> dict[str, str | Path]:
        environment, records = templates(), [*self.records.values()]
        shared = {"at": self, "name": self.root.name, "layout": "layout.html"}
        page = environment.get_template("record.html")
        index = environment.get_template("site.html").render(
            shared,
            records=[
                FoundItem(**dict(each), snippet=snippet)
                for each, snippet in zip(records, snippets, strict=True)
            ],
            statuses=sorted({word for each in records for word in _statuses(each)}),
            categories=sorted({each.category.lower() for each in records} - {""}),
        )
        return {
            **{_page_name(each.id): page.render(shared, record=each) for each in records},
            "index.html": index,
            "records.js": f"const RECORDS = {json.dumps([*map(_facts, records)])};\n",
            "search.js": assets("words.js", "site.js"),
            "script.js": assets("keys.js"),
            "style.css": assets(*STYLES),
            **self.pictures,
        }


def _without_credentials(found: Found) -> Found:
    """A site may have more readers than its repository."""
    document = found.document._replace(title=redact(found.title), text=redact(found.document.text))
    return found._replace(document=document)


def _page_name(id: str) -> str:
    """From the id alone, so that a new title breaks no link."""
    stem = posixpath.splitext(posixpath.basename(id))[0]
    return f"{slug(stem) if '/' in id else 'record'}-{short_hash(id)[:12]}.html"


def _statuses(record: ShownItem) -> list[str]:
    return [record.status, *["stale"] * record.stale, *["contested"] * bool(record.contested_by)]


def _facts(record: ShownItem) -> dict[str, object]:
    return {
        "title": record.title,
        "text": without_markers(prose_of(record.content[:_SEARCHED_CHARACTERS])),
        "statuses": _statuses(record),
        "category": record.category.lower(),
        "files": record.files,
        "date": record.date,
    }


def _write(folder: Path, files: Mapping[str, str | Path]) -> list[Path]:
    """Returns what it removed. A file that no export has written is never touched."""
    listing = folder / _LIST
    there = {each.name for each in folder.iterdir()} if folder.exists() else set()
    earlier = there & set(listing.read_text("utf-8").split("\n") if _LIST in there else ())
    if taken := sorted((there - earlier) & files.keys()):
        raise KnowqError(
            f"{folder / taken[0]} is not from an export, and would be overwritten.",
            "Export to another folder.",
        )
    folder.mkdir(parents=True, exist_ok=True)
    listing.write_text("\n".join(sorted({*earlier, *files})), "utf-8")  # In case it is interrupted.
    for name in earlier:
        (folder / name).unlink()
    for name, content in files.items():
        if isinstance(content, Path):
            shutil.copyfile(content, folder / name)
        else:
            (folder / name).write_text(content, "utf-8")
    listing.write_text("\n".join(sorted(files)), "utf-8")
    return [folder / name for name in sorted(earlier - files.keys())]
