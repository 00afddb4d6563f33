"""What the templates of records need, on the page and in the static site."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path

from jinja2 import Environment
from markupsafe import Markup

from knowq.aging.messages import Checked, Record, ShownItem
from knowq.git.tree import Tree
from knowq.pages.environment import environment_with
from knowq.pages.markdown import PICTURES, Rendered, render
from knowq.text.decoding import printable
from knowq.text.words import english

STYLES = ("base.css", "records.css")
POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'self'; connect-src 'self'; "
    "style-src 'self'; script-src 'self'; img-src 'self' data:"
)


class Addresses(ABC):
    """Where things are, as seen from one page."""

    home: str

    @abstractmethod
    def asset(self, name: str) -> str: ...

    @abstractmethod
    def record(self, id: str) -> str: ...

    @abstractmethod
    def file(self, path: str, project: str | None) -> str:
        """Of what is known about it."""

    @abstractmethod
    def link(self, project: str | None, path: str) -> str | None:
        """For a link in a record, which may lead to another record."""

    @abstractmethod
    def picture(self, project: str | None, path: str) -> str | None: ...

    def rendered(self, record: ShownItem | Checked) -> Rendered:
        link, picture = (partial(each, record.project) for each in (self.link, self.picture))
        return render(record.content, record.title, record.path, link, picture)


def templates(*folders: Path) -> Environment:
    environment = environment_with(*folders)
    environment.globals["policy"] = POLICY
    environment.filters |= {
        "after": lambda text, title: text.removeprefix(title).lstrip(": \n"),
        "by_month": _by_month,
        "phrase": _phrase,
        "standing": _standing,
        "zipped": lambda values: [(each, each.capitalize()) for each in values],
    }
    return environment


def picture_file(root: Path, tree: Tree, path: str) -> Path | None:
    """Only a picture that the team has too: none that git ignores, and none behind a link."""
    file = root / path
    is_plain = path.lower().endswith(PICTURES) and tree.has_file(path) and file.resolve() == file
    return file if is_plain and file.is_relative_to(root) and tree.has(path) else None


def _by_month(records: Iterable[Record]) -> Iterator[tuple[str, list[Record]]]:
    def month(record: Record) -> str:
        with suppress(ValueError):
            return f"{date.fromisoformat(record.date):%B %Y}"
        return "Undated"

    return ((name, list(group)) for name, group in groupby(records, month))


def _phrase(text: str, query: str = "") -> Markup:
    """A title or a snippet, with its code as code, and the query's words marked."""
    wanted = english().topics(query)

    def marked(piece: str) -> Markup:
        words = re.split(r"(\w+)", piece) if wanted else [piece]
        return Markup().join(
            Markup("<mark>{}</mark>").format(each)
            if wanted and wanted.intersection(english().terms(each))
            else each
            for each in words
        )

    return Markup().join(
        Markup("<code>{}</code>").format(marked(each)) if number % 2 else marked(each)
        for number, each in enumerate(re.split(r"`([^`]+)`", printable(text)))
    )


def _standing(record: ShownItem, at: Addresses) -> Markup:
    """In the words that agents and commands get, with a link in the place of each id."""
    titles = {each.id: each.title for each in record.related}
    ids = sorted({*record.superseded_by, *record.contested_by}, key=len, reverse=True)
    words = f"{record.standing[:1].upper()}{record.standing[1:]}."
    pieces = re.split(f"({'|'.join(map(re.escape, ids))})", words) if ids else [words]
    link = Markup('<a href="{}">{}</a>')
    return Markup().join(
        link.format(at.record(each), printable(titles.get(each, each))) if n % 2 else each
        for n, each in enumerate(pieces)
    )
