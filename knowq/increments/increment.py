"""Turn entries into an increment's text, or add them to one that a person may have edited."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from knowq.increments.entry import CONFIDENCES, Entry, confidence, indent_of, stated_confidence
from knowq.increments.mentions import mentioned_files, stated_files
from knowq.text.decoding import printable

GENERAL = "general"
ENTRY_MARK = re.compile(r"<!-- knowq:([0-9a-f]{16}) (low|medium|high) -->")
OWNER_MARK = re.compile(r"<!-- knowq increment 1, owner ([0-9a-f]+) -->")

_SECTION_OF = {
    "CHANGE": "Changes",
    "DECISION": "Decisions",
    "CONSTRAINT": "Constraints",
    "ARCHITECTURE": "Architecture Impact",
    "EXTERNAL": "External Dependencies",
}
_OTHER = "Other Notes"
_ORDER = ("Meta", "Affected Files", *_SECTION_OF.values(), _OTHER, "Evidence")
_TEMPLATE = tuple(name for name in _ORDER if name not in ("External Dependencies", _OTHER))

_FILLER = re.compile("an?|and|are|as|at|be|by|for|in|is|it|of|on|or|the|to|we|with")
_HEADING = re.compile(r"^(?=## )", re.MULTILINE)
_META_CONFIDENCE = re.compile(r"^- confidence: (\w+)$", re.MULTILINE)


class Traced(NamedTuple):
    """An entry with its confidence and its files."""

    entry: Entry
    confidence: str
    files: Sequence[str]
    body: str

    @classmethod
    def of(cls, entry: Entry, changed: Sequence[str]) -> "Traced":
        fields, body = entry.fields(), _indented(entry.body)
        files: Sequence[str]
        if files := stated_files(fields):
            # Readers search for a path and show the lines around it, so it goes first.
            at = next(field.position for field in fields if field.name == "files")
            if at + 1 == len(body) or body[at + 1].startswith("  - "):
                body.insert(0, body.pop(at))
        elif files := mentioned_files(entry.text):
            body.insert(0, f"  - File: {', '.join(map(_code, files))} (mentioned)")
        elif files := changed:
            body.insert(0, f"  - File: {', '.join(map(_code, files))} (changed in the commit)")
        level = confidence(fields)
        if not stated_confidence(fields):
            body.append(f"  - Confidence: {level}")
        return cls(entry, level, files or [GENERAL], "\n".join(body))


@dataclass(frozen=True)
class Batch:
    """The entries of one digest, and where they came from."""

    notes: Sequence[Traced]
    author: str
    time: datetime
    trigger: str
    commit: str | None
    changes: Mapping[str, str]
    """What the commit did to each file."""
    modules: Mapping[str, str]

    @property
    def confidence(self) -> str:
        return _lowest(note.confidence for note in self.notes)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(path for note in self.notes for path in note.files))

    @property
    def slug(self) -> str:
        """A few words of a summary or a file's name, in ASCII, which every system can hold."""
        summaries = (note.entry.summary for note in self.notes)
        stems = (path.rpartition("/")[2].partition(".")[0] for path in self.files)
        for words in map(_words, [*islice(summaries, 20), *islice(stems, 20)]):
            if any(len(word) > 2 and word.isalpha() for word in words) and words != [GENERAL]:
                return "-".join(words[:5])[:48].rstrip("-")
        return "notes"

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


def new_increment(batch: Batch, slug: str, owner: str) -> str:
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


def extended(text: str, batch: Batch, owner: str) -> str:
    """`text` with the batch at the end of each section. No line of a person's is changed."""
    pieces = _HEADING.split(_with_owner(_with_meta_updated(text, batch), owner))
    for name, lines in _additions(batch).items():
        names = [_section_name(piece) for piece in pieces]
        if name not in names:
            later = _ORDER[_ORDER.index(name) + 1 :]
            at = next((i for i, other in enumerate(names) if other in later), len(pieces))
            pieces[at - 1] = _ended(pieces[at - 1])
            pieces.insert(at, f"## {name}\n\n")
            names.insert(at, name)
        at = names.index(name)
        if name in ("Affected Files", "Changes"):
            present = set(pieces[at].split("\n"))
            lines = [line for line in dict.fromkeys(lines) if line not in present]
        pieces[at] = "\n".join([pieces[at].rstrip("\n"), *lines, "\n"])
    pieces[-1] = pieces[-1].rstrip("\n") + "\n"
    return "".join(pieces)


def _with_owner(text: str, owner: str) -> str:
    if OWNER_MARK.search(text):
        return text
    title, _, rest = text.partition("\n")
    mark = f"<!-- knowq increment 1, owner {owner} -->"
    return f"{title}\n{mark}\n{rest}" if title.startswith("# ") else f"{_ended(text)}{mark}\n"


def _additions(batch: Batch) -> dict[str, list[str]]:
    origin = _inline(f"{batch.author}, {batch.time:%Y-%m-%d %H:%M:%S}, {batch.trigger}")
    sections = {
        "Affected Files": [
            f"- {_code(path)} → {note.entry.type}" for note in batch.notes for path in note.files
        ],
        "Changes": [f"- {_code(path)}: {what}" for path, what in batch.changes.items()],
    }
    for note in batch.notes:
        section = _SECTION_OF.get(note.entry.type, _OTHER)
        sections.setdefault(section, []).append(_item(note, origin))
    commit = f", commit {batch.commit[:12]}" if batch.commit else ""
    sections["Evidence"] = [f"- 来源: {origin}{commit}", "- 验证状态: unverified", "- 验证人: —"]
    return {name: lines for name, lines in sections.items() if lines}


def _item(note: Traced, origin: str) -> str:
    entry = note.entry
    tag = "" if entry.type in _SECTION_OF else f"[{entry.type}] "
    round_ = f", round {entry.round}" if entry.round else ""
    text = "\n".join([f"- {tag}{entry.summary}", note.body, f"  - Trace: {origin}{round_}"])
    return f"{_unmarked(text)} <!-- knowq:{entry.id} {note.confidence} -->"


def _indented(body: list[str]) -> list[str]:
    """The lines as written, nested so that none can pass for a heading or another entry."""
    lines, fenced = [], False
    for line in body:
        text = line.strip()
        is_fence = text.startswith(("```", "~~~"))
        if not text or indent_of(line) >= 4:
            lines.append(line.rstrip())
        elif fenced or is_fence:
            lines.append(f"    {line.rstrip()}")
            fenced = fenced != is_fence
        else:
            lines.append(f"  - {text[2:] if text[:2] in ('- ', '* ', '+ ') else text}")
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
