"""Write a queue as a careless agent would, and check a flush against what the agent meant.

It imports nothing of knowq's, so it can judge any version.
"""

import random
import re
from dataclasses import dataclass, field

QUOTED = "### 2026-01-01T00:00:00Z -- Example\n- **Operation**: create\n- **Target Vault**: Team"
ORDINARY = [
    "Plain words.",
    "[CONTEXT]\nTwo counts.\n\n[INSIGHT] Freeze it.\n[TAGS] a, b",
    'Traceback:\n  File "a.py"\n    total = a / b\n            ~~^~~\n    f(x)\n    ~~~~^^^',
    "Traceback:\n    return rows[0]\n           ~~~~~^~~\nIndexError",
    "Retries\n~~~~~~~\nThree times.",
    "Retries\n-------\n\nThree times.",
    "```markdown\nRun:\n```bash\nmake\n```\n```",
    "````md\n```\ncode\n```\n````",
    "```\nplain\n```\nand\n~~~\nmore\n~~~",
    "[EXAMPLE] ```python\nx = 1\n```",
    "1. Do this:\n   ```sh\n   ls\n   ```",
    "### 2026-01-02 - Alert\nIt fired.\n\n### 14:05 — Fix\n- **Source**: pager",
    "### Step 2 - Migrate\nRun it.",
    "```diff\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n```",
    "```yaml\n---\noperation: create\ncontent: x\n---\nb: 2\n```",
    "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n```",
    "| a | b |\n|---|---|\n| 1 | 2 |",
    "> ### 2026-01-01 -- Quoted\n> - **Operation**: create\n> ```",
    f"```yaml\n{QUOTED}\n```",
    f"```markdown\n---\n\n{QUOTED}\n- **Payload**:\nExample.\n\n---\n```",
    f"Like so:\n```\n{QUOTED}\n- **Payload**:\nExample.\n```\nThat is all.",
    "The API takes this.\n**Operation**: POST /orders\n**Payload**: the order",
    "```python\nleft_open()",
    "超时 café",
]
WITH_RULES = ["Above.\n\n---\n\nBelow.", "Before.\n\n---\n\n### 2026-01-02 - Timeline\nMore text"]
AWKWARD = [
    "```\nleft open",
    "~~~\nleft open",
    "```markdown\nleft open",
    f"```markdown\n{QUOTED}\n- **Payload**:\nNever closed.",
    "Before.\n\n---\n\n### 2026-01-02 -- Section\nMore text",
    "<<<<<<< HEAD\nhalf a conflict",
    "a NUL \0 byte",
]
LABEL_STYLES = ["- **{}**: {}", "- **{}:** {}", "* **{}**: {}", "- {}: {}"]
STAMPS = ["2026-08-06T10:{:02}:00Z --", "2026-08-06 10:{:02}:00 EDT —", "6 Aug 2026 10:{:02} -"]


@dataclass
class Change:
    marker: str
    """Stands in its payload, and nowhere else."""
    operation: str
    item: str | None
    title: str
    payload: str
    content: str
    """What the vault should get."""


@dataclass
class Case:
    text: str = ""
    changes: list[Change] = field(default_factory=list)
    strays: list[str] = field(default_factory=list)
    """Lines that belong to no block."""


def write_queue(seed, items, *, ordinary, payloads=None, blocks=None):
    """`items` are the ids that may be changed. An `ordinary` queue must flush completely."""
    rng, case = random.Random(seed), Case()
    rules = rng.choice(["shared", "doubled", "tight", "none"])
    parts = [rng.choice(["", "# Knowz Pending Captures\n\n---\n\n"])]
    was_closed = True
    for number in range(blocks or rng.randint(1, 8)):
        is_keyed = rules != "none" and rng.random() < 0.6
        is_closed = rules != "none" and (ordinary or rng.random() < 0.9)
        pool = payloads or ORDINARY + WITH_RULES * is_closed
        pieces = rng.choices(pool, k=rng.randint(1, 1 if payloads else 3))
        pieces.sort(key=lambda piece: "left_open" in piece)
        if not ordinary and rng.random() < 0.4:
            # With no rule between them, an open fence and a stray line are a plain quotation.
            pieces.append(rng.choice(AWKWARD + ["stray\n```"] * (was_closed or not is_closed)))
        was_closed = is_closed
        change, written = _block(rng, f"{seed}x{number}", number, items, pieces, is_keyed)
        case.changes.append(change)
        parts.append(written)
        parts.append(("\n---\n" if rules == "tight" else "\n\n---\n\n") if is_closed else "\n\n")
        strays = [f"<!-- stray {number} -->"]
        if not ordinary:
            strays += [
                f"### Decision: stray {number}\n- **Operation**: create\n- **Vault**: Team\n"
                "- **Body**: text\n\n---",
                f"### 2026-08-06T11:00:00Z -- stray {number}\n- **Oper",
            ]
            # Above another rule, prose would be the payload's own.
            strays += [f"Prose, stray {number}.", f"## stray {number}"] * (rules == "shared")
        if is_closed and rng.random() < 0.2:
            case.strays.append(rng.choice(strays))
            parts.append(case.strays[-1] + "\n\n")
        if is_closed and rules != "shared":
            parts.append("---\n" if rules == "tight" else "---\n\n")
    case.text = "".join(parts)
    if rng.random() < 0.3:
        case.text = case.text.rstrip()
    if rng.random() < 0.2:
        case.text = case.text.replace("\n", "\r\n")
    return case


def _block(rng, name, number, items, pieces, is_keyed):
    operation = rng.choice(["create", "create", "amend", "update"])
    item = None if operation == "create" else rng.choice(items)
    payload = "\n\n".join([f"<{name}>", *pieces])
    fields = {
        "Operation": operation if item or rng.random() < 0.7 else None,
        "Idempotency Key": is_keyed and f"key:{name}",
        "Queue Status": rng.choice([None, "pending"]),
        "KnowledgeId": item and item + rng.choice(["", "  # the item"]),
        rng.choice(["Target Vault", "Target Vault Type"]): "Team",
        "Intent": rng.choice([None, "Phase 3"]),
        "Source": rng.choice([None, "closer"]),
        "Rationale": rng.choice(
            [None, None, f"Because {name}", f"For {name}:\n  - Source: a\n  b"]
        ),
    }
    style = rng.choice(LABEL_STYLES)
    lines = {label: style.format(label, value) for label, value in fields.items() if value}
    content = "\n\n".join(filter(None, [lines.get("Rationale"), payload]))
    body = style.format(
        rng.choice(["Payload", "Content"]), rng.choice(["", "\n", "\n\n"]) + payload
    )
    heading = f"### {rng.choice(STAMPS).format(number)} Title {name}" + rng.choice(["", "\n"])
    written = "\n".join([heading, *rng.sample(list(lines.values()), len(lines)), body])
    return Change(f"<{name}>", operation, item, f"Title {name}", payload, content), written


def check(case, before, after, left, held_lines):
    """Assert conservation, and return the changes that wait.

    `before` and `after` map the ids of the items concerned to their contents, `left` is the
    queue's text afterwards, and `held_lines` are the lines that have been given a reason.
    """
    left = left.replace("\r\n", "\n")
    waiting = [change for change in case.changes if change.marker in left]
    wanted, created, blocked = dict(before), [], set()
    for change in case.changes:
        if change in waiting:
            assert left.count(change.payload) == 1, f"{change.marker} is damaged in the file"
            heading = left.count("\n", 0, left.index(change.title)) + 1
            assert heading in held_lines, f"{change.marker} waits without a reason"
            blocked.add(change.item)
        elif change.operation == "create":
            created.append(change.content)
        else:
            assert change.item not in blocked, f"{change.marker} overtook a held change"
            earlier = wanted[change.item] + "\n\n**Amended:**\n"
            wanted[change.item] = earlier * (change.operation == "amend") + change.content
    found = {
        item: re.sub(r"\*\*Amended [\d-]+:", "**Amended:", text) for item, text in after.items()
    }
    assert {item: found.pop(item) for item in before} == wanted
    assert sorted(found.values()) == sorted(created)
    for stray in case.strays:
        assert stray in left, f"{stray!r} has vanished"
    return waiting
