"""The parts of a block: its dated heading, its fields, and the encodings of its payload."""

import json
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from knowq.text.lines import is_rule, lines_from, split_field, without_comment

# Labels as `split_field` spells them.
OPERATIONS = ("create", "amend", "update")
BODY_LABELS = ("payload", "content")
STEERING_LABELS = frozenset(
    {"operation", "idempotencykey", "targetvault", "targetvaulttype", "knowledgeid", "queuestatus"}
)
BOOKKEEPING_LABELS = STEERING_LABELS | {
    *("category", "source", "intent", "semantickey", "vaultdeltaaction"),
    *("parentidempotencykey", "supersededby", "supersessionreason"),
    *("payloadencoding", "allowsecret", "sendanyway", "markeddone", "previouskey", "knowqimport"),
    *("knowqfiles", "knowqsupersedes"),
}

_HEADING = re.compile(r"###[ \t\xa0]++(?P<stamp>[^\n]{1,70}?)\s(?:--|—|–|-)(?:\s++|$)")
_MONTH = (
    r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
# Any spelling of a date or a time, but not a payload's own "Step 1" or "RFC 9309".
_DATE = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d|\d[./-]\d\d?[./-]\d\d|\d:\d\d|\d{4} ?[年년]|^\W*\d{4}"
    rf"|\d\.?[ -][^\W\d]{{3,}}+\.?[ -]\d\d|{_MONTH}\.? \d|\d[ -]{_MONTH}",
    re.IGNORECASE,
)


class Flaw(NamedTuple):
    code: str
    detail: str


@dataclass(slots=True)
class Block:
    """`text[start:end]` runs from its heading through its closing rules."""

    start: int
    end: int = 0
    line: int = 0
    stamp: str = ""
    title: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    """Its bookkeeping."""
    other_fields: list[str] = field(default_factory=list)
    """The lines of all other fields, as written. They are content."""
    body_start: int = 0
    body: str | None = None
    """None if no Payload follows its fields."""
    closed: bool = False
    """Whether a rule ends it."""
    leaves_fence_open: bool = False
    flaw: Flaw | None = None

    @property
    def is_steered(self) -> bool:
        return any(steers(label, value) for label, value in self.fields.items())


def steers(label: str, value: str) -> bool:
    """Whether only a block would have this field. `Operation: POST /orders` is prose."""
    if label == "operation":
        return without_comment(value).lower() in OPERATIONS
    return label in STEERING_LABELS


def split_heading(line: str) -> tuple[str, str] | None:
    """A dated heading's timestamp, in any spelling, and its title."""
    found = _HEADING.match(line)
    if found and _DATE.search(found["stamp"]):
        return found["stamp"].strip(), line[found.end() :].strip()
    return None


def continues_other_field(label: str, line: str) -> bool:
    """Whether the line is nested under a field that is content, however like a field it looks."""
    is_nested = line[:1].isspace() and label != "" and label not in BOOKKEEPING_LABELS
    return is_nested and not (split_field(line) or ("", "", False))[2]


def read_fields(text: str, block: Block, offset: int, end: int) -> Block:
    """Fill in the fields that begin at `offset`, and where the text below them starts."""
    label, block.body_start = "", end
    for start, line in lines_from(text, offset, end):
        if not line.strip():
            continue
        found = split_field(line)
        if continues_other_field(label, line):
            block.other_fields.append(line.rstrip())
        elif found is None and label and line[0] in " \t":  # A wrapped value.
            if len(block.fields[label]) < 2000:
                block.fields[label] += " " + line.strip()[:200]
        elif found is None:
            block.body_start = start
            break
        elif found[0] in BODY_LABELS:
            block.body, block.body_start = "", start + len(line) - len(found[1])
            break
        elif (label := found[0]) not in BOOKKEEPING_LABELS:
            block.other_fields.append(line.rstrip())
        elif block.fields.setdefault(label, found[1].strip()) != found[1].strip():
            name = line.partition(":")[0].strip("-+*_ \t")
            block.flaw = Flaw("REPEATED_FIELD", f"It gives {name} twice, with different values.")
    return block


def field_below(block: Block) -> Flaw | None:
    """People add a field at the end of the list. As text, these would cause a wrong write."""
    body = block.body or ""
    end = len(body)
    while (start := body.rfind("\n", 0, end)) >= 0:
        if not (found := split_field(body[start + 1 : end])) or not found[2]:
            break
        label, value = found[0], found[1].lower()
        withdraws = label == "queuestatus" and "superseded" in value
        is_change = label in ("knowledgeid", "operation") and steers(label, value)
        if withdraws or (is_change and "operation" not in block.fields):
            return Flaw("FIELD_BELOW_PAYLOAD", "Its payload ends in a field; move that above it.")
        end = start
    return None


_STRUCTURE = re.compile(r"[ \t]*+(?:###|<!-- knowq|<{7}|>{7})|.*(?:```|~~~)")
_FRAGILE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]|[^\S\n]$", re.MULTILINE)


def encode_payload(payload: str) -> tuple[str, str]:
    """The encoding's name ("" for none) and the text to write.

    The format has no escaping. Ordinary text is written as it is, for other tools to read.
    """
    if _FRAGILE.search(payload):  # Editors and git change line ends and trailing spaces.
        text = json.dumps(payload, ensure_ascii=False)
        return "json", _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    lines = payload.split("\n")
    if lines[0] and lines[-1] and not any(map(_is_structural, lines)):
        return "", payload
    return "quoted", "\n".join(f"> {line}" if line else ">" for line in lines)


def decode_payload(encoding: str, body: str) -> str:
    """Raises ValueError if `body` is not in that encoding."""
    if not encoding:
        return body
    lines = body.split("\n")
    if encoding == "quoted" and all(line.startswith(">") for line in lines):
        return "\n".join(line[1:].removeprefix(" ") for line in lines)
    if encoding == "json" and body.startswith('"'):
        payload: str = json.loads(body)
        payload.encode()  # A lone surrogate raises a ValueError too.
        return payload
    raise ValueError(encoding)


def _is_structural(line: str) -> bool:
    label = (split_field(line) or ("",))[0]
    is_field = label in BODY_LABELS or label in STEERING_LABELS
    return is_field or bool(_STRUCTURE.match(line)) or is_rule(line)
