"""A folder vault in real clones, branches and worktrees."""

import os
import re
import signal

from tests.support.queue import block, codes, enqueue

TEAM = "Team Knowledge"


def flush(clone, *blocks, status=0):
    enqueue(clone.root, *blocks)
    return clone.knowq.json("flush", status=status)


def amend(item, text, **fields):
    return block(text, text, operation="amend", item=item, vault=TEAM, **fields)


def test_a_second_clone_finds_what_the_first_saved_and_both_merge(ann):
    bob = ann.clone()
    fares, _ = ann.save("Fares are whole cents", "Round once."), bob.save("Deploys wait")
    ann.commit()
    bob.commit()
    bob.pull(ann)
    assert bob.titles == ["Deploys wait", "Fares are whole cents"]
    assert [each["id"] for each in bob.knowq.json("search", "cents")["items"]] == [fares]
    assert bob.content(fares) == "Round once."
    assert bob.git("status", "--porcelain") == ""


def test_two_clones_that_flush_one_block_write_the_same_bytes(ann):
    bob, create = ann.clone(), block("Fares", vault=TEAM)
    for clone in (ann, bob):
        item = flush(clone, create)["applied"][0]["id"]
        assert flush(clone, amend(item, "Coaches too."))["amended"] == 1
        clone.commit()
    bob.pull(ann)
    assert [path.read_bytes() for path in bob.files] == [path.read_bytes() for path in ann.files]
    assert bob.content(item).count("Coaches too.") == 1


def test_one_capture_saved_in_two_clones_is_one_item_until_it_is_forgotten(ann):
    bob = ann.clone()
    ids = [
        flush(clone, block("Fares", vault=TEAM, stamp=f"2026-01-0{day}"))["applied"][0]["id"]
        for day, clone in enumerate((ann, bob), 1)
    ]
    ann.commit()
    bob.commit()
    bob.pull(ann)
    assert (len(bob.files), bob.titles) == (2, ["Fares"])
    assert bob.content(ids[0]) == bob.content(ids[1])
    bob.knowq("update", ids[0], "--body", "Fares have changed.")
    assert [each["id"] for each in bob.knowq.json("search", "fares")["items"]] == ids[:1]
    bob.knowq("forget", ids[0])
    assert bob.files == []


def test_a_teammates_replay_applies_nothing_twice_and_revives_nothing(ann):
    creates = [block(title, vault=TEAM) for title in ("Kept", "Dropped")]
    item = flush(ann, *creates)["applied"][0]["id"]
    changes = [amend(item, "First."), amend(item, "Second.", key=None)]
    flush(ann, *changes)
    ann.knowq("update", item, "--title", "Retitled", "--body", "Replaced.")
    ann.commit()
    dropped, kept = ann.files
    ann.git("rm", dropped)
    ann.git("mv", kept, "knowledge/moved.md")
    ann.commit()

    bob = ann.clone()
    result = flush(bob, *creates, *changes)
    assert (result["reconciled"], bob.git("status", "--porcelain")) == (4, "")
    assert f"git log --all -- knowledge/{dropped.name}" in result["warnings"][0]
    other = block("Other", key="key:Kept", vault=TEAM)
    assert codes(flush(bob, other, status=3)) == ["IDEMPOTENCY_KEY_COLLISION"]


def test_one_amends_while_the_other_renames(ann):
    item = ann.save("Fares", "Round once.")
    ann.commit()
    bob = ann.clone()
    ann.knowq("amend", item, "--body", "At display.")
    assert re.findall(r"(?m)^-[^-].*", ann.git("diff")) == []  # It only adds lines.
    ann.commit()
    (bob.root / "knowledge/money").mkdir()
    bob.git("mv", bob.files[0], "knowledge/money/fares.md")
    bob.commit()
    bob.pull(ann)
    bob.knowq("amend", item, "--body", "Never before.")
    assert re.findall("At display|Never before", bob.content(item)) == [
        "At display",
        "Never before",
    ]
    assert (bob.files, bob.titles) == ([], ["Fares"])


def test_two_amends_of_one_item_conflict_and_are_reported_until_resolved(ann):
    item, _ = ann.save("Fares"), ann.save("Other")
    ann.commit()
    bob, anns = ann.clone(), amend(item, "Ann's view.")
    flush(ann, anns)
    flush(bob, amend(item, "Bob's view."))
    ann.commit()
    bob.commit()
    assert "CONFLICT" in bob.pull(ann, check=False)

    listed = bob.knowq.json("list")
    assert [each["title"] for each in listed["items"]] == ["Other"]
    reports = [
        listed["warnings"][0],
        bob.knowq("show", item, status=1).stderr,
        bob.knowq("vaults").stdout,
        bob.knowq("doctor", status=None).stdout,
    ]
    assert all(re.search(r"knowledge/fares-.*unresolved git conflict", each) for each in reports)
    assert codes(bob.knowq.json("amend", item, "--body", "Third.", status=3)) == ["UNREADABLE_FILE"]

    file = bob.files[0]
    file.write_text(re.sub(r"(?m)^[<=>]{7}.*\n", "", file.read_text()))
    result = flush(bob, anns)
    assert (result["amended"], result["reconciled"]) == (1, 1)
    assert sorted(re.findall(r"Ann's|Bob's|Third", bob.content(item))) == [
        "Ann's",
        "Bob's",
        "Third",
    ]


def test_a_save_is_written_again_on_another_branch_but_a_replay_says_where_it_went(ann):
    replayed = block("Replayed", vault=TEAM)
    ann.git("switch", "-c", "topic")
    ann.save("Fares")
    flush(ann, replayed)
    ann.commit()
    ann.git("switch", "main")
    assert ann.titles == []

    result = flush(ann, replayed)
    assert (result["reconciled"], ann.files) == (1, [])
    assert "on another branch" in result["warnings"][0]
    assert ann.knowq.json("save", "Fares", "--body", "Text.")["created"] == 1
    ann.commit()
    ann.git("merge", "--no-edit", "topic")
    ann.git("branch", "-D", "topic")
    assert ann.titles == ["Fares", "Replayed"]


def test_git_clean_destroys_no_only_copy_and_a_commit_releases_the_copy(ann):
    replayed = block("Fares", "zanzibar", vault=TEAM)
    flush(ann, replayed)
    [file] = ann.files
    written = file.read_bytes()
    ann.git("clean", "-fdx")

    assert "`knowq restore` has a copy" in flush(ann, replayed)["warnings"][0]
    ann.knowq("restore", "--all")
    assert (ann.files, file.read_bytes()) == ([file], written)
    ann.commit()
    ann.save("Next")
    assert [path.name[:4] for path in ann.root.glob(".git/knowq/copies-1/**/knowledge/*")] == [
        "next"
    ]


def test_the_short_id_that_the_brief_shows_names_an_item_to_change(ann):
    item = ann.save("Fares")
    key = ann.knowq.json("save", "Fares", "--body", "Cents.", status=3)["key"]
    ann.knowq("pending", "resolve", key, "--update", item[:8])
    ann.knowq("amend", item[:8], "--body", "Whole ones.")
    assert ann.content(item).startswith("Cents.") and ann.content(item).endswith("Whole ones.")


def test_a_worktree_has_its_own_files(ann):
    item = ann.save("Shared")
    ann.commit()
    ann.git("worktree", "add", ann.root.parent / "tree")
    tree = ann.at(ann.root.parent / "tree")
    for checkout in (ann, tree):
        assert checkout.knowq.json("save", "In both", "--body", "x")["created"] == 1
    tree.knowq("amend", item, "--body", "Only in the tree.")
    own = tree.save("Tree's own")
    assert (ann.titles, ann.content(item)) == (["In both", "Shared"], "Text.")
    assert tree.titles == ["In both", "Shared", "Tree's own"]
    ann.git("worktree", "remove", "--force", tree.root)
    assert {each["id"] for each in ann.knowq.json("restore")["missing"]} == {item, own}
    ann.knowq("forget", own)
    assert ann.holding("Tree's own") == []


def test_a_file_that_git_swaps_during_a_write_is_not_overwritten(ann):
    item = ann.save("Fares", "Before.")
    fault = ann.knowq.arm("capture.drafted", signal.SIGSTOP)
    command = ann.knowq.spawn("amend", item, "--body", "Added.")
    worker = fault.wait()
    [file] = ann.files
    file.write_text(file.read_text().replace("Before.", "Pulled."))
    os.kill(worker, signal.SIGCONT)
    ann.knowq.finish(command)
    assert re.findall(r"Before|Pulled|Added", ann.content(item)) == ["Pulled", "Added"]


def test_a_worker_killed_before_its_renames_leaves_nothing_for_git_to_take(ann):
    fault = ann.knowq.arm("capture.drafted")
    result = flush(ann, *(block(f"Item {n}", vault=TEAM) for n in range(20)))
    fault.wait()
    assert (result["created"], len(list((ann.root / "knowledge").iterdir()))) == (20, 20)


def test_forget_erases_every_copy_and_says_that_git_keeps_one(ann):
    ann.save("Keep")
    ann.save("Slipquux", "zanzibarquux")
    ann.files[1].unlink()
    item = ann.save("Slipquux", "zanzibarquux")
    ann.knowq("update", item, "--body", "xylophonequux")
    assert ann.knowq.json("search", "xylophonequux")["items"]
    assert "git's history keeps a copy" in ann.knowq("forget", item).stdout
    assert (ann.holding("quux"), ann.titles) == ([], ["Keep"])


def test_a_conflict_inside_a_documents_fence_is_no_example(ann):
    name, text = "knowledge/ports.md", "# Ports\n\n```\n{}\n```\n"
    ann.git.commit("Ports", {name: text.format(80)})
    bob = ann.clone()
    ann.git.commit("Ann's", {name: text.format(81)})
    bob.git.commit("Bob's", {name: text.format(82)})
    bob.pull(ann, check=False)
    assert "unresolved git conflict" in bob.knowq("show", name, status=1).stderr
