import codecs
import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowq.increments.buffer import EntryEnd, parse
from knowq.increments.entry import Entry, confidence, stated_confidence
from knowq.increments.increment import INCREMENTS, Batch, Traced, new_increment
from knowq.increments.mentions import mentioned_files, stated_files
from knowq.search.sources.entries import in_version
from knowq.text.decoding import decode, read_text
from tests.support.context import EXPECTED, TOKEN, VECTORS, entry


def heads(text):
    return [(each.type, each.summary) for each in parse(text).entries]


def only(text):
    (found,) = parse(text).entries
    return found


def increment_of(*notes):
    batch = Batch("Ana", datetime(2026, 1, 1, tzinfo=UTC), "manual", None, {}, {})
    for note in notes:
        batch.add(note)
    return "".join(new_increment(batch, "notes", "ab"))


@pytest.mark.parametrize("name", EXPECTED)
def test_vectors(name):
    expected, buffer = EXPECTED[name], parse(read_text(VECTORS / name))
    fields = [each.fields() for each in buffer.entries]
    assert [each.type for each in buffer.entries] == expected["types"]
    assert sorted({p for each in fields for p in stated_files(each)}) == expected["affected_files"]
    assert list(map(stated_confidence, fields)) == expected["stated_confidence"]
    assert buffer.locked == expected["locked"]
    unlabelled = [each for each in buffer.entries if not stated_files(each.fields())]
    mentioned = [path for each in unlabelled for path in mentioned_files(each.text)]
    assert mentioned == expected["files_mentioned_in_prose"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \t\n").encode(),
        lambda text: text.replace("\n", "\n\n").encode(),
        lambda text: text.replace("  - ", "\t- ").encode(),
        lambda text: text.replace("[round: ", "\ufeff[Round:1").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    ],
)
def test_an_entry_is_the_same_however_the_file_was_saved(save):
    def read(text):
        traced = [Traced.of(each) for each in parse(text).entries]
        return [(each.entry.id, each.confidence, each.files) for each in traced]

    text = read_text(VECTORS / "03-locked-mixed-labels.md")
    assert read(decode(save(text), Path("buffer.md")).text) == read(text)


@pytest.mark.parametrize(
    ("line", "head"),
    [
        ("- [round: 2] [DECISION] Bulleted", ("DECISION", "Bulleted")),
        ("1. [Constraint] Numbered", ("CONSTRAINT", "Numbered")),
        ("【决策】全角括号", ("DECISION", "全角括号")),
        ("[round: 2] No type", ("NOTE", "No type")),
        ("[round: 2] [docs](a.md) moved", ("NOTE", "[docs](a.md) moved")),
        ("[round: 2] [CONFLICT] [DECISION] Both", ("DECISION", "[CONFLICT] Both")),
        ("[CONFLICT] [round: 2] [DECISION] Both", ("DECISION", "[CONFLICT] Both")),
        ("[TODO] Unknown", ("TODO", "Unknown")),
    ],
)
def test_head_shapes(line, head):
    assert heads(entry("First") + line) == [("DECISION", "First"), head]


@pytest.mark.parametrize(
    "line",
    ["[x] done", "[README](README.md)", "  [OOM] in the log", "    [round: 2] [DECISION] nested"],
)
def test_look_alikes_stay_with_their_entry(line):
    assert only(f"[DECISION] First\n{line}\n").body == [line]


def test_only_a_closed_fence_hides_heads():
    assert len(heads("[DECISION] A\n```\n[DECISION] quoted\n```\n[DECISION] B\n")) == 2
    assert len(heads("[DECISION] A\n```\n[DECISION] B\n[DECISION] C\n")) == 3
    assert len(heads("[DECISION] A\n    ```\n[DECISION] B\n    ```\n    x\n    ```\n")) == 2


def test_text_above_the_first_entry_is_a_note_unless_it_is_the_header():
    header = "# Buffer — notes\n\n> one\n> two\n"
    assert heads(header) == heads("# Knowledge Buffer\n") == heads("---\n\n") == []
    assert heads(header + "> call Ana\n") == [("NOTE", "> call Ana")]
    assert heads("# Buffer overflow in the parser\n") == [
        ("NOTE", "# Buffer overflow in the parser")
    ]
    assert heads("# Buffer\n> one\n") == heads("# Buffer for notes\n> one\n> two\n") == []
    assert only("# Ring buffer sizing\n> A power of two\n").body == ["> A power of two"]
    assert heads("[LOCKED:commit] [DECISION] Glued\n") == [("DECISION", "Glued")]


def test_conflict_markers_do_not_make_an_entry_new():
    merged = f"<<<<<<< HEAD\n{entry('A')}=======\n{entry('B')}>>>>>>> topic\n"
    assert [e.id for e in parse(merged).entries] == [only(entry(name)).id for name in "AB"]


@pytest.mark.parametrize(
    ("bullets", "level"),
    [
        (["Source: user dialogue"], "high"),
        (["来源：用户纠正"], "high"),
        (["**Source:** code analysis"], "medium"),
        (["Source: inferred from the user model"], "medium"),
        (["Source: guessed from usage patterns"], "low"),
        (["Source: user dialogue", "Confidence: LOW"], "low"),
        (["Source: user dialogue", "Confidence: so-so"], "high"),
        (["置信度: 高"], "high"),
        (["Detail: one\n    Confidence: low"], "medium"),
        ([], "medium"),
    ],
)
def test_confidence(bullets, level):
    assert confidence(only(entry("A", *bullets)).fields()) == level


def test_files_are_stated_else_mentioned_else_general():
    def files(text):
        return list(Traced.of(only(text)).files)

    assert files(entry("See b.py", "Files: ./a.py:12 (new, small)、app/(shop)/x.ts")) == [
        "a.py",
        "app/(shop)/x.ts",
    ]
    assert files(entry("改了src/b.py和Makefile。", "File: none")) == ["src/b.py", "Makefile"]
    assert files(entry("Node.js v2.4, e.g. https://x.test/a.html and/or db.pool")) == ["general"]
    assert files(entry("Nothing")) == ["general"]


def test_credentials_and_foreign_bytes_hold_only_their_entry():
    text = entry("Fine") + entry("Key", TOKEN) + entry("Gr\udcf6\udcdfe")
    ready, held = parse(text).sorted_out()
    assert [each.summary for each in ready] == ["Fine"]
    assert [(each.line, credential) for each, credential in held] == [
        (3, "GitHub token"),
        (6, None),
    ]


def test_a_seam_parts_a_digested_entry_from_what_was_added():
    first = "[DECISION] A\n"
    grown, entry_ends = parse(first + "  - Detail: late\n"), [EntryEnd.after(first)]
    assert grown.parted_at(entry_ends, set()) == grown
    before, added = grown.parted_at(entry_ends, {only(first).id}).entries
    assert (before.id, added.summary) == (only(first).id, "- Detail: late")


def test_composed_and_decomposed_accents_are_one_entry():
    assert only(entry("Caf\u00e9")).id == only(entry("Cafe\u0301")).id


PIECES = ["[round: 1]", "[DECISION]", "[X1]", "\n", "\n", "  ", "```", "- File:", "词", "a.py", ">"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map("".join))
def test_any_text_is_split_without_loss(text):
    buffer = parse(text)
    kept = buffer.header + "".join(Traced.of(e).entry.text for e in buffer.entries)
    assert [c for c in kept if c.isalnum()] == [c for c in text if c.isalnum()]


@pytest.mark.parametrize("bullet", ["  -\xa0", "\xa0\xa0-\xa0", "  *\u3000", "  •\t"])
def test_any_space_after_a_bullet_is_a_space(bullet):
    traced = Traced.of(only(f"[DECISION] A\n{bullet}Why: x\n{bullet}File: a.py\n"))
    assert traced.body == "  - File: a.py\n  - Why: x\n  - Confidence: medium"


def test_an_entrys_id_never_changes():
    assert only(entry("Retries stop", "File:\xa0a.py", "原因：慢")).id == "9a274768cb0df7a5"


def test_notes_that_an_earlier_release_digested_as_one_are_not_digested_again():
    text = "[DECISION] A\n```\nopen\n[DECISION] B\n```sh\nls\n```\n**[CONSTRAINT]** C\n"
    as_one = Entry.of(text, 1, has_head=True)
    assert [each.summary for each in parse(text).as_digested(set()).entries] == ["A", "B", "C"]
    assert parse(text).as_digested({as_one.id}).entries == [as_one]


@pytest.mark.parametrize("indent", ["", "  "])
@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000"])
def test_any_space_after_a_heads_bullet_is_a_space(indent, space):
    lines = ["- [round: 1] [DECISION] Cents", "  - File: a.py", "1. [round: 2] [LESSON] Retry"]
    text = "".join(f"{indent}{line}\n" for line in lines)
    odd = parse(text.replace("- ", f"-{space}").replace(". ", f".{space}")).entries
    assert [(each.id, each.fields()) for each in odd] == [
        (each.id, each.fields()) for each in parse(text).entries
    ]
    assert [each.summary for each in odd] == ["Cents", "Retry"]


@pytest.mark.parametrize("indent", ["", "  ", "    ", "\t"])
def test_a_digested_note_keeps_its_fields_however_they_were_indented(indent):
    lines = ["Detail: See a/b.py", "Supersedes: 06806fc7a2eb6c09", "Source: user dialogue"]
    note = only("[DECISION] Cents\n" + "".join(f"{indent}- {line}\n" for line in lines))

    (read,) = in_version(Path(), "a.md", increment_of(note).encode())

    assert (read.claims.supersedes, read.source) == (["06806fc7a2eb6c09"], "user dialogue")
    assert read.files == ("a/b.py",)


@pytest.mark.parametrize("bullet", ["* ", "+ ", "-   ", "-\xa0"])
def test_a_note_can_be_taken_out_of_an_increment_that_has_other_bullets(bullet):
    first, second = only("[DECISION] Cents\n"), only("[DECISION] Trailers\n")
    text = re.sub(r"(?m)^( *)- ", rf"\1{bullet}", increment_of(first, second))

    notes = INCREMENTS.read("", text)
    rest = INCREMENTS.only(text, notes[:1])

    assert [(each.id, each.title) for each in notes] == [(e.id, e.summary) for e in (first, second)]
    assert ("Cents" in rest, "Trailers" in rest) == (True, False)


@pytest.mark.parametrize("bullet", ["* ", "+ ", "-   ", "-\xa0"])
def test_a_note_keeps_its_author_and_time_under_other_bullets(bullet):
    def read(text):
        (note,) = in_version(Path(), "a.md", text.encode())
        return note._replace(text="")

    text = increment_of(only("[DECISION] Cents\n- File: a/b.py\n"))

    assert read(re.sub(r"(?m)^( *)- ", rf"\1{bullet}", text)) == read(text)
