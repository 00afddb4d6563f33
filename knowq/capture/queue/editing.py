"""Write blocks and change them, touching no other byte of the file."""

from collections.abc import Iterable, Mapping

from knowq.capture.mutation import Mutation
from knowq.capture.queue.blocks import Block, with_line_feeds
from knowq.capture.queue.labels import BODY_LABELS
from knowq.capture.queue.payload import encode_payload
from knowq.text.markdown import lines_from, split_field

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
        "Allow Secret": "yes" if allow_secret else "",
        "Payload Encoding": encoding,
    }
    lines = "".join(f"- **{label}**: {value}\n" for label, value in fields.items() if value)
    return f"\n### {mutation.stamp} -- {mutation.title}\n{lines}- **Payload**:\n{body}\n\n---\n"


def replace_blocks(text: str, replacements: Iterable[tuple[Block, str]]) -> str:
    """Put new text, or nothing, in the place of some blocks."""
    pieces, position = [], 0
    for block, replacement in sorted(replacements, key=lambda pair: pair[0].start):
        pieces += [text[position : block.start], replacement]
        position = block.end
    return "".join([*pieces, text[position:]])


def with_fields(written: str, values: Mapping[str, str], newline: str) -> str:
    """One block's text with these fields set: each replaces its own line, or is added."""
    pending = {_key(label): f"- **{label}**: {value}" for label, value in values.items()}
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
    for offset, line in lines_from(with_line_feeds(written), 0, len(written)):
        if offset and (found := split_field(line)):
            yield offset, line, found[0]
            if found[0] in BODY_LABELS:
                return


def _key(label: str) -> str:
    return label.lower().replace(" ", "")
