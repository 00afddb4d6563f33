"""`knowq pending resolve`, on a local vault."""

import pytest

from tests.capture.support import content, save, titles
from tests.support.queue import block, codes, enqueue, queue_text


def test_the_same_title_with_other_content_is_held_until_sent_anyway(local):
    original = save(local, "Notes", "Monday")
    result = local.json("save", "Notes", "--body", "Tuesday", "--key", "k", status=3)
    assert codes(result) == codes(local.json("pending")) == ["AMBIGUOUS_MATCH"]
    assert content(local, original) == "Monday"
    assert local.json("pending", "resolve", "k", "--send")["created"] == 1


def test_blocks_can_be_superseded_or_marked_done(local):
    enqueue(local.project, block("a"), block("b"))
    local("pending", "resolve", "key:a", "--supersede", "--reason", "Withdrawn")
    result = local.json("pending", "resolve", "key:b", "--done")
    assert (result["superseded"], result["reconciled"]) == (1, 1)
    enqueue(local.project, block("b"))
    assert local.json("flush")["reconciled"] == 1
    assert titles(local) == []


def test_resolving_deletes_only_the_block_that_was_named_and_says_which(local):
    enqueue(local.project, block("a", key="same"), block("b", key="same"))
    before = queue_text(local.project)
    assert "line:5, line:15" in local("pending", "resolve", "same", "--done", status=1).stderr
    assert queue_text(local.project) == before
    assert "line 5: a" in local("pending", "resolve", "line:5", "--done").stderr
    assert titles(local) == ["b"]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("### 2026-08-06 -- Only prose\n\nNo fields.\n\n---\n", "--supersede"),
        (f"<<<<<<< HEAD{block('a')}======={block('b')}>>>>>>> theirs\n", "--discard"),
    ],
    ids=["no block", "conflict"],
)
def test_resolving_refuses_what_only_an_editor_can_mend(local, text, flag):
    enqueue(local.project, text)
    line = local.json("pending")["remaining"][-1]["line"]
    local("pending", "resolve", f"line:{line}", flag, "--yes", status=1)
    assert queue_text(local.project).endswith(text)


def test_discarding_one_of_two_equal_blocks_keeps_the_other(local):
    enqueue(local.project, block("a", vault="Nowhere"), block("a", vault="Nowhere"))
    local("pending", "resolve", "line:5", "--discard", "--yes")
    assert queue_text(local.project).count("###") == 1


def test_rekeying_does_not_apply_a_finished_change_again(local):
    item = save(local, "Log", "start")
    done, new = (block("x", text, operation="amend", item=item) for text in ("<X>", "<Y>"))
    enqueue(local.project, done)
    local("amend", item, "--body", "<between>")
    enqueue(local.project, done, new)
    local("pending", "resolve", "key:x", "--rekey")
    assert [content(local, item).count(each) for each in ("<X>", "<Y>")] == [1, 1]


@pytest.mark.parametrize("junk", ['{"holds": null}', '{"holds": {"x": ["what", "", ""]}}', "["])
def test_damaged_holds_cost_only_their_explanations(local, junk):
    local("amend", "gone", "--body", "x", status=3)
    (local.project / ".knowq" / "holds.json").write_text(junk)
    assert len(local.json("pending")["ready"]) == 1
