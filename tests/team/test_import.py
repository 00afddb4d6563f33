"""`import` and `export`, for local and folder vaults."""

import pytest
import yaml

from tests.support.queue import codes

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture(params=["private", "ann"])
def own(request):
    return request.getfixturevalue(request.param)


def effects(result):
    return {name: result[name] for name in ("created", "updated", "reconciled") if result[name]}


def test_an_export_comes_back_with_ids_versions_and_categories(own, tmp_path):
    fresh, backup = own.clone(), tmp_path / "backup"
    item = own.save('Fares: "😀"', "One\r\n<<<<<<< a\n", "--category", "Decision")
    own.knowq("amend", item, "--body", "Two")
    own.knowq("update", item, "--title", "Prices", "--body", "Three\r\n\0")
    own.knowq("export", backup)
    [file] = backup.glob("*/*")
    assert yaml.safe_load(file.read_text().split("\n---\n")[0])["id"] == item

    assert effects(fresh.knowq.json("import", backup)) == {"created": 1}
    shown = [each.knowq.json("show", item, "--versions") | {"path": ""} for each in (own, fresh)]
    assert shown[0] == shown[1]
    assert len(shown[1]["versions"]) == 2
    assert effects(fresh.knowq.json("import", backup)) == {"reconciled": 1}

    own.knowq("amend", item, "--body", "Four")
    assert effects(own.knowq.json("import", backup)) == {"reconciled": 1}  # The backup is older.
    own.knowq("export", backup)
    assert effects(fresh.knowq.json("import", backup)) == {"updated": 1}
    file.write_bytes(file.read_bytes().replace(b"Four", b"Five").replace(b"\0", b""))
    assert effects(own.knowq.json("import", backup)) == {"updated": 1}
    assert own.content(item).endswith("Five")


def test_a_changed_file_updates_its_item_unless_that_has_changed_too(own):
    file = own.root / "notes.md"

    def imported(text, status=0):
        file.write_text(f"---\nstatus: deprecated\nfiles: [a.py]\n---\n# Runbook\n{text}")
        return own.knowq.json("import", "notes.md", status=status)

    item = imported("A")["applied"][0]["id"]
    assert [[*effects(imported(text))] for text in "ABA"] == [
        ["reconciled"],
        ["updated"],
        ["updated"],
    ]
    shown = own.knowq.json("show", item)
    assert (shown["title"], shown["status"], shown["files"]) == ("Runbook", "deprecated", ["a.py"])

    own.knowq("amend", item, "--body", "Ours")
    assert effects(imported("A")) == {"reconciled": 1}
    assert codes(imported("C", status=3)) == ["BOTH_CHANGED"]
    own.knowq("pending", "resolve", "code:BOTH_CHANGED", "--done")
    assert effects(imported("C")) == {"reconciled": 1}
    assert own.content(item).endswith("Ours")
    imported("D", status=3)
    own.knowq("pending", "resolve", "code:BOTH_CHANGED", "--send")
    assert own.content(item) == "# Runbook\nD"

    own.knowq("forget", item)
    assert (effects(imported("D")), own.titles) == ({"reconciled": 1}, [])


def test_a_teammate_who_imports_the_same_file_updates_the_same_item(ann):
    ann.git.write({"notes/a.md": "# Runbook\nA"})
    item = ann.knowq.json("import", "notes")["applied"][0]["id"]
    ann.commit()
    bob = ann.clone()
    bob.git.write({"notes/a.md": "# Runbook\nB"})
    assert effects(bob.knowq.json("import", "notes")) == {"updated": 1}
    assert bob.content(item) == "# Runbook\nB"


def test_a_file_that_cannot_be_imported_is_named_and_hides_no_other(ann):
    ann.git.write(
        {
            "in/a/README.md": "# Read me\nOne",
            "in/b/README.md": "# Read me\nTwo",
            "in/empty.md": "\n",
            "in/secret.md": f"# Key\n{TOKEN}",
            "in/conflict.md": "<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n",
            "in/large.md": "x" * 1_100_000,
            "in/id1.md": "---\nid: seven\n---\n# Seven",
            "in/id2.md": "---\nid: seven\n---\n# Eight",
        }
    )
    (ann.root / "in/wide.md").write_text("# Wide\r\nText", encoding="utf-16")
    outcome = ann.knowq("import", "in", "--json", status=3)
    assert ann.titles == ["Read me", "Read me", "Seven", "Wide"]
    causes = {"conflict": "conflict", "empty": "no text", "id2": "id", "large": "1 MB"}
    for each, (name, cause) in zip(
        outcome.json["skipped"], (causes | {"secret": "credential"}).items(), strict=True
    ):
        assert (each["path"], cause in each["cause"]) == (f"in/{name}.md", True)
    assert TOKEN not in outcome.stdout + outcome.stderr
    ann.knowq("import", "in", "nowhere", status=1)


def test_export_removes_only_its_own_unedited_files_of_known_changes(own, tmp_path):
    fresh, out = own.clone(), tmp_path / "out"
    ids = {title: own.save(title) for title in ("Retitled", "Forgotten", "Edited", "Kept")}
    own.knowq("export", out)
    for file in [*out.glob("*/edited-*"), *out.glob("*/kept-*")]:
        file.write_text(file.read_text() + " My own line.")
    assert fresh.knowq.json("export", out)["removed"] == []  # There, they are merely absent.

    own.knowq("update", ids["Retitled"], "--title", "New", "--body", "x")
    own.knowq("forget", ids["Forgotten"])
    own.knowq("forget", ids["Edited"])
    result = own.knowq.json("export", out)
    assert (len(result["removed"]), len(result["warnings"])) == (2, 2)
    names = sorted(path.name.partition("-")[0] for path in out.glob("*/*"))
    assert names == ["edited", "kept", "kept", "new"]


def test_what_the_first_release_exported_is_imported(private):
    item = "6bfdde80-679f-494c-824f-5d7ef477a270"
    front = f'id: "{item}"\ntitle: "A"\ncategory: "Decision"\ncreated: "2026-01-02T03:04:05Z"\n'
    private.git.write({"old/a.md": f'---\n{front}vault: "Gone"\n---\n\nText\n'})
    private.knowq("import", "old")
    shown = private.knowq.json("show", item)
    assert (shown["content"], shown["category"], shown["date"]) == (
        "Text\n",
        "Decision",
        "2026-01-02",
    )


def test_a_server_takes_each_file_once_as_a_plain_item(knowq, server):
    (knowq.project / "a.md").write_text("---\nstatus: draft\n---\n# Runbook\nText")
    remote = knowq.with_env(**server.environment)
    results = [effects(remote.json("import", "a.md")) for _ in range(2)]
    assert results == [{"created": 1}, {"reconciled": 1}]
    assert [text for _, _, text in server.writes] == ["# Runbook\nText"]
