"""Notes as a careless agent writes them, with what it meant. Nothing here uses knowq's parser."""

import re
import textwrap
from typing import NamedTuple

from tests.support.context import TOKEN

SECTIONS = {
    "DECISION": "Decisions",
    "Constraint": "Constraints",
    "architecture": "Architecture Impact",
    "决策": "Decisions",
}
HEADS = (
    *["[round: {n}] [{type}] {summary}"] * 6,
    *("[{type}] {summary}", "- [{type}] {summary}", "1. [Round:{n}][{type}] {summary}"),
    *("【round：{n}】【{type}】{summary}", "[round:\xa0{n}]\xa0[{type}]\xa0{summary}"),
    *("**[{type}]** {summary}", "### [round: {n}] [{type}] {summary}", "-\xa0[{type}] {summary}"),
)
BULLETS = (*["  - "] * 5, "- ", "  * ", "\t- ", "  -\xa0", "\xa0\xa0-\xa0", "  • ", "\u3000- ", "")
FIELDS = (
    "Detail: The upstream limit rose to five seconds.",
    "File: pay/service.py",
    "Source: user dialogue",
    "Confidence: high",
    "原因：上游接口变慢了",
    "Owner: the payments team",
)
PROSE = (
    *("See [the docs](a.md) for more", "[x] checked with Ana", "## Decisions", "> so she said"),
    *("[LOCKED: table orders] is in the log", "这是一句话。"),
)
CODE = ("def retry():\n    if late:\n        return 5\n  # odd", "a:\n  b:\n    c: 1")


class Note(NamedTuple):
    text: str
    marker: str
    """A word that no other note has."""
    section: str
    lines: list[str]
    code: str = ""
    is_secret: bool = False


def sloppy_note(rng, marker, may_leave_a_fence_open=False):
    type_ = rng.choice(list(SECTIONS))
    summary = rng.choice(["Retries stop at {}", "超时改为 {}", "Use `x` for {} (really)"])
    lines = [summary.format(marker), *rng.sample(FIELDS, rng.randrange(5))]
    if is_secret := rng.random() < 0.06:
        lines.append(f"Key: {TOKEN}")
    bullet = rng.choice(BULLETS)
    written = [rng.choice(HEADS).format(n=rng.randrange(3), type=type_, summary=lines[0])]
    written += [bullet + line for line in lines[1:]]
    if rng.random() < 0.3:
        lines.append(rng.choice(PROSE))
        written += [""] * rng.randrange(2) + lines[-1:]
    code = rng.choice(CODE) if rng.random() < 0.3 else ""
    if code:
        fence, is_open = rng.choice(["```", "~~~"]), may_leave_a_fence_open and rng.random() < 0.6
        code += "\n[DECISION] only quoted" * (not is_open and rng.random() < 0.4)
        block = f"{fence}{rng.choice(['', 'python'])}\n{code}" + f"\n{fence}" * (not is_open)
        written.append(textwrap.indent(block, rng.choice(["", "", "  ", "    "])))
    text = "\n".join(written) + rng.choice(["\n", "\n\n", "\n\n", " \n\n\n", "\n\n---\n\n"])
    return Note(text, marker, SECTIONS[type_], lines, code, is_secret)


def sloppy_buffer(rng, name):
    """The file's bytes, and its notes."""
    count = rng.randint(2, 8)
    # One at most: two open fences read as one closed one.
    open_at = rng.randrange(count)
    notes = [sloppy_note(rng, f"m{name}x{n}z", n == open_at) for n in range(count)]
    top = rng.choice(["", "", "[LOCKED:commit]\n", "# Buffer — notes\n\n> Append.\n> Digest.\n\n"])
    if rng.random() < 0.25:
        lines = [f"# Ring buffer sizing m{name}z", "> A power of two", "> Or it wraps"]
        notes.insert(0, Note("\n".join(lines) + "\n\n", f"m{name}z", "Other Notes", lines))
    repeats = [note for note in notes[1:] if not note.code and rng.random() < 0.1]
    text = top + "".join(note.text for note in notes + repeats)
    encoding = rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    return text.replace("\n", rng.choice(["\n", "\r\n"])).encode(encoding), notes


def similar_note(rng, marker):
    """One of many that share most of their lines, and sometimes their first."""
    is_same_head = rng.random() < 0.2
    lines = ["Timeouts changed" if is_same_head else f"Retries stop at {marker}"]
    lines += FIELDS[: rng.choice([3, 3, 5])]
    if is_same_head or rng.random() < 0.3:
        lines.insert(rng.choice([1, len(lines)]), f"Why: {marker}")
    text = f"[round: 1] [DECISION] {lines[0]}\n" + "".join(f"  - {each}\n" for each in lines[1:])
    return Note(text + "\n" * rng.randrange(2), marker, "Decisions", lines)


def items_of(context):
    """The section and text of each entry in the increments."""
    for path in context.increments:
        for section in re.split(r"^## ", path.read_text(), flags=re.M)[1:]:
            name, _, text = section.partition("\n")
            if "<!-- knowq:" in text:
                yield from ((name, item) for item in re.split(r"^(?=- )", text, flags=re.M))


def problems(notes, context, buffer="", once=True):
    """What became of the notes, where that is not what their writer meant."""
    items = list(items_of(context))
    for note in notes:
        found = [(name, item) for name, item in items if note.marker in item]
        if note.is_secret:
            if found or note.text.strip() not in buffer.replace("\r\n", "\n"):
                yield "not held whole", note.text
        elif not found:
            yield "lost or kept back", note.text
        elif len(found if once else {item.rpartition("<!--")[2].strip() for _, item in found}) > 1:
            yield "twice", note.text
        elif any(other.marker in found[0][1] for other in notes if other is not note):
            yield "joined to another", found[0][1]
        elif not _is_whole(note, *found[0]):
            yield "not whole", found[0][1]


def _is_whole(note, section, item):
    lines = [re.sub(r"^\s*- (\[NOTE\] )?", "", line).strip() for line in item.split("\n")]
    indents = (" " * n for n in range(9))
    has_code = any(textwrap.indent(note.code, indent) in item for indent in indents)
    return section == note.section and has_code and all(line in lines for line in note.lines)
