"""Files and predecessors as people and agents write them, without knowq's commands."""

import pytest

from knowq.capture.mutation import References
from knowq.increments.mentions import mentioned_paths
from knowq.search.sources.entries import of_buffer

OLD, OLDER = "5be07c1d9a3e44f2", "0d41f6a2c87b9e15"


def note(folder, lines):
    (folder / "buffer.md").write_text(f"[round: 1] [DECISION] A choice\n{lines}\n")
    return next(of_buffer(folder, "buffer.md"))


@pytest.mark.parametrize(
    "value",
    [
        f"{OLD} (the old rule), {OLDER}.",
        f"{OLD} and {OLDER}",
        f'["{OLD}", "{OLDER}"]',
        f"[{OLD}, {OLDER}]",
        f"\n    - {OLD}: too slow\n    - `{OLDER}`",
        f"{OLD},\n    {OLDER}",
    ],
)
def test_a_notes_predecessors(tmp_path, value):
    found = note(tmp_path, f"  - Supersedes: {value}\n  - Detail: Why,\n    at length.")

    assert found.claims.supersedes == [OLD, OLDER]


@pytest.mark.parametrize(
    "value",
    [
        "{root}/src/a.py",
        "/Users/ana/shop/src/a.py:12",
        "C:\\work\\shop\\src\\a.py",
        "/src/a.py",
        "src/a.py:10-20, 40-50",
        "src/a.py::main",
        "src/a.py — the entry point",
        "[a.py](src/a.py#L3)",
    ],
)
def test_a_notes_file(tmp_path, value):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.py").touch()

    assert note(tmp_path, f"  - File: {value.format(root=tmp_path)}").files == ("src/a.py",)


@pytest.mark.parametrize("value", ["[a.py, b/]", "['a.py', 'b/']", "a.py; b/", "- a.py - b/"])
def test_a_blocks_files(value):
    assert References.read({"knowqfiles": value}).files == ("a.py", "b/")


@pytest.mark.parametrize(
    "path", ["app/(auth)/login/page.tsx", "app/[id]/page.tsx", "app/$id.tsx", "app/größe.py"]
)
def test_a_path_in_a_text_is_not_cut_down_to_its_first_folder(path):
    assert mentioned_paths(f"It is (see {path}) in `{path}`, or {path}.") == [path]


def test_slips_are_named_and_a_folder_brings_what_is_in_it(team):
    team.add("db/one.sql", "src/pay/a, b.py")
    team.note("Comma", "--file", "src/pay/a, b.py")
    team.note("Pattern", "--file", "db/**/*.sql")
    slip = team.knowq.json("note", "decision", "Slip", "--file", "scr/pay")
    with (team.git.folder / ".ai-context/buffer.md").open("a") as buffer:
        buffer.write("[DECISION] Newer\n  - Supersedes: the retry rule\n\n")

    assert "no scr/pay" in slip["warnings"][0]
    assert team.on("src") == team.on("src/pay/a, b.py:3") == ["Comma"]
    assert team.on("db/one.sql") == ["Pattern"]
    assert 'supersedes "the retry rule"' in team.knowq.json("check")["warnings"][0]


def test_a_document_is_named_by_any_path_to_it_and_a_moved_folder_is_missed(team):
    team.git.write({"adr/0001-tabs.md": "# Use tabs\n", "adr/0002-ci.md": "# Run CI\n"})
    team.git.write({"adr/own.md": "---\nid: 7e5f41c2-0b1d-4c59-9a44-2f6d8c1e0b37\n---\n# Own\n"})
    team.knowq.json("vaults", "add", "adr")
    team.note("Use spaces", "--supersedes", "./adr/0001-tabs.md")

    assert team.show(str(team.git.folder / "adr/0001-tabs.md"))["status"] == "superseded"
    assert team.knowq.json("verify", "adr/../adr/0002-ci.md")["verified"] == "adr/0002-ci.md"
    assert team.show("adr/own.md")["id"].startswith("7e5f41c2")

    (team.git.folder / "adr").rename(team.git.folder / "decisions")

    assert "no folder adr" in team.knowq.json("search", "tabs", status=3)["warnings"][0]
    assert "no folder adr" in team.knowq.json("vaults", status=3)["vaults"][-1]["problems"][0]
