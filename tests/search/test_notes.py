"""Notes are found one by one, wherever they stand."""

import json

import pytest

from knowq.search.documents import Document
from knowq.search.snippets import opening

BUFFER = """\
[ROUND: 1] [DECISION] Ledger rows are never updated
- Detail: corrections are new rows
- File: billing/ledger.py
- Source: user dialogue

[ROUND: 2] [WORKAROUND] Pin the PDF renderer
- Detail: newer builds drop fonts
"""
BY_LORE = """\
# 2026-01-09 exports

## Meta
- author: somebody

## Decisions
- Exports stream from `src/export.ts`
  - 原因: memory
- Exports are zipped
  - Superseded: 2026-02-01 by somebody — too slow
"""
COMPILED = """\
# Snapshot

> Generated. Last compiled: 2026-02-03

## Key Decisions

### Tenants share one schema (2026-01-20)
- Rows carry a tenant id
```
## not a heading
```

## Constraints

- Invoices are immutable
- Clocks are UTC
"""


def described(found):
    return [(each.title, each.document.category) for each in found]


def test_a_note_keeps_its_id_and_is_shown_once_through_its_digest(known, knowq):
    known.write("buffer.md", BUFFER)
    (waiting,) = known.search("ledger corrections")

    knowq("digest")
    (increment,) = (known.root / ".ai-context" / "increments").iterdir()
    known.write(f"increments/archive/{increment.name}", increment.read_text())
    known.write("buffer.md", BUFFER)

    assert len(known.search("ledger corrections")) == 1
    known.write("buffer.md", "")
    (digested,) = known.search("ledger corrections")
    assert digested.id == waiting.id
    assert digested.document.path.startswith(".ai-context/increments/")
    for note in (waiting.document, digested.document):
        assert (note.title, note.category) == ("Ledger rows are never updated", "Decision")
        assert (note.files, note.source) == (("billing/ledger.py",), "user dialogue")
    assert digested.snippet.count("corrections are new rows") == 1
    assert described(known.search("fonts")) == [("Pin the PDF renderer", "Workaround")]
    assert known.search("unverified trace confidence author") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_increment_that_lore_wrote_is_read_entry_by_entry(known, encoding):
    known.write("increments/2026-01-09_exports.md", BY_LORE.replace("\n", "\r\n").encode(encoding))

    notes = sorted((each.document for each in known.search("exports")), key=lambda n: n.title)

    assert [(note.title, note.status, note.files, note.updated) for note in notes] == [
        ("Exports are zipped", "superseded", (), "2026-01-09"),
        ("Exports stream from `src/export.ts`", "current", ("src/export.ts",), "2026-01-09"),
    ]
    assert known.search("somebody", kind="note")[0].title == "Exports are zipped"


@pytest.mark.parametrize("name", ["snapshot.md", "constraints.md", "modules/pay/knowledge.md"])
def test_compiled_files_are_read_by_heading_and_by_list_item(known, name):
    known.write(name, COMPILED.replace("# ", "#\xa0").replace("\n", "  \n"))

    (tenants,) = known.search("tenant heading")

    assert tenants.title == "Tenants share one schema (2026-01-20)"
    assert (tenants.document.category, tenants.document.updated) == ("Decision", "2026-01-20")
    assert described(known.search("invoices")) == [("Invoices are immutable", "Constraint")]
    assert known.search("generated") == []


def test_an_unreadable_file_is_named_and_hides_no_other(known):
    known.write("snapshot.md", COMPILED)
    bad = known.write("increments/2026-01-09_bad.md", "- Invoices for the café".encode("cp1252"))

    assert known.titles("invoices") == ["Invoices are immutable"]
    assert [str(bad) in remark for remark in known.remarks] == [True]
    bad.write_text("- Invoices for the café")
    assert len(known.titles("invoices")) == 2
    assert known.remarks == []


def test_a_link_to_another_file_of_the_users_is_not_read(known, tmp_path):
    (tmp_path / "private").write_text("- Invoices of mine\n")
    folder = known.write("increments/2026-01-09_a.md", "").parent
    (folder / "link.md").symlink_to(tmp_path / "private")
    (folder.parent / "buffer.md").symlink_to(tmp_path / "private")

    assert known.search("invoices") == []


def test_a_credential_in_the_buffer_does_not_reach_the_index(known):
    token = "ghp_" + "a1B2c3D4e5" * 4
    known.write("buffer.md", f"[EXTERNAL] The mirror takes {token}\n")

    assert known.titles("mirror") == ["The mirror takes ***"]
    assert not any(b"a1b2c3" in path.read_bytes().lower() for path in known.index_files())


def test_curated_sources_are_searched_only_on_request(known):
    cache = known.root / "cogni-knowledge" / "base" / ".cogni-knowledge" / "fetch-cache"
    cache.mkdir(parents=True)
    entry = {"url": "https://example.test/a", "fetched_at": "2026-01-02T03:04:05Z", "status": "ok"}
    (cache / f"{'ab' * 32}.json").write_text(
        json.dumps(entry | {"body": "# Tides\n\nTwice daily."})
    )
    (cache / "gone.json").write_text(json.dumps(entry | {"status": "unavailable"}))

    (found,) = known.search("tides", kind="source")

    assert known.search("tides") == []
    assert (found.title, found.snippet) == ("Tides", "Twice daily.")
    assert found.document.source == entry["url"]
    with known.recall() as recall:
        assert recall.with_id(found.id).kind == "source"


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("  - File: a.py\n  - Detail: Rows are kept.\n  - Source: guess", "Rows are kept."),
        ("* **Detail:** Rows are kept.\n* **来源**：用户", "Rows are kept."),
        ("  - Detail: Set\n```\nsource: x\n```", "Set source: x"),
        ("  - File: a.py", "Ledger"),
    ],
)
def test_a_notes_snippet_is_what_it_says_without_its_fields(body, shown):
    assert opening(Document("1", "Ledger", f"Ledger\n{body}", path=".ai-context/a.md")) == shown
