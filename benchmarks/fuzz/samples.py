"""Invented samples of the formats that `tests/vectors` lacks."""

import json
import re

from benchmarks import harness

_BLOCK = """\
### 2026-08-03T12:30:00Z -- Fares
- **Target Vault**: Team
- **Knowq Files**: ["pay/fares.py", "pay/tests/"]
- **Knowq Import**: {"origin": "3d99", "versions": [{"title": "A", "updated": "", "content": 3}]}
- **Payload Encoding**: json
- **Payload**:
"Round once."

---
"""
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
_PAGE = """\
<!doctype html><html><head><title>Fares &amp; more</title></head><body><nav><a href=/>Home</a></nav>
<article><h1>Fares</h1>
<p>Permits are <s>not</s> required for 10<sup>6</sup> trips.<sup><a href="#n1">2</a></sup></p>
<table><tr><th colspan="2">Zone</th></tr>
<tr><td rowspan=2><ul><li>One</li></ul></td><td>£40</td></tr></table>
<div class="box" style="display:none"><ol start="3"><li><pre>a
 b</pre></li></ol></div>
<math><mfrac><mi>a</mi><msup><mn>2</mn><mi>x</mi></msup></mfrac></math>
<blockquote><dl><dt>Term</dt><dd><img alt="A"><br></dd></dl></blockquote>
</article><footer>Imprint</footer></body></html>
"""
DOCUMENTS = {
    "md": "---\ntitle: A\ndate: 2026-03-02\n---\n" + "".join(_RECORDS[:2]) + "![a](b) *c* __d__\n",
    "mdx": "import A from './a'\nexport const b = {\n c: 1 }\n\n# A\n<A b={1}>\n{/* c */}</A>\n"
    ":::note[D]\nE\n:::\n",
    "rst": "PEP: 1\nTitle: A\nCreated: 02-Mar-2026\n\n=====\nFares\n=====\n\n:Date: 2026-03-02\n\n"
    "See `a <b>`_, :ref:`c` and ``d`` [1]_ |e|::\n\n  code\n\n.. note:: F\n   :class: g\n\n   H\n\n"
    ".. code-block:: py\n\n   i\n\n.. _j: k\n\n+---+---+\n| l | m |\n+===+===+\n\nN\n--\n",
    "adoc": "= Fares\nAna\n:revdate: 2026-03-02\n:a: b\n\n[[c]]\n== {a} D\n\n[source,py]\n----\ne\n"
    "----\n\n////\nf\n////\n.G\n|===\n| h | i\n|===\nlink:j[k] <<c,l>> (((m))) footnote:[n]\n"
    "ifdef::o[]\n* p\nendif::[]\nQ r\n+++\n|===\n.2+|s 2+|t\n|===\n",
    "txt": "Fares\n~~~~~\nStatus:\n- [x] 2026-03-02 Accepted (a), then b\n- [ ] 3 May 2026 Done\n\n"
    "| Date | Status |\n|-|-|\n| 1/2/2026 | c |\n",
}
_WORD = re.sub(
    r"(</?| )(?=\w+[ =/>])(?!xmlns)",
    r"\1w:",
    '<document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">\n'
    '<body><p><pPr><pStyle val="Heading1"/></pPr><r><t>Fares</t></r></p>\n'
    '<p><r><rPr><strike/><vertAlign val="superscript"/></rPr><t>A</t><tab/></r>\n'
    "<del><r><t>B</t></r></del></p>\n"
    '<p><pPr><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><r><t>C</t></r></p>\n'
    '<tbl>\n<tr><trPr><gridBefore val="1"/></trPr><tc><p><r><t>D</t></r></p></tc></tr>\n'
    '<tr>\n<tc><tcPr><gridSpan val="2"/><vMerge/></tcPr><p><r><t>E</t></r></p></tc>\n</tr>\n'
    "</tbl>\n</body></document>",
)


def vectors(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted((harness.ROOT / "tests/vectors").glob(pattern))]


def _encoded(*texts: str) -> list[bytes]:
    return [text.encode() for text in texts]


QUEUES = [*vectors("capture/queues/*.md"), *_encoded(_BLOCK)]
ITEMS = _encoded(_ITEM, _EXPORT)
RECORDS = _encoded(*_RECORDS)
INCREMENTS = vectors("releases/*/project/.ai-context/increments/*.md")
COMPILED = _encoded(_COMPILED)
PROSE = _encoded(*_PROSE)
PAGES = _encoded(_PAGE)
WORD_BODIES = _encoded(_WORD)
HOOK_INPUTS = _encoded(*map(json.dumps, _CALLS))
NAMES = _encoded('Ana Núñez\nsrc/a b.py\n:odd\n-rf\ndocs/"中".md\n')
