"""`search`, `list`, `show` and `save` as people call them, by words."""

import sqlite3
from contextlib import closing

import pytest

from knowq.project.root import Project
from knowq.search.passages import readable
from knowq.vaults import local
from tests.support.queue import LOCAL


@pytest.fixture
def knowq(knowq, known):
    known.save("Fares are whole cents", "Round once, at display.", category="Decision")
    knowq("note", "decision", "Fares include tax", "--file", "billing/")
    return knowq


def test_every_result_has_its_fields_and_can_be_shown(knowq):
    item, note = knowq.json("search", "how are fares rounded?")["items"]

    assert item | {"id": ""} == {
        "author": None,
        "category": "Decision",
        "project": None,
        "id": "",
        "title": "Fares are whole cents",
        "vault": "Team",
        "snippet": "Round once, at display.",
        "kind": "item",
        "path": None,
        "date": "2026-03-02",
        "status": "current",
        "private": False,
        "url": None,
        "superseded_by": [],
        "status_word": "",
        "contested_by": [],
        "stale": False,
        "commits_since": None,
        "standing": "current",
    }
    assert (note["kind"], note["path"], note["vault"]) == ("note", ".ai-context/buffer.md", "Notes")
    assert knowq.json("show", item["id"][:6], "--versions")["content"] == item["snippet"]
    assert knowq.json("show", note["id"])["files"] == ["billing/"]
    assert "There is no item" in knowq("show", "0", status=1).stderr


def test_a_plain_list_has_items_and_a_filter_brings_notes(knowq, project):
    def kinds(*arguments, command=knowq):
        return [each["kind"] for each in command.json(*arguments)["items"]]

    (project / "billing").mkdir()
    (project / "billing" / "tax.py").touch()

    assert kinds("list") == kinds("search", "fares", "--vault", "Team") == ["item"]
    assert kinds("list", "--category", "decision") == ["note", "item"]
    assert (
        kinds("list", "--kind", "note") == kinds("search", "--file", "./billing/a.py") == ["note"]
    )
    assert kinds("list", "--file", "tax.py", command=knowq.at(project / "billing")) == ["note"]
    assert kinds("list", "--file", project / "billing") == ["note"]
    assert (
        "Choose from: item, note, rule, source, commit"
        in knowq("list", "--kind", "x", status=2).stderr
    )
    knowq("search", status=2)


def test_notes_are_found_in_a_project_without_a_vault(knowq, project):
    (project / "knowz-vaults.md").unlink()

    assert "Fares include tax" in knowq("search", "tax").stdout


def test_a_bad_file_is_named_but_is_no_failure(knowq, known):
    known.write("snapshot.md", b"caf\xe9")

    assert "snapshot.md, line 1" in knowq("search", "fares").stderr


def test_save_names_a_near_duplicate(knowq):
    saved = knowq("save", "Whole cents for fares", "--body", "We round a fare once, on display.")

    assert "Fares are whole cents" in saved.stdout and "knowq amend ID" in saved.stdout
    assert knowq.json("save", "Lunch", "--body", "At noon.")["similar"] == []


def test_a_held_save_is_to_be_discarded_before_it_is_saved_as_a_successor(knowq):
    held = knowq("save", "Fares are whole cents", "--body", "They are mills now.", status=3)

    assert "discard the held block and save it again with `--supersedes ID`" in held.stdout


def test_forget_takes_a_short_id_but_not_one_that_a_slip_could_hit(knowq):
    [item] = knowq.json("save", "Lunch", "--body", "At noon.")["applied"]

    assert "first eight characters" in knowq("forget", item["id"][:4], status=1).stderr
    assert knowq.json("forget", item["id"][:8])["forgotten"] == item["id"]
    assert item["id"] not in knowq("list").stdout


def test_a_vault_of_the_first_format_is_searched_and_forgets(knowq, project):
    path = local.vault_path(Project(project), LOCAL)
    path.unlink()
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(";".join([*local._MIGRATIONS[0], "PRAGMA user_version=1"]))
        database.execute(
            "INSERT INTO items VALUES (1, 'a1', 'Old', 'zanzibar', '', '', '', '', '')"
        )
        database.execute("INSERT INTO words (rowid, title, content) VALUES (1, 'Old', 'zanzibar')")

    assert [each["id"] for each in knowq.json("search", "zanzibar")["items"]] == ["a1"]
    knowq("forget", "a1")
    assert b"anzibar" not in path.read_bytes()


def test_a_snippet_keeps_what_follows_a_comment_sign_in_code():
    text = "Open with `<!--`. Nothing nests. Close with `-->`. <!-- Reviewed -->"
    assert readable(text) == "Open with `<!--`. Nothing nests. Close with `-->`."
