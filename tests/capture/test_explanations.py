"""Each message names the real cause, and a fix that works."""

import threading

from knowq.capture.survey import holds_file
from knowq.project.root import Project
from tests.capture.support import amend, content, save, titles
from tests.support.knowz import Mishap
from tests.support.queue import LOCAL, block, codes, enqueue, queue_text, write_vaults
from tests.support.waiting import wait_until


def test_a_save_leads_with_its_own_outcome_whatever_else_is_held(local):
    enqueue(local.project, block("Old", vault="Nowhere"))
    words = local("save", "New", "--body", "Text", status=3).stdout
    assert words.startswith("Saved: created ") and "Other blocks in the queue: 1 held." in words
    assert local("save", "New", "--body", "Text", status=3).stdout.startswith("Already applied")
    assert local("save", "New", "--body", "Other", status=3).stdout.startswith("Not saved yet")


def test_keyless_blocks_are_counted_once(local):
    enqueue(local.project, *(block(f"Item {n}", key=None) for n in range(3)))
    assert local("flush").stdout.startswith("Flush: 3 created.\n")


def test_a_taken_title_can_update_its_item_or_take_another(local):
    item = save(local, "Timeouts", "10 s")
    held = local("save", "Timeouts", "--body", "30 s", "--key", "k", status=3).stdout
    assert all(words in held for words in (item, "--update ID", "--title NEW", "a second item"))
    assert local.json("pending", "resolve", "k", "--update", item)["updated"] == 1
    assert content(local, item) == "30 s"
    assert local.json("save", "Timeouts", "--body", "30 s", "--key", "k")["reconciled"] == 1

    local("save", "Timeouts", "--body", "5 s for DNS", "--key", "dns", status=3)
    assert local.json("pending", "resolve", "dns", "--title", "DNS -- timeouts")["created"] == 1
    assert titles(local) == ["DNS -- timeouts", "Timeouts"]


def test_an_amend_is_on_disk_before_any_server_is_asked(remote, server):
    write_vaults(remote.project, Team=server.vault, Other=server.other_vault)
    item = server.add_item("One", "old", server.other_vault)
    server.next_call("initialize", Mishap(wait_for=(release := threading.Event()), drop=True))
    command = remote.spawn("amend", item, "--body", "Precious", "--json")
    try:
        wait_until(lambda: server.calls, "the first call")
        assert "Precious" in queue_text(remote.project)
    finally:
        release.set()
    assert remote.finish(command).json["applied"][0]["vault"] == "Other"


def test_an_earlier_flush_that_ends_later_keeps_the_reasons_of_blocks_it_never_saw(remote, server):
    write_vaults(remote.project, Team=server.vault, Mine=LOCAL)
    remote("save", "Timeouts", "--body", "10 s", "--vault", "Mine")
    enqueue(remote.project, block("Slow"))
    release = threading.Event()
    server.next_call("create_knowledge", Mishap(applied=True, wait_for=release))
    earlier = remote.json("flush", "--no-wait")["job_id"]
    try:
        wait_until(lambda: server.call_counts()["create_knowledge"], "the write")
        remote("save", "Timeouts", "--body", "30 s", "--vault", "Mine", "--key", "k", status=3)
    finally:
        release.set()
    assert remote.json("jobs", "wait", earlier, status=None)["created"] == 1

    assert codes(remote.json("pending")) == ["AMBIGUOUS_MATCH"]
    remote("pending", "resolve", "k", "--title", "Longer timeouts")
    assert not holds_file(Project(remote.project)).exists()


def test_an_earlier_flush_that_ends_later_does_not_hide_that_a_write_is_in_doubt(remote, server):
    write_vaults(remote.project, Team=server.vault, Other=server.other_vault)
    change = block("change", operation="amend", item=server.add_item("One", "old"), vault="Other")
    enqueue(remote.project, block("Slow"), change)
    release = threading.Event()
    server.next_call("create_knowledge", Mishap(applied=True, wait_for=release))
    server.next_call("amend_knowledge", Mishap(http_status=403), Mishap(applied=True, drop=True))
    earlier = remote.json("flush", "--no-wait")["job_id"]

    def states():
        return {each["state"] for each in remote.json("jobs", "show", earlier)["steps"]}

    try:
        wait_until(lambda: "create_knowledge" in dict(server.calls), "the slow write")
        wait_until(lambda: "failed" in states(), "the amend to be refused")
        remote("save", "Quick", "--body", "Text", "--vault", "Other", status=3)
    finally:
        release.set()
    remote("jobs", "wait", earlier, status=3)

    assert codes(remote.json("pending")) == ["OUTCOME_UNKNOWN"]


def test_a_change_is_sent_if_the_block_that_held_it_up_left_during_the_flush(remote, server):
    item, release = server.add_item("One", "old"), threading.Event()
    queue = enqueue(remote.project, first := amend(item), amend(item, "Then this.", "later"))
    server.next_call("amend_knowledge", Mishap(http_status=403, wait_for=release))
    remote("flush", "--no-wait")
    try:
        wait_until(lambda: "amend_knowledge" in dict(server.calls), "the first write")
        queue.write_text(queue.read_text().replace(first, ""))
    finally:
        release.set()

    wait_until(lambda: "Then this." not in queue.read_text(), "the later change to leave")
    assert [text for _, _, text in server.writes] == ["Then this."]


def test_a_flushed_block_replays_as_done_although_it_now_counts_as_a_credential(local):
    """As after an upgrade that knows more kinds of credential."""
    secret = block("Database", "Connect to postgres://shop:Tr0ub4dor3@db.internal/shop")
    enqueue(local.project, secret)
    assert codes(local.json("flush", status=3)) == ["LIKELY_CREDENTIAL"]
    local("pending", "resolve", "key:Database", "--send")
    enqueue(local.project, secret)
    assert local.json("flush")["reconciled"] == 1
    assert (titles(local), "Tr0ub4dor3" in queue_text(local.project)) == (["Database"], False)
