"""Markdown files as people write and save them, read as items."""

import os

import pytest

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.dates import read_date
from knowq.vaults.folder.parser import parse_file
from knowq.vaults.folder.place import Folder

PATH = "docs/adr/0007-berth_plan.md"
ID = "6bfdde80-679f-494c-824f-5d7ef477a270"
OURS = f"""---
id: {ID}
title: "Fares: whole cents"
category: Decision
created: "2026-08-03T12:30:00Z"
files: [src/fares.py, "docs/a b.md"]
knowq:
  format: 1
  receipts:
    - k0123456789ab-ba9876543210-abcdef
---

Round once.

At display.
"""
CONFLICT = "<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> main\n"


def read(text, encoding="utf-8"):
    return parse_file(PATH, text.encode(encoding))


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("# Berths\n\nDate: 2024-03-05\n\n## Status\n\nAccepted\n\n## Context\n", "current"),
        ("# Berths\n\n* Status: rejected <!-- optional -->\n* Date: 2024/3/5\n", "rejected"),
        ("---\nstatus: 'deprecated'\ndate: 2024-03-05\n---\n# Berths\n", "deprecated"),
        ("---\ntitle: Berths\n# a comment\n\ndate: 5 March 2024\nid: adr-7\n---\nText", "current"),
        ('+++\ntitle = "Berths"\ndate = "2024-03-05"\nstatus = "draft"\n+++\nText', "proposed"),
        ("# Berths\n\n| | |\n|-|-|\n| Date | Mar 5th, 2024 |\n| Status | Draft |\n", "proposed"),
        ("# Berths\n\n| Status | Date |\n|-|-|\n| Obsolete | 05.03.2024 |\n", "deprecated"),
        ("Berths\n======\n\n**Status:** Proposed | **Date:** 2024-03-05\n", "proposed"),
        ("# Berths\n\nDate : 5 mars 2024\n\n## État\n\nRemplacé par [9](9.md)\n", "superseded"),
        ("# Berths\n\n## ステータス\n\n提案中\n\n## 日付\n\n2024年3月5日\n", "proposed"),
        ("# Berths\n\n## Status: Accepted (2024-03-05)\n\n## API\n\nStatus: rejected", "current"),
    ],
)
def test_each_style_of_adr_gives_title_date_and_status(text, status):
    item = read(text).item
    assert (item.id, item.title, item.created, item.status) == (
        PATH,
        "Berths",
        "2024-03-05",
        status,
    )


@pytest.mark.parametrize(
    ("said", "status"),
    [
        ("Superseded by [9. Quays](0009.md)", "superseded"),
        ("Accepted\n\nSuperceded by ADR-9", "superseded"),
        ("~~Accepted~~ Deprecated", "deprecated"),
        ("Accepted, superseded by ADR-9", "superseded"),
        ("Accepted\n\n- Superseded by: [9](0009.md)", "superseded"),
        ("Accepted\n\n- Superseded by: N/A", "current"),
        ("Accepted\n\nSupersedes [2. Rejected drafts](0002.md)", "current"),
        ("Partly superseded", "current"),
        ("Superseded in part by ADR-9", "current"),
        ("Not accepted", "rejected"),
        ("{proposed | rejected | accepted | superseded by ADR-0}", "proposed"),
    ],
)
def test_a_status_is_one_of_five(said, status):
    assert read(f"# Berths\n\n## Status\n\n{said}\n\n## Context\n\nDraft.").item.status == status


@pytest.mark.parametrize("key", ["status", "superseded_by"])
def test_only_the_start_of_a_status_counts(key):
    front = f"---\n{key}: '{':' * 15_000} superseded by ADR-9'\n---\n"
    assert read(f"{front}# Berths\n").item.status == "current"


@pytest.mark.parametrize(
    ("text", "date"),
    [("25/03/2024", "2024-03-25"), ("01/02/2024", ""), ("2024-13-45", ""), ("YYYY-MM-DD", "")],
)
def test_a_date_is_never_guessed(text, date):
    assert read_date(text) == date


def test_a_file_without_a_heading_is_named_after_itself():
    item = read("## Context\n\n```\n# not a title\n```\n\n## Decision\n").item
    assert (item.title, item.created) == ("0007 berth plan", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_any_encoding_and_line_end_reads_the_same(encoding, newline):
    file = read(OURS.replace("\n", newline), encoding)
    assert file == read(OURS)
    assert file.item[:4] == (ID, "Fares: whole cents", "Round once.\n\nAt display.", "Decision")
    assert file.item.files == ("src/fares.py", "docs/a b.md")
    assert [str(mark) for mark in file.marks] == ["k0123456789ab-ba9876543210-abcdef"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"Fares: whole cents"', "Fares: whole cents"),
        ('whole cents"', "whole cents"),
        ("category:", "tags: [open\n\tbroken\ncategory:"),
        ("---\n\nRound", "\nRound"),
        ("---\nid", "\n--- \nid"),
    ],
)
def test_broken_front_matter_loses_nothing_else(old, new):
    file = read(OURS.replace(old, new))
    assert (file.item[:7], file.marks, file.problem) == (read(OURS).item[:7], read(OURS).marks, "")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ((OURS + CONFLICT).encode(), "line 16: an unresolved git conflict"),
        (f"{OURS}```\n{CONFLICT}```\n".encode(), "an unresolved git conflict"),
        (f"# Berths\n\n{CONFLICT}".encode(), "line 3: an unresolved git conflict"),
        ("# Caf\xe9\n".encode("cp1252"), "line 1: the text is not UTF-8"),
        (OURS.replace("format: 1", "format: 2").encode(), "newer knowq"),
    ],
)
def test_a_file_that_cannot_be_served_names_its_cause(data, cause):
    problem = parse_file(PATH, data).problem
    assert PATH in problem
    assert cause in problem


def test_a_document_may_quote_a_conflict():
    assert not read(f"# Merging\n\n```\n{CONFLICT}```\n").problem


@pytest.mark.parametrize("path", ["../out", "/etc", "~/notes", "link", "link/in", ".", ".git/x"])
def test_a_vault_never_leaves_the_project(tmp_path, path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/link").symlink_to(tmp_path)
    with pytest.raises(KnowqError, match="neither read nor written"):
        Folder.of(Project(tmp_path / "project"), f"folder:{path}")


def test_the_walk_follows_no_link(tmp_path):
    (tmp_path / "docs/deep").mkdir(parents=True)
    for name in ("private.md", "docs/deep/a.MD", "docs/.hidden.md", "docs/image.png"):
        (tmp_path / name).write_text("# Text")
    (tmp_path / "docs/out.md").symlink_to("../private.md")
    (tmp_path / "docs/alias.md").symlink_to("deep/a.MD")
    os.mkfifo(tmp_path / "docs/pipe.md")
    folder = Folder.of(Project(tmp_path), "folder:./docs/")
    assert {name: folder.read(name).problem for name, _ in folder.walk()} == {
        "docs/deep/a.MD": "",
        "docs/out.md": "docs/out.md is a link, which a vault does not follow.",
    }


@pytest.mark.parametrize("line", ["\u3000", "\f", " " * 600 + "far out"], ids=len)
def test_a_line_of_unusual_spaces_above_the_status_is_passed_over(line):
    item = parse_file("adr/1.md", f"# Fares\n{line}\nStatus: rejected\n".encode()).item
    assert (item.title, item.status) == ("Fares", "rejected")
