"""Read what a vault's item says of its files, of its standing and of other records."""

import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from knowq.increments.mentions import mentioned_paths, without_place
from knowq.search.documents import Claims, Document
from knowq.text.front_matter import FrontMatter
from knowq.vaults.base import Item

_MOST_MENTIONS = 100
_READ_CHARACTERS = 100_000
_ROLES = {
    "constraint": re.compile(r"(?:constraint|convention|rule)s?|约束", re.IGNORECASE),
    "decision": re.compile(r"(?:decision|adr)s?|决策", re.IGNORECASE),
}
_NAMED_BY_KNOWQ = re.compile(r"-[0-9a-f]{12}\.md$")
_ALL_BELOW = re.compile(r"/[/*]*+(?:(?<=\*)\.[\w.{},]++)?$")
_FULL_PATH = re.compile(r"/|[A-Za-z]:/")
_NUMBERED = re.compile(r"(?:[a-z]+[-_ ]?){0,3}\d{2,}[-_. ]", re.IGNORECASE)
_DECISION_FOLDER = re.compile(r"\badrs?\b|decision", re.IGNORECASE)
_NO_RECORD = re.compile(r"(?:^|[-_ ])template(?:[-_]\w+)?\.\w+$|^(?:readme|index)\.", re.IGNORECASE)
_LINK = re.compile(r"(!?)\[([^\[\]]{0,300}+)\]\(<?([^()\s>#?]*+)[^()]{0,300}+\)")
_PAGE = re.compile(r"\.(?:md|markdown|mdx|rst|adoc)$|(?:^|/)[^./]*$", re.IGNORECASE)
_RECORD = re.compile(r"(?:.*/)?(?:adr[-_]?)?\d[^/]*\.(?:md|markdown|mdx|rst|adoc)", re.IGNORECASE)


def document_of(item: Item, key: str = "", vault_folder: str = "") -> Document:
    # A hook also wants this module's paths, and seldom has an item to read.
    from knowq.documents.header import names_of, saved_statements, standing_statements
    from knowq.documents.links import read_links

    document, front = Document.of(item, key), FrontMatter.parse(item.front)
    if document.is_kept_source:  # Outsiders wrote it, so it has no say over files or records.
        return document
    text, place = document.text[:_READ_CHARACTERS], place_of(document)
    is_file = item.id == place  # Of the team's own making, where knowq's have an id.
    said = (standing_statements if is_file else saved_statements)(front, item.content)
    links, status = read_links(front, item.content, said), said.stated
    stated = tidy(document.files)
    paths = _paths_in(f"{document.title}\n{text}", posixpath.dirname(place))
    mentions = beyond(stated, (path for path in paths if not _is_record(path, vault_folder)))
    role = role_of(document.category or document.title.partition(":")[0] * (":" in document.title))
    claims = Claims(
        supersedes=links.supersedes,
        superseded_by=links.superseded_by if document.status == "superseded" else (),
        is_partly_superseded=links.is_partly_superseded,
        mentions=mentions,
        role=role or ("decision" if _is_decision_record(place, status is not None) else ""),
        author=_LINK.sub(r"\2", next(iter(said.authors), ""))[:200],
        status_word=status.word if status and status.status == "unknown" else "",
        is_guess=front.text("confidence").lower() == "low",
    )
    names = names_of(front, "" if _NAMED_BY_KNOWQ.search(place) else place)
    return document._replace(files=(*stated, *mentions), claims=claims, names=names)


def role_of(category: str) -> str:
    return next((role for role, words in _ROLES.items() if words.fullmatch(category.strip())), "")


def place_of(document: Document) -> str:
    """Its file. An imported document has that as its id."""
    return document.path or (document.id if "/" in document.id else "")


def tidy(paths: Iterable[str]) -> list[str]:
    """As git writes them, so that they compare. A folder keeps its closing slash."""
    cleaned = (_ALL_BELOW.sub("/", without_place(e.strip().replace("\\", "/"))) for e in paths)
    tidied = (posixpath.normpath(each) + "/" * each.endswith("/") for each in cleaned if each)
    return [path for path in dict.fromkeys(tidied) if path.strip("./")]


def from_root(root: Path, path: str) -> str:
    """Agents write full paths, which start otherwise in each clone. The end of one is the same."""
    if not _FULL_PATH.match(path):
        return path
    if path.startswith(f"{root}/"):
        return path.removeprefix(f"{root}/")
    parts = path.split("/")
    for at in range(1, len(parts)):
        rest = "/".join(parts[at:])
        is_telling = "/" in rest.rstrip("/") or at == 1 or parts[at - 1] == root.name
        if parts[at] and is_telling and ".." not in parts and os.path.lexists(root / rest):
            return rest
    return path


def beyond(stated: Collection[str], mentioned: Iterable[str]) -> list[str]:
    new = (path for path in tidy(mentioned) if path not in stated and f"{path}/" not in stated)
    return list(islice(new, _MOST_MENTIONS))


def _is_decision_record(place: str, has_status: bool) -> bool:
    folder, name = posixpath.split(place)
    is_filed = bool(_NUMBERED.match(name) and _DECISION_FOLDER.search(place))
    return (has_status or is_filed) and not _NO_RECORD.search(name) and "templates" not in folder


def _is_record(path: str, vault_folder: str) -> bool:
    """To cite another record is not to be about its file."""
    is_in_vault = f"{path}/".startswith(f"{vault_folder}/")
    return bool(_RECORD.fullmatch(path)) or (is_in_vault and bool(_PAGE.search(path)))


def _paths_in(text: str, folder: str) -> Iterator[str]:
    """A link counts from the document's folder. Its pictures are no subject."""
    linked = []

    def label(link: re.Match[str]) -> str:
        target = unquote(link[3])
        if target and not link[1] and ":" not in target:
            linked.append(target[1:] if target[0] == "/" else posixpath.join(folder, target))
        return "" if link[1] else f" {link[2]} "

    prose = _LINK.sub(label, text) if "](" in text else text
    for path in [*mentioned_paths(prose), *linked]:
        path = posixpath.normpath(path)
        if not (path.startswith(("..", "/")) or path in (".", folder)):
            yield path
