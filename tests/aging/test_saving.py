"""An item's files and predecessors, on their way through the queue and into each type of vault."""

import pytest

from knowq.capture.mutation import read_mutation
from knowq.capture.queue.blocks import parse_queue
from knowq.project.root import Project
from knowq.project.settings import load_options
from knowq.setup.sharing import choose_english_labels
from tests.support.queue import block, codes, enqueue, queue_text, write_vaults


def save(knowq, title, body, *options):
    return knowq.json("save", title, "--body", body, *options)["applied"][0]["id"]


def test_they_survive_a_repeat_an_export_and_sharing(team, tmp_path):
    knowq = team.knowq
    knowq("init")
    team.add("pay/a, b.py")
    note = team.note("Round up")
    old = save(knowq, "Rounding", "Round down.", "--supersedes", note[:6])
    options = ("--supersedes", old, "--file", "pay/a, b.py")
    new = save(knowq, "Rounding", "Round to even.", *options)
    team.change("pay/a, b.py")
    assert save(knowq, "Rounding", "Round to even.", *options) == new
    assert team.show(new)["commits_since"] == 1
    again = knowq.json("save", "Rounding", "--body", "Round down.", "--supersedes", note)
    assert f"{new} has superseded it" in again["warnings"][0]

    knowq("export", tmp_path / "backup")
    (tmp_path / "restored").mkdir()
    restored = knowq.at(tmp_path / "restored")
    restored("init")
    restored("import", tmp_path / "backup")
    knowq("init", "--shared")
    team.share()

    for reader in (restored, team.clone().knowq):
        assert reader.json("show", old)["superseded_by"] == [new]
        assert reader.json("show", new)["files"] == ["pay/a, b.py"]
    assert team.clone().show(note)["superseded_by"] == [new]
    assert load_options(Project(team.git.folder)).digest.labels == "en"


def test_a_folder_item_has_them_in_its_front_matter_whoever_flushes(team):
    team.knowq("init", "--shared")
    old = team.note("Round up")
    team.git.commit("Start")
    clone, files = team.clone(), []
    fields = f'- **Knowq Files**: b.py, `a.py`\n- **Knowq Supersedes**: ["{old}"]\n- **Payload**'
    for each, name in ((team, "Ana"), (clone, "Bo")):
        enqueue(
            each.git.folder,
            block("Rounding", "Even.", vault="Team Knowledge").replace("- **Payload**", fields),
        )
        each.knowq.with_env(KNOWQ_AUTHOR=name)("flush")
        files += [(p.name, p.read_text()) for p in (each.git.folder / "knowledge").iterdir()]

    assert files[0] == files[1]
    assert "files:\n  - a.py\n  - b.py\nsupersedes:\n" in files[0][1]
    assert team.show(old)["status"] == "superseded"


def test_superseding_one_of_two_twins_retires_the_one_that_is_shown(team):
    team.knowq("init", "--shared")
    team.git.commit("Start")
    clone, ids = team.clone(), []
    for each, day in ((team, "01"), (clone, "02")):
        text = block("Rounding", "Up.", vault="Team Knowledge", stamp=f"2026-03-{day}T10:00:00Z")
        enqueue(each.git.folder, text)
        ids.append(each.knowq.json("flush")["applied"][0]["id"])
    hidden = clone if ids[1] > ids[0] else team
    hidden.note("Round to even", "--supersedes", max(ids))
    team.git.commit("Ours")
    clone.git.commit("Theirs")
    team.git("pull", "--no-rebase", clone.git.folder)

    assert [each["status"] for each in team.knowq.json("list")["items"]] == ["superseded"]


def test_the_same_text_with_other_files_is_held_and_an_update_adds_them(knowq):
    knowq("init")
    first = save(knowq, "Rounding", "Even.", "--file", "a.py")

    held = knowq.json("save", "Rounding", "--body", "Even.", "--file", "b.py", status=3)

    assert codes(held) == ["AMBIGUOUS_MATCH"]
    assert '- **Knowq Files**: ["b.py"]\n' in queue_text(knowq.project)
    knowq("pending", "resolve", held["key"], "--update", first)
    assert knowq.json("show", first)["files"] == ["a.py", "b.py"]


def test_other_tools_fields_stay_content_and_a_broken_list_is_held():
    def read(field):
        text = block("Title", "Text").replace("- **Payload**", f"{field}\n- **Payload**")
        return read_mutation(parse_queue(text).blocks[0])

    assert read("- **Files**: a.py").payload == "- **Files**: a.py\n\nText"
    assert read('- **Knowq Files**: ["a.py"').code == "BAD_REFERENCES"


def test_knowz_keeps_them_as_text_and_a_note_can_supersede_its_item(knowq, server):
    remote = knowq.with_env(**server.environment)

    saved = remote.json("save", "Rounding", "--body", "Round up.", "--file", "a.py")

    item = saved["applied"][0]["id"]
    assert server.items[item]["content"] == "Round up.\n\nFiles: a.py"
    assert "Knowz has no fields" in saved["warnings"][0]
    assert remote.json("save", "Rounding", "--body", "Round up.", "--file", "a.py")["reconciled"]
    server.items[item]["isIndexed"] = True
    remote("note", "decision", "To even", "--supersedes", item)
    found = remote.json("search", "Round up")["items"]
    assert [(e["title"], e["status"]) for e in found] == [
        ("To even", "current"),
        ("Rounding", "superseded"),
    ]


def test_imported_adrs_still_find_each_other(knowq, tmp_path):
    (tmp_path / "0001-up.md").write_text("# 1. Up\n\nStatus: Superseded by [2](0002-even.md)\n")
    (tmp_path / "0002-even.md").write_text("# 2. To even\n\nStatus: Accepted\n")
    write_vaults(knowq.project, Team="local:default")

    knowq("import", tmp_path / "0001-up.md", tmp_path / "0002-even.md")

    assert [each["title"] for each in knowq.json("search", "up")["items"]] == [
        "2. To even",
        "1. Up",
    ]


@pytest.mark.parametrize(
    ("before", "labels"),
    [
        ('search = []\r\n[routing]\r\ncode = "Team"', "en"),
        ("[digest] # ours\nstage = false\n", "en"),
        ("digest.stage = false\n", "en"),
        ('[digest]\nlabels = "zh"\n', "zh"),
    ],
)
def test_sharing_chooses_english_labels_unless_the_project_has_chosen(project, before, labels):
    (project / "knowq.toml").write_bytes(before.encode())

    choose_english_labels(Project(project))

    assert load_options(Project(project)).digest.labels == labels
    assert set(before.splitlines()) <= set((project / "knowq.toml").read_text().splitlines())
