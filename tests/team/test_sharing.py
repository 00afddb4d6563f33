"""`init --shared` and `vaults add`."""

import pytest

from tests.support.queue import block, codes, enqueue, write_vaults

TOKEN = "ghp_" + "a1B2" * 9
RECORD = b"# 7. Certificates renew themselves\r\n\r\nDate: 2024-05-06\r\nStatus: Accepted\r\n"


def add_records(clone, folder="docs/adr"):
    path = clone.root / folder / "0007-certificates.md"
    path.parent.mkdir(parents=True)
    path.write_bytes(RECORD)
    return path


def test_items_move_with_their_ids_and_a_credential_stays_private(private):
    assert "knowq init --shared" in private.knowq("init").stdout
    item = private.save("Fares", "Old.", "--category", "Decision")
    private.knowq("update", item, "--body", "New.")
    secret = private.save("Deploy token", TOKEN, "--allow-secret")
    before = private.knowq.json("show", item, "--versions")

    said = private.knowq("init", "--shared").stdout
    [file] = private.files
    assert all(each in said for each in (file.name, secret, "is a file in knowledge/"))
    assert TOKEN not in said
    after = private.knowq.json("show", item, "--versions")
    assert after == before | {"path": f"knowledge/{file.name}"}
    [found] = private.knowq.json("search", "deploy")["items"]
    assert (found["vault"], found["private"]) == ("Team Knowledge (private)", True)
    private.knowq("amend", secret, "--body", "Rotated.")
    assert private.files == [file]

    file.unlink()
    again = private.knowq.json("init", "--shared")
    assert (again["published"], len(again["private"]), private.files) == ([], 1, [])


def test_a_change_that_names_the_wrong_vault_is_told_how_to_reach_its_item(private):
    item = private.save("Deploy token", TOKEN, "--allow-secret")
    private.knowq("init", "--shared")
    private.knowq("amend", item, "--body", "A", "--vault", "Team Knowledge", "--key", "a", status=3)
    said = private.knowq("update", item, "--body", "B", status=3).stdout
    assert "flush again" not in said and "--vault NAME" in private.knowq("pending").stdout
    private.knowq("pending", "resolve", "a", "--vault", "Team Knowledge (private)")
    assert private.content(item) == "B"


def test_a_pull_publishes_nothing_of_a_teammates(private):
    bob, replayed = private.clone(), block("Bob's own", vault="Team Knowledge")
    enqueue(bob.root, replayed)
    bob.knowq("flush")
    private.knowq("init", "--shared")
    private.commit()
    bob.pull(private)

    enqueue(bob.root, replayed)
    assert "not published" in bob.knowq.json("flush")["warnings"][0]
    bob.knowq("init")
    assert (bob.files, bob.titles) == ([], ["Bob's own"])
    assert len(bob.knowq.json("init", "--shared")["published"]) == 1
    assert [each["items"] for each in bob.knowq.json("vaults")["vaults"]] == [1]
    bob.commit()
    private.pull(bob)
    enqueue(private.root, replayed)
    assert private.knowq.json("flush")["reconciled"] == 1


@pytest.mark.parametrize(
    "point", ["share.switched", "capture.drafted", "capture.sent", "share.written"]
)
def test_sharing_can_be_killed_at_any_point_and_run_again(private, point):
    ids = sorted(private.save(title) for title in "AB")
    private.knowq.arm(point)
    private.knowq.process("init", "--shared", status=-9)
    assert sorted(each["id"] for each in private.knowq.json("list")["items"]) == ids
    private.knowq("init", "--shared")
    assert sorted(each["id"] for each in private.knowq.json("list")["items"]) == ids
    assert len(list((private.root / "knowledge").iterdir())) == 2
    assert len(private.knowq.json("vaults")["vaults"]) == 1


def test_a_damaged_vault_is_reported_before_the_vault_file_changes(private):
    private.save("Lunch")
    (private.root / ".git/knowq/vaults/default.db").write_bytes(b"damaged" * 1000)
    assert "default.db" in private.knowq("init", "--shared", status=1).stderr
    assert "local:default" in (private.root / "knowz-vaults.md").read_text()


def test_sharing_keeps_the_vault_files_own_spelling(private):
    write_vaults(private.root, Deck="local:deck", Other="local:other")
    path = private.root / "knowz-vaults.md"
    path.write_text(path.read_text(), encoding="utf-16", newline="\r\n")
    before = path.read_bytes().decode("utf-16")
    private.save("Fares")
    private.knowq("init", "--shared")
    new = "folder:knowledge\r\n- **Formerly**: local:deck"
    assert path.read_bytes() == before.replace("local:deck", new).encode("utf-16")
    assert len(private.files) == 1


def test_existing_records_are_searched_in_place_and_take_no_saves(private):
    record = add_records(private)
    assert private.knowq.json("init")["documents"] == ["docs/adr"]
    write_vaults(private.root, Team="local:team")
    vaults_file = private.root / "knowz-vaults.md"
    vaults_file.write_text(vaults_file.read_text().partition("## Defaults")[0])
    for _ in range(2):
        [added] = private.knowq.json("vaults", "add", "docs/adr/")["vaults"]
    assert (added["name"], added["id"], added["items"]) == ("docs/adr", "folder:docs/adr", 1)
    assert private.knowq.json("init")["documents"] == []

    [found] = private.knowq.json("search", "certificates")["items"]
    assert (found["id"], found["date"]) == ("docs/adr/0007-certificates.md", "2024-05-06")
    asked = private.knowq.json("auto", "What did we decide about how certificates renew?")
    assert [each["id"] for each in asked["items"]] == [found["id"]]
    for options in ((), ("--vault", "code")):
        saved = private.knowq.json("save", f"A{options}", "--body", "x", *options)
        assert saved["applied"][0]["vault"] == "Team"
    private.knowq("forget", found["id"], status=1)
    assert (list(record.parent.iterdir()), record.read_bytes()) == ([record], RECORD)


def test_a_document_changes_only_by_an_explicit_change_and_only_once(ann):
    record, item = add_records(ann), "docs/adr/0007-certificates.md"
    ann.knowq("vaults", "add", "docs/adr")
    change = block("a", "Wildcards too.", operation="amend", item=item, vault="docs/adr")
    enqueue(ann.root, change)
    ann.knowq("flush")
    assert record.read_bytes().startswith(RECORD + b"\r\n**Amended 2026-08-06:**\r\nWildcards too.")
    ann.knowq("update", item, "--body", "By hand again.")
    ann.commit()
    bob = ann.clone()
    enqueue(bob.root, change)
    assert bob.knowq.json("flush")["reconciled"] == 1
    shown = bob.knowq.json("show", item)
    assert (shown["title"], shown["content"]) == (
        "7. Certificates renew themselves",
        "By hand again.",
    )


@pytest.mark.parametrize("path", ["../outside", "link"])
def test_a_vault_that_leaves_the_project_is_refused(private, path):
    outside = private.root.parent / "outside"
    outside.mkdir()
    (outside / "diary.md").write_text("# Diary")
    (private.root / "link").symlink_to(outside)
    assert "leaves the project" in private.knowq("vaults", "add", path, status=1).stderr
    write_vaults(private.root, Team=f"folder:{path}")
    assert codes(private.knowq.json("save", "A", "--body", "x", status=3)) == ["REFUSED_VAULT"]
    for command in (["list"], ["init", "--shared"], ["export", "out"]):
        assert "leaves the project" in private.knowq(*command, status=1).stderr
    assert "leaves the project" in private.knowq("doctor", status=None).stdout
    assert [each.name for each in outside.iterdir()] == ["diary.md"]
