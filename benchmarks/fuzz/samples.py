"""Invented samples of the formats that `tests/vectors` lacks."""

import json

from benchmarks import harness

_ITEM = """\
---
id: "3d99a2c2-7957-40fb-959b-db84e4dc0f1a"
title: Fares are whole cents
category: Decision
created: "2026-08-03T12:30:00Z"
files: [pay/fares.py, "pay/tests/"]
supersedes:
  - 5c1d9e70
tags: {a: [1, 2], b: !x &c d}
knowq:
  format: 1
  escaped: true
  receipts:
    - k3d99b48fab80-54c088b4da19-2560ec
---

Round once, in `pay/fares.py`.&#13;

**Amended 2026-08-04:**
Refunds too.
"""
_EXPORT = """\
---
id: "3d99a2c2-7957-40fb-959b-db84e4dc0f1a"
title: "Fares"
vault: "Team"
created: "2026-08-03T12:30:00Z"
updated: "2026-08-04T12:30:00Z"
knowq_checksum: "54c088b4da19"
knowq_versions: [["Fares", "Old", "2026-08-03"], ["Fares", 3, "2026-08-03"]]
---

Round once.
"""
_RECORDS = (
    "# 12. Use one queue\n\nDate: 2026-03-02\n\n## Status\n\nSuperseded by [ADR 14](0014-two.md)\n"
    "\n## Context\n\nThis ADR supersedes ADR-003 and [[0004]]. See `src/queue/main.go:12`.\n"
    "<!-- knowq receipts: k3d99b48fab80-54c088b4da19 -->\n",
    "Zwei Queues\n===\n\n| Status | Datum | Autor |\n|---|---|---|\n| ~~Entwurf~~ Angenommen | "
    "2. März 2026 | [Ana](a.md) |\n\n* Replaces: 0007-one.md\n\n```\n<<<<<<< a\n```\n",
    "---\nstatus: 'partly superseded'\ndate: March 2, 2026\nsuperseded_by: [ADR-9]\nauthors:\n"
    "  - Ana\n---\n# 決定 {#id}\n\n**Status:** 承認 | **Date:** 2026年3月2日<br>\n",
)
_COMPILED = """\
# Snapshot

> Compiled on 2026-03-02.

## Constraints
- [LEGAL] Uploads are never overwritten (media/storage.py)
  - Source: user dialogue

## Decisions (pending verification)
### 2026-03-01 Retries stop after five
- **Superseded**: 2026-04-01
- Files: `sync/backoff.go`, sync/ (mentioned)
- Supersedes: 3fa9c1d2
"""
_PROSE = (
    "Why does PaymentRetryPolicy in src/pay/retry_policy.py:12 (see ./docs/a.md, C:\\x\\y.cs and "
    "https://example.test/a/b.js) stop? We decided on C++ and C#.\n```\nTraceback\n```\n"
    "password = 'hunter2x9' 超时改为五秒，ภาษาไทย दिन Düsseldorf 修改了pay/a.py文件\n",
)
_CALLS = (
    {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": ".", "prompt": _PROSE[0]},
    {"tool_name": "Bash", "tool_input": {"command": "cd a && sed -n '1p' \"b c.py\" | head"}},
    {"toolName": "Edit", "tool_input": '{"file_path": "a/b.py"}', "workspace_roots": ["."]},
    {"tool_name": "shell", "tool_input": {"command": "*** Begin Patch\n*** Add File: a.py \n"}},
)


def vectors(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted((harness.ROOT / "tests/vectors").glob(pattern))]


def _encoded(*texts: str) -> list[bytes]:
    return [text.encode() for text in texts]


ITEMS = _encoded(_ITEM, _EXPORT)
RECORDS = _encoded(*_RECORDS)
INCREMENTS = vectors("releases/*/project/.ai-context/increments/*.md")
COMPILED = _encoded(_COMPILED)
PROSE = _encoded(*_PROSE)
HOOK_INPUTS = _encoded(*map(json.dumps, _CALLS))
NAMES = _encoded('Ana Núñez\nsrc/a b.py\n:odd\n-rf\ndocs/"中".md\n')
