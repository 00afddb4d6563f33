"""Git cannot destroy what knowq accepted, and bringing it back doubles nothing."""

import json
import os
import signal

import pytest

from knowq import Knowq
from tests.support.context import TOKEN, Context, entry
from tests.support.git import Git
from tests.support.queue import block, enqueue, queue_text

DESTROYERS = {
    "clean": [("reset", "--hard"), ("clean", "-fdx")],
    "a dropped stash": [("stash", "--all"), ("stash", "drop")],
    "a dropped commit": [("add", "--force", "."), ("commit", "-m", "x"), ("reset", "--hard", "@~")],
}


def missing(clone):
    return [(each["kind"], each["title"]) for each in clone.knowq.json("restore")["missing"]]


def found(clone, words):
    return [each["id"] for each in clone.knowq.json("search", words, "--exact")["items"]]


def run_all(git, commands):
    for command in commands:
        git(*command)


def hold_a_save(clone, title="Held", body="Text.\n```\nAn open fence"):
    clone.save(title, "The first text.")
    clone.commit()
    return clone.knowq.json("save", title, "--body", body, status=3)["key"]


@pytest.mark.parametrize("how", DESTROYERS)
def test_a_block_a_note_and_an_item_come_back_once_and_whole(ann, how):
    key = hold_a_save(ann)
    item = ann.knowq.json("save", "Fares", "--body", "Zanzibar.", status=3)["applied"][0]["id"]
    digested = ann.knowq.json("note", "decision", "Digested", "--detail", "Xylophone.")["id"]
    ann.knowq("digest")
    waiting = ann.knowq.json("note", "decision", "Waiting", "--detail", "Quokka.")["id"]
    before = {path: path.read_bytes() for path in (*ann.files, *Context(ann.root).increments)}
    held = ann.knowq.json("pending")["remaining"][0]
    run_all(ann.git, DESTROYERS[how])

    listed = ann.knowq.json("restore")
    assert {each["id"] for each in listed["missing"]} == {key, item, digested, waiting}
    assert "knowq restore" in ann.knowq("status").stdout
    assert "knowq restore" in ann.knowq("doctor", status=None).stdout
    restored = ann.knowq.json("restore", "--all")
    assert (restored["restored"], restored["missing"]) == (listed["missing"], [])

    assert ann.knowq.json("restore", "--all")["restored"] == []
    assert {path: path.read_bytes() for path in before} == before
    assert [each["key"] for each in ann.knowq.json("pending")["remaining"]] == [held["key"]]
    assert ann.knowq.json("digest")["entries"] == 1
    assert [found(ann, word) for word in ("zanzibar", "xylophone", "quokka")] == [
        [item],
        [digested],
        [waiting],
    ]
    assert "knowq restore" not in ann.knowq("status").stdout
    ann.knowq("pending", "resolve", key, "--title", "Other")
    assert ann.content(found(ann, "fence")[0]) == "Text.\n```\nAn open fence"


def test_everyday_commands_leave_the_queue_and_the_buffer_alone(knowq, git):
    knowq("save", "Before init", "--body", "Text", status=3)
    knowq("note", "decision", "Noted")
    git("add", "--all")
    assert git.staged == set()
    run_all(git, [("checkout", "--", "."), ("reset", "--hard"), ("clean", "-fd")])
    assert "Before init" in queue_text(git.folder)
    assert "Noted" in Context(git.folder).buffer.read_text()


def test_the_queue_is_ignored_by_a_repository_that_is_made_later(knowq):
    knowq("save", "Before git", "--body", "Text", status=3)
    knowq("note", "decision", "Noted")
    git = Git.init(knowq)
    git("add", "--all")
    assert git.staged == {".gitignore"}


@pytest.mark.parametrize("event", ["tool", "prompt", "session-start", None])
def test_what_an_agent_appends_is_covered_from_the_first_hook_or_command(ann, event):
    Context(ann.root).add(entry("By hand") + "Loose words\n")
    enqueue(ann.root, block("Queued", key=None), "\n### 2026-01-01 -- Cut off\n- **Operation**: cr")
    if event:
        buffer = str(Context(ann.root).buffer)
        call = {"cwd": str(ann.root), "tool_name": "Edit", "tool_input": {"file_path": buffer}}
        ann.knowq.process("hook", event, stdin=json.dumps(call))
    else:
        ann.knowq("search", "anything")
    ann.git("clean", "-fdx")
    assert missing(ann) == [("block", "Queued"), ("block", "Cut off"), ("note", "By hand")]
    ann.knowq("restore", "--all")
    assert "Loose words" in Context(ann.root).buffer.read_text()
    assert missing(ann) == []


def test_a_hook_covers_the_subproject_whose_buffer_was_written(ann):
    (inner := ann.root / "api").mkdir()
    (buffer := Context(inner).buffer).write_text(entry("Inner"))
    call = {"cwd": str(ann.root), "tool_name": "Write", "tool_input": {"file_path": str(buffer)}}
    ann.knowq.process("hook", "tool", stdin=json.dumps(call))
    buffer.unlink()
    assert (missing(ann), missing(ann.at(inner))) == ([], [("note", "Inner")])


def test_a_branch_switch_or_a_stash_is_no_loss(ann):
    ann.git("switch", "-c", "topic")
    ann.save("On topic")
    ann.knowq("note", "decision", "On topic")
    ann.knowq("digest")
    ann.commit()
    ann.git("switch", "main")
    assert missing(ann) == []
    ann.save("Stashed")
    ann.knowq("note", "decision", "Stashed")
    ann.git("stash", "--all")
    assert missing(ann) == []
    ann.git("stash", "pop")
    assert missing(ann) == []
    ann.knowq("digest")
    ann.commit()
    ann.git("rm", "-r", "knowledge", ".ai-context/increments")
    ann.commit()
    assert missing(ann) == []
    copies = ann.root / ".git/knowq/copies-1"
    assert [path for path in copies.rglob("*.md") if b"Stashed" in path.read_bytes()] == []


def test_a_digest_beside_a_stash_does_not_conflict_with_it(ann):
    for summary, then in [("One", ann.commit), ("Two", lambda: ann.git("stash")), ("Three", str)]:
        ann.knowq("note", "decision", summary)
        ann.knowq("digest")
        then()
    ann.commit()
    ann.git("stash", "pop")
    assert [Context(ann.root).count(f"- {each}\n") for each in ("One", "Two", "Three")] == [1] * 3


def test_notes_that_a_reset_took_from_a_committed_increment_keep_their_ids(ann):
    ann.knowq("note", "decision", "Committed")
    ann.knowq("digest")
    ann.commit()
    ids = [ann.knowq.json("note", "constraint", each)["id"] for each in ("Zanzibar", "Quokka")]
    ann.knowq("digest")
    ann.git("reset", "--hard")
    ann.knowq("restore", ids[0][:6])
    ann.knowq("restore", ids[1], "--discard")
    assert (found(ann, "zanzibar"), missing(ann), ann.holding("uokka")) == (ids[:1], [], [])
    assert Context(ann.root).count("- Committed") == 1


def test_a_reverted_amend_joins_what_the_item_has_gained_since(ann):
    item = ann.save("Fares", "Round once.")
    ann.commit()
    ann.knowq("amend", item, "--body", "Lost amendment.")
    ann.git("checkout", "--", ".")
    ann.knowq("amend", item, "--body", "Later amendment.")
    assert missing(ann) == [("item", "Fares")]
    ann.knowq("restore", item)
    words = ("Round once.", "Lost amendment.", "Later amendment.")
    assert ([ann.content(item).count(each) for each in words], missing(ann)) == ([1, 1, 1], [])


def test_a_reverted_update_comes_back_and_keeps_what_it_replaces(ann):
    item = ann.save("Fares", "First.")
    ann.commit()
    ann.knowq("update", item, "--body", "Second.")
    ann.git("checkout", "--", ".")
    ann.knowq("amend", item, "--body", "Meanwhile.")
    ann.knowq("restore", "--all")
    shown = ann.knowq.json("show", item, "--versions")
    assert shown["content"] == "Second."
    assert any("Meanwhile." in each["content"] for each in shown["versions"])


def test_a_removed_worktree_loses_nothing(ann):
    ann.git("worktree", "add", ann.root.parent / "tree")
    tree = ann.at(ann.root.parent / "tree")
    tree.save("In the tree")
    tree.knowq("note", "decision", "Noted there")
    tree.knowq("save", "In the tree", "--body", "Other text.", status=3)
    assert missing(ann) == []
    ann.git("worktree", "remove", "--force", tree.root)
    assert sorted(kind for kind, _ in missing(ann)) == ["block", "item", "note"]
    ann.knowq("restore", "--all")
    assert (ann.titles, len(found(ann, "noted")), missing(ann)) == (["In the tree"], 1, [])


def in_place(path, text):
    path.write_text(text)


def by_renaming(path, text):
    path.with_name("draft").write_text(text)
    path.with_name("draft").replace(path)


@pytest.mark.parametrize("save", [in_place, by_renaming])
def test_a_version_that_a_person_has_edited_replaces_its_copy(ann, save):
    context = Context(ann.root)
    ann.save("Item", "Timeouts are 30 s.")
    ann.knowq("note", "decision", "Digested: timeouts are 30 s")
    ann.knowq("digest")
    ann.knowq("save", "Item", "--body", "Held: timeouts are 30 s.", status=3)
    ann.knowq("note", "decision", "Waiting: timeouts are 30 s")
    files = [*ann.files, *context.increments, context.buffer, ann.root / "knowz-pending.md"]
    ann.git("reset")
    ann.git.commit("Other work", {"a.py": ""})
    for path in files:
        save(path, path.read_text().replace("are 30 s", "are 45 s"))
    assert missing(ann) == []
    ann.git("clean", "-fdx")
    assert len(ann.knowq.json("restore", "--all")["restored"]) == 4
    assert [("45 s" in p.read_text(), "30 s" in p.read_text()) for p in files] == [
        (True, False)
    ] * 4


def test_an_item_is_followed_when_a_person_moves_and_edits_it(ann):
    ann.save("Item", "Timeouts are 30 s.")
    [path] = ann.files
    moved = path.rename(path.with_name("timeouts.md"))
    moved.write_text(moved.read_text().replace("are 30 s", "are 45 s"))
    ann.knowq("list")
    ann.git("clean", "-fdx")
    ann.knowq("restore", "--all")
    assert (list(ann.files), "45 s" in moved.read_text()) == ([moved], True)


def test_a_similar_note_after_a_clean_is_no_edit(ann):
    for number in (1, 2):
        ann.git("clean", "-fdx")
        Context(ann.root).add(entry(f"Retries stop after {number} attempts"))
        ann.knowq("search", "retries")
    assert missing(ann) == [("note", "Retries stop after 1 attempts")]


def test_a_credential_comes_back_only_by_its_id_and_an_edit_erases_it(ann):
    context = Context(ann.root)
    context.fill(entry(f"Deploys use {TOKEN} from CI") + entry("Harmless"))
    ann.knowq("search", "deploys")
    ann.git("clean", "-fdx")
    result = ann.knowq("restore", "--all", "--json", status=3)
    [held] = result.json["missing"]
    assert (TOKEN in result.stdout, context.buffer.read_text()) == (False, entry("Harmless"))
    ann.knowq("restore", held["id"])
    context.fill(context.buffer.read_text().replace(TOKEN, "a token"))
    assert (missing(ann), ann.holding(TOKEN)) == ([], [])


def test_a_block_that_git_takes_on_its_way_to_the_vault_is_not_missing(private):
    frozen = private.knowq.arm("capture.apply.claimed", signal.SIGSTOP)
    command = private.knowq.spawn("save", "Racing", "--body", "Text")
    worker = frozen.wait()
    private.git("clean", "-fdx")
    os.kill(worker, signal.SIGCONT)
    private.knowq.finish(command)
    assert (private.titles, missing(private)) == (["Racing"], [])


def test_a_discarded_block_is_not_missing_and_leaves_no_copy(private):
    private.save("Held")
    key = private.knowq.json("save", "Held", "--body", "zanzibarplugh", status=3)["key"]
    private.knowq("pending", "resolve", key, "--discard", "--yes")
    assert (missing(private), private.holding("zanzibarplugh")) == ([], [])


@pytest.mark.parametrize("stage", ["buffer", "increment", "lost"])
@pytest.mark.parametrize("is_alone", [True, False])
def test_forget_erases_a_note_wherever_it_is(ann, stage, is_alone):
    slip = ann.knowq.json("note", "decision", "Slipplugh here", "--detail", "zanzibarplugh")["id"]
    if not is_alone:
        ann.knowq("note", "decision", "Stays")
    if stage != "buffer":
        ann.knowq("digest")
    assert found(ann, "zanzibarplugh") == [slip]
    if stage == "lost":
        ann.git("reset", "--hard")
    assert ann.knowq.json("forget", slip[:8])["title"] == "Slipplugh here"
    ann.knowq("restore", "--all")
    assert len(found(ann, "stays")) == (not is_alone)
    files = [path for path in (ann.root / ".ai-context").rglob("*") if path.is_file()]
    assert [path for path in files if "plugh" in path.name + path.read_text()] == []
    assert "plugh" not in ann.git("diff", "--cached")
    if stage != "lost" or is_alone:  # Else the others' copy keeps the file's name.
        assert [path for path in ann.holding("lipplugh") if ann.root in path.parents] == []
    assert (ann.holding("zanzibarplugh"), missing(ann)) == ([], [])


@pytest.mark.parametrize("was_committed", [True, False])
def test_the_next_commit_takes_no_staged_version_of_a_forgotten_item(ann, was_committed):
    item = ann.save("Item", "Harmless.")
    if was_committed:
        ann.commit()
    ann.knowq("amend", item, "--body", "zanzibarplugh")
    ann.git("add", "-A")
    ann.knowq("forget", item)
    assert ann.git("ls-files", "knowledge") == ""


def test_restore_names_a_wrong_id_and_wrong_options(ann):
    assert "no-such" in ann.knowq("restore", "no-such", status=1).stderr
    assert "--all" in ann.knowq("restore", "--discard", status=2).stderr
    assert Knowq(ann.root).restore().missing == []
