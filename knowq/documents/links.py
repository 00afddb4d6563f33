"""What a document says of others: which it supersedes, and which superseded it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from knowq.documents.header import Statements, unwrapped
from knowq.documents.markdown import leaves_of
from knowq.documents.status import LINE_CHARACTERS, PARTLY
from knowq.text.front_matter import FrontMatter

_MOST = 50
_VERB = r"super[sc]edes|replaces"
# Only a line that is about this, since "supersedes the second half of ADR 3" leaves ADR 3 standing.
_SUPERSEDES = re.compile(
    r"(?:^\W*|\b(?:this|the present) (?:adr|decision|document|record|one) |accepted\W+|^\W*this )"
    rf"(?:{_VERB})\b[\s*_:：|]*",
    re.IGNORECASE,
)
_SUPERSEDED = re.compile(r"(?:super[sc]eded|replaced|overridden|invalidated)\b(.*)", re.IGNORECASE)
_OTHER_LINK = re.compile(rf"(?<![\w/-])(?:{_VERB}|amend\w+|related to|see also)\b(?!-)", re.I)
_HEADING = re.compile(rf"\W*(?:{_VERB})\W*", re.IGNORECASE)
_REFERENCE = re.compile(
    r"\[\[(?P<wiki>[^\]|#]++)[^\]]*+\]\]|\[(?P<label>[^\[\]]*+)\]\(<?(?P<link>[^()\s>]*+)[^()]*+\)"
    r"|(?P<name>[\w./-]+\.(?:md|markdown|mdx|rst|adoc)\b|\b[0-9a-f]{8}(?:-[0-9a-f-]{27}|[0-9a-f]{8})\b)"
    r"|(?:\b(?:[a-z]+-)?(?:adr|dr|rfc|decision)[ #_-]{0,2}(?:[a-z]+-)?|\b(?=0\d\d))"
    r"(?P<number>\d{1,8})\b(?!-\d\d\b|/\d)",
    re.IGNORECASE,
)
_JOINER = re.compile(r"(?:[\s,;&*_`\[\]+-]|\band\b|\b(?:adr|decision)s?\b)*+", re.IGNORECASE)
_PART_OF_IT = re.compile(r"['’]s\b|\W*(?:section|§|only\b|for the\b|regarding\b)", re.IGNORECASE)
_BY_NUMBER = re.compile(r"\b(?:by|with) \W?(\d{1,4})\b(?![-/]\d)|^\W*(\d{1,8})\W*$", re.IGNORECASE)


class Links(NamedTuple):
    """A reference is an id, a path as written, or a record's number."""

    supersedes: tuple[str, ...]
    superseded_by: tuple[str, ...]
    """Counts only if the document's status is `superseded`."""
    is_partly_superseded: bool


def read_links(front: FrontMatter, text: str, said: Statements) -> Links:
    earlier = [each for value in front.texts("supersedes") for each in _stated(value)]
    plain = [found[1] for found in map(_SUPERSEDED.search, _whole(said.statuses)) if found]
    # A status in another language, or one that is wrapped, names its successor somehow too.
    successors = _named_in([*_whole(said.successors), *plain]) or _named_in(_whole(said.statuses))
    return Links(
        supersedes=tuple(dict.fromkeys([*earlier, *_superseded_in(text)]))[:_MOST],
        superseded_by=tuple(dict.fromkeys(successors))[:_MOST],
        is_partly_superseded=any(map(PARTLY.search, [*said.successors, *said.statuses])),
    )


def _whole(lines: Iterable[str]) -> list[str]:
    return [line for line in lines if not PARTLY.search(line)]


def _named_in(lines: Iterable[str]) -> list[str]:
    return [each for line in lines for each in _references(_OTHER_LINK.split(line)[0])]


def _stated(value: str) -> list[str]:
    """A value of the front matter, where any one word is taken for an id."""
    value = value.replace("`", "").strip("“”")
    if re.fullmatch(r"[^\s\[\],]{3,}|(?!.*\.\w+,).+\.(?:md|markdown|mdx|rst|adoc)", value):
        return [] if value.lower() in ("n/a", "none") else [value]
    return [] if PARTLY.search(value) else list(_references(value))


def _superseded_in(text: str) -> Iterator[str]:
    if not re.search(_VERB, text.lower()):
        return
    is_listed = False
    for leaf in leaves_of(text):
        if leaf.level:
            is_listed = bool(_HEADING.fullmatch(leaf.source[:LINE_CHARACTERS]))
        for line in unwrapped(leaf.source) if leaf.kind != "code" else ():
            found = _SUPERSEDES.search(line)
            if (found or is_listed) and not PARTLY.search(line):
                yield from _leading(line, found.end() if found else 0)


def _leading(line: str, start: int) -> Iterator[str]:
    """The references that stand right there, one after another."""
    for found in _REFERENCE.finditer(line, start):
        is_next = _JOINER.fullmatch(line, start, found.start())
        if not is_next or _PART_OF_IT.match(line, found.end()):
            return
        yield from _reference(found)
        start = found.end()


def _references(line: str) -> Iterator[str]:
    found = [each for match in _REFERENCE.finditer(line) for each in _reference(match)]
    number = None if found else _BY_NUMBER.search(line)
    return iter([number[1] or number[2]] if number else found)


def _reference(found: re.Match[str]) -> Iterator[str]:
    if found["link"] is None:
        yield found["wiki"] or found["name"] or found["number"]
    elif target := unquote(found["link"].partition("#")[0]).rstrip("/"):
        yield target
    else:
        yield from _references(found["label"])
