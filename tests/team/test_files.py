"""The files of a folder vault, as people edit, copy and damage them."""

import yaml
from hypothesis import given
from hypothesis import strategies as st

from knowq.project.root import Project
from knowq.vaults.base import Item
from knowq.vaults.folder import place
from knowq.vaults.folder.parser import ItemFile, Mark, parse_file
from knowq.vaults.folder.renderer import key_digest, render
from knowq.vaults.folder.vault import FolderVault
from tests.support.queue import FOLDER, block, codes, enqueue

ID = "6bfdde80-679f-494c-824f-5d7ef477a270"
PIECES = [*"\n\r\0 #:'\"\\&*|é😀\x85\u2028", "---", "<<<<<<< a", "&#13;", "no", "1e3", "null", "a"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join)


@given(title=texts, content=texts)
def test_any_title_stays_text_in_yaml_and_any_text_comes_back_exactly(title, content):
    file = ItemFile(Item(ID, title, content, title, path="k/a.md"), (Mark("a" * 12, "b" * 12),))
    data = render(file, None)
    front = yaml.safe_load(data.decode().split("\n---\n")[0])
    assert (front["title"], front["category"]) == (title, title)
    for saved in (data, data.replace(b"\n", b"\r\n")):
        read = parse_file("k/a.md", saved)
        assert (read.item, read.marks, read.problem) == (file.item, file.marks, "")


def test_a_rewrite_keeps_peoples_keys_and_the_files_encoding(ann):
    item, encoding = ann.save("Fares", "Before."), "utf-16"
    [file] = ann.files
    theirs = "# Reviewed\nfiles:\n- src/fares.py  # here\nsupersedes: [docs/a.md]\nbad: [x\n"
    text = file.read_text().replace("source:", f"{theirs}source:")
    file.write_text(text, encoding=encoding, newline="\r\n")
    ann.knowq("amend", item, "--body", "More.")
    ann.knowq("update", item, "--title", "Prices", "--body", "After.")
    assert theirs.replace("\n", "\r\n") in file.read_bytes().decode(encoding)
    shown = ann.knowq.json("show", item, "--versions")
    assert (shown["title"], shown["content"], shown["files"]) == (
        "Prices",
        "After.",
        ["src/fares.py"],
    )
    assert [each["content"][:7] for each in shown["versions"]] == ["Before.", "Before."]


def test_one_bad_file_hides_no_other_and_each_names_its_cause(ann):
    item = ann.save("Fares", "Original.")
    [file] = ann.files
    folder = file.parent
    (folder / "a copy.md").write_text(file.read_text())
    (folder / "edited.md").write_text(file.read_text().replace("Original.", "Edited."))
    (folder / "Notes.md").write_text("# Upper")
    (folder / "notes.md").write_text("# Lower")
    (folder / "latin.md").write_bytes(b"# Caf\xe9")
    (folder / "caf\udce9.md").write_text("# Odd name")
    (folder / "link.md").symlink_to("../README.md")

    listed = ann.knowq.json("list")
    assert {each["id"]: ann.content(each["id"]) for each in listed["items"]} == {
        item: "Original.",
        "knowledge/edited.md": "Edited.",
        "knowledge/Notes.md": "# Upper",
        "knowledge/notes.md": "# Lower",
    }
    assert len(listed["warnings"]) == 3
    said = ann.knowq("vaults").stdout
    causes = ("repeats the id", "differ only in case", "text is not UTF-8", "name is not", "a link")
    assert [cause for cause in causes if cause not in said] == []
    assert codes(ann.knowq.json("amend", item, "--body", "x", status=3)) == ["REPEATED_ID"]
    for name in ("a copy.md", "edited.md"):
        (folder / name).unlink()
    assert ann.knowq.json("flush")["amended"] == 1


def test_a_large_vault_is_looked_up_as_a_small_one_and_read_once(ann, monkeypatch):
    count = 520
    enqueue(ann.root, *(block(f"Item {n}", vault="Team Knowledge") for n in range(count)))
    last = ann.knowq.json("flush")["applied"][-1]["id"]
    ann.files[0].rename(ann.root / "knowledge/renamed.md")
    ann.commit()
    bob, read, load = ann.clone(), [], place.Folder.load
    assert bob.knowq.json("save", "New", "--body", "x")["created"] == 1
    monkeypatch.setattr(place.Folder, "load", lambda s, name: read.append(name) or load(s, name))

    vault = FolderVault(Project(bob.root), FOLDER)
    assert vault.get(last).title == f"Item {count - 1}"
    assert [each.title for each in vault.titled("item 7")] == ["Item 7"]
    assert (
        len(vault.with_key(key_digest("key:Item 0")) + vault.with_key(key_digest("key:Item 9")))
        == 2
    )
    assert len(read) < 12
    bob.knowq("update", last, "--title", "Retitled", "--body", "x")
    assert codes(bob.knowq.json("save", "Retitled", "--body", "y", status=3)) == ["AMBIGUOUS_MATCH"]
    assert len(bob.titles) == count + 1
    vault = FolderVault(Project(bob.root), FOLDER)
    assert [each.id for each in vault.titled("Retitled")] == [last]
    assert vault.get(f"knowledge/{bob.files[9].name}")


def test_a_document_that_is_not_markdown_is_never_rewritten(ann):
    (path := ann.root / "knowledge/tides.rst").parent.mkdir(exist_ok=True)
    path.write_text(text := "Tides\n=====\n\nSail at high water.\n")
    held = ann.knowq.json("amend", "knowledge/tides.rst", "--body", "Or at noon.", status=3)
    assert (codes(held), path.read_text()) == (["READ_ONLY_DOCUMENT"], text)
