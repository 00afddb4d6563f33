"""Turn entries into an increment's text, or add them to one that a person may have edited."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from knowq.increments.entry import (
    CONFIDENCES,
    VERIFICATION,
    Entry,
    Field,
    confidence,
    indent_of,
    stated_confidence,
)
from knowq.increments.mentions import mentioned_files, stated_files
from knowq.project.copies import Accepted, Format
from knowq.text.decoding import printable

GENERAL = "general"
UNNAMED = "notes"
ENTRY_MARK = re.compile(r"<!-- knowq:([0-9a-f]{16}) (low|medium|high) -->")
OWNER_MARK = re.compile(r"<!-- knowq increment 1, owner ([0-9a-f]+) -->")

LIST_ITEM = r"[-*+][^\S\n]++"  # An editor or a formatter may have changed the bullets.
_NOTE = re.compile(
    rf"^{LIST_ITEM}(?P<summary>.*?)(?:\n(?!{LIST_ITEM}|#).*?)*?"
    r"<!-- knowq:(?P<id>[0-9a-f]{16}) \w+ -->.*\n?",
    re.MULTILINE,
)

_SECTION_OF = {
    "CHANGE": "Changes",
    "DECISION": "Decisions",
    "CONSTRAINT": "Constraints",
    "ARCHITECTURE": "Architecture Impact",
    "EXTERNAL": "External Dependencies",
    "WORKAROUND": "Workarounds",
    VERIFICATION: "Verifications",
}
_OTHER = "Other Notes"
_ORDER = ("Meta", "Affected Files", *_SECTION_OF.values(), _OTHER, "Evidence")
_BOOKKEEPING = ("Meta", "Affected Files", "Evidence")
_IN_COMMIT = " in the commit"
_LISTS = ("Affected Files", "Changes")  # These name each thing once.
_TEMPLATE = (*_ORDER[: _ORDER.index("External Dependencies")], "Evidence")  # Lore's own sections.
_EVIDENCE_LABELS = {"zh": ("来源", "验证状态", "验证人"), "en": ("Source", "Status", "Verified by")}

_FILLER = re.compile("an?|and|are|as|at|be|by|for|in|is|it|of|on|or|the|to|we|with")
_BULLET = re.compile(r"^[-*+•]\s+")
_TAG = re.compile(r"^\[[^\]]+\] ")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_HEADING = re.compile(r"^(?=## )", re.MULTILINE)
_META_CONFIDENCE = re.compile(rf"^{LIST_ITEM}confidence: (\w+)[ \t]*$", re.MULTILINE)


class Traced(NamedTuple):
    """An entry with its confidence and its files."""

    entry: Entry
    confidence: str
    files: Sequence[str]
    body: str

    @classmethod
    def of(cls, entry: Entry) -> "Traced":
        fields = entry.fields()
        body = _indented(entry.body, fields)
        files: Sequence[str]
        if entry.type == VERIFICATION:  # It is about a record, and is as sure as a person is.
            return cls(entry, CONFIDENCES[-1], [GENERAL], "\n".join(body))
        if files := stated_files(fields):
            # Readers search for a path and show the lines around it, so it goes first.
            at = next(each.position for each in fields if each.name == "files")
            if at + 1 == len(body) or body[at + 1].startswith("  - "):
                body.insert(0, body.pop(at))
        elif files := mentioned_files(entry.text):
            body.insert(0, f"  - File: {', '.join(map(_code, files))} (mentioned)")
        level = confidence(fields)
        if not stated_confidence(fields):
            body.append(f"  - Confidence: {level}")
        return cls(entry, level, files or [GENERAL], "\n".join(body))


@dataclass
class Batch:
    """The entries of one digest, and where they came from.

    Each is rendered as it is added, and kept as UTF-8: as a `str` it could be four times as large.
    """

    author: str
    time: datetime
    trigger: str
    commit: str | None
    changes: Mapping[str, str]
    """What the commit did to each file."""
    modules: Mapping[str, str]
    labels: str = "zh"
    first_entries: list[Entry] = field(default_factory=list)
    confidence: str = CONFIDENCES[-1]
    types: Counter[str] = field(default_factory=Counter)
    affected: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each file with each type of note about it, in order."""
    items: dict[str, list[bytes]] = field(default_factory=dict)
    """By section."""

    def add(self, entry: Entry) -> None:
        note, type_ = Traced.of(entry), entry.type
        if len(self.first_entries) < 20:
            self.first_entries.append(entry)
        self.confidence = _lowest([self.confidence, note.confidence])
        self.types[type_] += 1
        self.affected.update({(path, type_): None for path in note.files})
        item = _item(note, self.origin).encode()
        self.items.setdefault(_SECTION_OF.get(type_, _OTHER), []).append(item)

    @cached_property
    def origin(self) -> str:
        return _inline(f"{self.author}, {self.time:%Y-%m-%d %H:%M:%S}, {self.trigger}")

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for path, _ in self.affected))

    @property
    def slug(self) -> str:
        """A few words of a summary or a file's name, in ASCII, which every system can hold."""
        summaries = (entry.summary for entry in self.first_entries)
        stems = (path.rpartition("/")[2].partition(".")[0] for path in self.files)
        return next(filter(None, map(_slug, [*summaries, *islice(stems, 20)])), UNNAMED)

    @property
    def domain(self) -> str:
        """The module that holds every affected file, if there is one."""
        files = self.files
        holding = [
            folder
            for folder in self.modules
            if all(f"{path}/".startswith(f"{folder}/") for path in files)
        ]
        return self.modules[max(holding, key=len)] if holding else ""


class _Increments(Format):
    def read(self, name: str, text: str) -> list[Accepted]:
        return [
            Accepted(found["id"], "note", found["summary"], found[0], frozenset([found["id"]]))
            for found in _NOTE.finditer(text)
        ]

    def marks_in(self, text: str) -> set[str]:
        return {found[1] for found in ENTRY_MARK.finditer(text)}

    def only(self, text: str, kept: Sequence[Accepted]) -> str:
        """A title that has a note's words goes with that note."""
        ids, title = {each.id for each in kept}, text.partition("\n")[0]
        if any(n.id not in ids and is_named_after(title, n.title) for n in self.read("", text)):
            text = re.sub(r"\A(# \d{4}-\d\d-\d\d) .*", rf"\1 {UNNAMED}", text)
        return _NOTE.sub(lambda found: found[0] if found["id"] in ids else "", text)


INCREMENTS = _Increments()


def is_named_after(name: str, summary: str) -> bool:
    return bool(slug := _slug(_TAG.sub("", summary))) and slug in name


def is_empty(text: str) -> bool:
    """Whether an increment has nothing but what knowq says about its notes."""
    pieces = (p for p in _HEADING.split(text) if _section_name(p) not in _BOOKKEEPING)
    lines = (line for piece in pieces for line in piece.split("\n") if line.strip())
    return all(line.startswith(("#", "<!-- knowq")) or line.endswith(_IN_COMMIT) for line in lines)


def new_increment(batch: Batch, slug: str, owner: str) -> Iterator[str]:
    meta = {
        "author": batch.author,
        "timestamp": f"{batch.time:%Y-%m-%d %H:%M:%S}",
        "trigger": batch.trigger,
        "confidence": batch.confidence,
        "domain": batch.domain,
    }
    lines = "".join(f"- {key}: {_inline(value)}".rstrip() + "\n" for key, value in meta.items())
    sections = "".join(f"\n## {name}\n" for name in _TEMPLATE[1:])
    return extended(f"# {batch.time:%Y-%m-%d} {slug}\n\n## Meta\n{lines}{sections}", batch, owner)


def extended(text: str, batch: Batch, owner: str) -> Iterator[str]:
    """`text`, in pieces, with the batch at the end of each section. A person's lines stay."""
    pieces = _HEADING.split(_with_owner(_with_meta_updated(text, batch), owner))
    additions = _additions(batch)
    for name in additions:
        names = [_section_name(piece) for piece in pieces]
        if name not in names:
            later = _ORDER[_ORDER.index(name) + 1 :]
            at = next((i for i, other in enumerate(names) if other in later), len(pieces))
            pieces[at - 1] = _ended(pieces[at - 1])
            pieces.insert(at, f"## {name}\n\n")
    for number, piece in enumerate(pieces, 1):
        is_last = number == len(pieces)
        if (lines := additions.pop(_section_name(piece), None)) is None:
            yield piece.rstrip("\n") + "\n" if is_last else piece
            continue
        present = set(piece.split("\n")) if _section_name(piece) in _LISTS else ()
        yield piece.rstrip("\n") + "\n"
        yield from (f"{line}\n" for line in lines if line not in present)
        yield "" if is_last else "\n"


def _with_owner(text: str, owner: str) -> str:
    if OWNER_MARK.search(text):
        return text
    title, _, rest = text.partition("\n")
    mark = f"<!-- knowq increment 1, owner {owner} -->"
    return f"{title}\n{mark}\n{rest}" if title.startswith("# ") else f"{_ended(text)}{mark}\n"


def _additions(batch: Batch) -> dict[str, Iterable[str]]:
    sections: dict[str, Iterable[str]] = {
        name: map(bytes.decode, items) for name, items in batch.items.items()
    }
    sections["Affected Files"] = (f"- {_code(path)} → {type_}" for path, type_ in batch.affected)
    if changes := [f"- {_code(path)}: {what}{_IN_COMMIT}" for path, what in batch.changes.items()]:
        sections["Changes"] = chain(changes, sections.get("Changes", ()))
    commit = f", commit {batch.commit[:12]}" if batch.commit else ""
    evidence = (f"{batch.origin}{commit}", "unverified", "—")
    labelled = zip(_EVIDENCE_LABELS[batch.labels], evidence, strict=True)
    sections["Evidence"] = [f"- {label}: {value}" for label, value in labelled]
    return sections


def _item(note: Traced, origin: str) -> str:
    round_, type_, summary = note.entry.head
    tag = "" if type_ in _SECTION_OF else f"[{type_}] "
    trace = f"  - Trace: {origin}" + (f", round {round_}" if round_ else "")
    text = "\n".join(filter(None, [f"- {tag}{summary}", note.body, trace]))
    return f"{_unmarked(text)} <!-- knowq:{note.entry.id} {note.confidence} -->"


def _indented(body: list[str], fields: list[Field]) -> list[str]:
    """The lines as written, nested so that none can pass for a heading or another entry.

    Its fields come level with the lines that a digest adds, or they would read as nested text.
    """
    top = max([3, *(indent_of(body[each.position]) for each in fields)])
    lines, fence = [], ""
    for line in body:
        text, indent = line.strip(), indent_of(line)
        if not text:
            lines.append("")
        elif fence:  # All of its lines move alike, since indentation is part of code.
            lines.append(f"    {line.rstrip()}")
            fence = "" if text.startswith(fence) and not text.strip(fence[0]) else fence
        elif indent > top:
            lines.append(line.rstrip() if line[0] in " \t" else " " * indent + text)
        elif opening := _FENCE.match(text):
            lines.append(f"    {line.rstrip()}")
            fence = opening[0]
        else:
            lines.append(f"  - {_BULLET.sub('', text)}")
    return lines


def _with_meta_updated(text: str, batch: Batch) -> str:
    """The file is as sure as its least sure entry, unless a person has said otherwise."""
    earlier = {level for _, level in ENTRY_MARK.findall(text)}
    stated = _META_CONFIDENCE.search(text)
    if not (earlier and stated and stated[1] == _lowest(earlier)):
        return text
    return text[: stated.start(1)] + _lowest([stated[1], batch.confidence]) + text[stated.end(1) :]


def _section_name(piece: str) -> str:
    return piece[3:].partition("\n")[0].strip().title() if piece.startswith("## ") else ""


def _ended(piece: str) -> str:
    return piece.rstrip("\n") + "\n\n" if piece else ""


def _lowest(levels: Iterable[str]) -> str:
    return min(levels, key=CONFIDENCES.index)


def _slug(text: str) -> str:
    words = _words(text)
    is_telling = any(len(word) > 2 and word.isalpha() for word in words) and words != [GENERAL]
    return "-".join(words[:5])[:48].rstrip("-") if is_telling else ""


def _words(text: str) -> list[str]:
    split = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", unicodedata.normalize("NFKD", text[:200]))
    plain = "".join(letter for letter in split if not unicodedata.combining(letter)).lower()
    return [word for word in re.findall(r"[a-z0-9]+", plain) if not _FILLER.fullmatch(word)]


def _code(path: str) -> str:
    return "`" + _inline(path).replace("`", "'") + "`"


def _inline(text: str) -> str:
    return _unmarked(printable(text).replace("\n", " "))


def _unmarked(text: str) -> str:
    """A note that quotes one of our marks must not count as the entry that it names."""
    return text.replace("<!-- knowq", "&lt;!-- knowq")
