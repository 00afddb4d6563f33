"""A folder vault as a source."""

import pytest

from knowq.search.documents import Filter
from knowq.search.snippets import day_of
from knowq.search.sources.folder import FolderItems
from tests.support.queue import LOCAL, write_vaults

RECORD = f"""\
# 7. Certificates come from the cloud provider

Date: 2024-05-06

## Status

Deprecated

## Context

We renewed certificates by hand. {"That took a day each time, and was easy to forget. " * 9}

## Decision

The provider renews certificates for us. {"Nobody has to be reminded of anything. " * 4}
"""


@pytest.fixture
def folder(known):
    write_vaults(known.root, Team=LOCAL, Records="folder:docs/adr")
    (known.root / "docs" / "adr").mkdir(parents=True)
    return known.root / "docs" / "adr"


def test_a_record_is_found_with_its_path_date_status_and_decision(known, folder):
    (folder / "0007-certificates.md").write_text(RECORD)

    (found,) = known.search("Who renews certificates?")

    assert found.id == found.document.path == "docs/adr/0007-certificates.md"
    assert (day_of(found.document), found.document.status) == ("2024-05-06", "deprecated")
    assert found.snippet.startswith("Decision: The provider renews certificates for us.")
    assert known.search("easy to forget by hand")[0].snippet.startswith("Context: We renewed")


def test_a_switch_of_branch_is_followed_and_only_its_files_are_read(
    git, known, folder, monkeypatch
):
    for number in range(20):
        (folder / f"{number}.md").write_text(f"# Record {number}\n")
    git("add", "-A")
    git("commit", "-m", "Records")
    git("switch", "-c", "other")
    (folder / "1.md").write_text("# Record on a branch\n")
    (folder / "2.md").unlink()
    git("commit", "-am", "Change")
    assert len(known.search("record", limit=99)) == 19
    read, original = [], FolderItems.read
    monkeypatch.setattr(FolderItems, "read", lambda s, name: read.append(name) or original(s, name))

    git("switch", "main")

    assert sorted(known.titles("record", limit=99)) == sorted(f"Record {n}" for n in range(20))
    assert sorted(read) == ["docs/adr/1.md", "docs/adr/2.md"]


def test_a_conflict_is_reported_and_not_served(known, folder):
    (folder / "a.md").write_text("# Ports\n<<<<<<< ours\n80\n=======\n81\n>>>>>>> theirs\n")
    (folder / "b.md").write_text("---\nfiles: [src/net]\n---\n# More ports\n")

    assert known.titles("ports") == ["More ports"]
    assert "docs/adr/a.md, line 2: an unresolved git conflict" in known.remarks[0]
    assert known.titles("ports", only=Filter(file="src/net/listen.go")) == ["More ports"]


def test_names_that_differ_only_in_case_are_two_ids(known, folder):
    for name in ("a.md", "A.md"):
        (folder / name).write_text(f"# {name}\n")

    with known.recall() as recall:
        shown = [recall.with_id(f"docs/adr/{path.name}").title for path in folder.iterdir()]

    assert shown == [path.read_text()[2:-1] for path in folder.iterdir()]


def test_a_vault_that_leaves_the_project_is_left_out(known, tmp_path):
    (tmp_path / "secret.md").write_text("# Ports of mine\n")
    write_vaults(known.root, Team=LOCAL, Outside="folder:..")
    known.save("Ports")

    assert known.titles("ports") == ["Ports"]
    assert "Outside was left out" in known.remarks[0]
