"""Write blocks and change them, touching no other byte of the file."""

from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import pairwise

from knowq.capture.mutation import Mutation, is_superseded, read_mutation, written_key
from knowq.capture.queue.blocks import BOUNDARY, parse_queue, with_line_feeds
from knowq.capture.queue.fields import (
    BODY_LABELS,
    Block,
    continues_other_field,
    encode_payload,
    split_heading,
)
from knowq.project.copies import Accepted
from knowq.text.decoding import TextFile
from knowq.text.lines import lines_from, split_field
from knowq.vaults.base import short_hash

TITLE = "###"
"""Stands for the heading's title among the labels of fields."""

_RENAMED = {"content": "Payload", "targetvaulttype": "Target Vault"}


def render(mutation: Mutation, *, allow_secret: bool = False) -> str:
    """A new block. It has no opening rule, which would pass for the end of a cut-off block."""
    encoding, body = encode_payload(mutation.payload)
    fields = {
        "Operation": mutation.operation,
        "Idempotency Key": mutation.key,
        "Queue Status": "pending",
        "KnowledgeId": mutation.knowledge_id,
        "Category": mutation.category,
        "Target Vault": mutation.target,
        "Source": mutation.source,
        "Knowq Import": mutation.imported.line if mutation.imported else "",
        **mutation.references.fields,
        "Allow Secret": "yes" if allow_secret else "",
        "Payload Encoding": encoding,
    }
    lines = "".join(f"- **{label}**: {value}\n" for label, value in fields.items() if value)
    return f"\n### {mutation.stamp} -- {mutation.title}\n{lines}- **Payload**:\n{body}\n\n---\n"


def accepted_blocks(text: str) -> list[Accepted]:
    """Each with a text that reads the same wherever it is appended. A withdrawn one has no text."""
    accepted = []
    for block in parse_queue(text).blocks:
        written, mutation = text[block.start : block.end].strip(), read_mutation(block)
        if isinstance(mutation, Mutation):
            mark, key = mutation.identity, mutation.key
        else:
            mark = short_hash(written.removesuffix(BOUNDARY).strip())
            key = written_key(block) or mark[:16]
        is_loose = block.leaves_fence_open or block.flaw or not block.closed
        alone = with_boundary(f"\n{written}\n", "\n") if is_loose else f"\n{written}\n"
        alone, gist = "" if is_superseded(block) else alone, block.body or written
        accepted.append(Accepted(key, "block", block.title, alone, frozenset([mark]), gist))
    return accepted


def replace_blocks(text: str, blocks: Sequence[Block], replacements: Mapping[int, str]) -> str:
    """Put new text, or nothing, in the place of the blocks that start at these offsets.

    The other blocks read as before: if new neighbours would change one, boundaries part them.
    """
    kept = [block for block in blocks if replacements.get(block.start) != ""]
    edited = _spliced(text, blocks, replacements)
    neighbours = list(pairwise([*blocks, Block(len(text))]))
    is_loose = any(block.leaves_fence_open or not block.closed or block.flaw for block in kept)
    if not (replacements and kept and (is_loose or any(a.end < b.start for a, b in neighbours))):
        return edited
    now = parse_queue(edited).blocks
    if [_reading(block, replacements) for block in kept] == [_reading(block, ()) for block in now]:
        return edited
    newline, bounded = TextFile(text).newline, dict(replacements)
    for block, below in neighbours:
        written = replacements.get(block.start, text[block.start : block.end])
        if written and (replacements.get(below.start) == "" or block.start in replacements):
            bounded[block.start] = with_boundary(written, newline)
    return _spliced(text, blocks, bounded)


def _reading(block: Block, edited: Container[int]) -> tuple[object, ...]:
    is_cut_off = not block.closed and block.start not in edited  # An edit may add the rule.
    return block.title, block.body, block.flaw and block.flaw.code, is_cut_off


def with_boundary(written: str, newline: str) -> str:
    if written.rstrip().endswith(BOUNDARY):
        return written
    return written + ("" if written.endswith(("\n", "\r")) else newline) + BOUNDARY + newline


def _spliced(text: str, blocks: Sequence[Block], replacements: Mapping[int, str]) -> str:
    pieces, position = [], 0
    for block in blocks:
        if block.start in replacements:
            pieces += [text[position : block.start], replacements[block.start]]
            position = block.end
    return "".join([*pieces, text[position:]])


def with_fields(written: str, values: Mapping[str, str], newline: str) -> str:
    """One block's text with these fields set: each replaces its own line, or is added."""
    if TITLE in values:
        heading = next(lines_from(with_line_feeds(written), 0, len(written)))[1]
        stamp, _ = split_heading(heading) or ("", "")
        written = f"### {stamp} -- {values[TITLE]}{written[len(heading) :]}"
    pending = {
        _key(label): f"- **{label}**: {value}" for label, value in values.items() if label != TITLE
    }
    lines = list(_field_lines(written))
    for offset, line, label in reversed(lines):
        if label in pending:
            written = written[:offset] + pending.pop(label) + written[offset + len(line) :]
    first = lines[0][0] if lines else len(written)
    return written[:first] + "".join(line + newline for line in pending.values()) + written[first:]


def with_key(written: str, block: Block, mutation: Mutation, newline: str) -> str:
    """A keyless block with what a keyed one needs: its operation, key and closing rule."""
    values = {} if block.fields.get("operation") else {"Operation": mutation.operation}
    written = with_fields(written, values | {"Idempotency Key": mutation.key}, newline)
    return written if block.closed else with_closing_rule(written, newline)


def with_closing_rule(written: str, newline: str) -> str:
    if written.rstrip().endswith(BOUNDARY):
        closed = with_closing_rule(written.rstrip().removesuffix(BOUNDARY), newline)
        return with_boundary(closed, newline)
    ending = "" if written.endswith(("\n", "\r")) else newline
    gap = "" if written.endswith(newline * 2) else newline  # Else Markdown sees a heading.
    return f"{written}{ending}{gap}---{newline}{newline}"


def with_current_labels(written: str) -> str:
    """A block of the legacy file, as the root queue spells it."""
    lines = list(_field_lines(written))
    present = {label for _, _, label in lines}
    for offset, line, label in reversed(lines):
        if label in _RENAMED and _key(_RENAMED[label]) not in present:
            value = (split_field(line) or ("", ""))[1]
            renamed = f"- **{_RENAMED[label]}**:{' ' if value else ''}{value}"
            written = written[:offset] + renamed + written[offset + len(line) :]
    return written


def _field_lines(written: str) -> Iterable[tuple[int, str, str]]:
    label = ""
    for offset, line in lines_from(with_line_feeds(written), 0, len(written)):
        if offset and (found := split_field(line)) and not continues_other_field(label, line):
            yield offset, line, (label := found[0])
            if label in BODY_LABELS:
                return


def _key(label: str) -> str:
    return label.lower().replace(" ", "")
