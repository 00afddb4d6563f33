"""Flushes into the local vault and, where `own` is used, into a folder vault too."""

import os
import signal
import sqlite3
from pathlib import Path

import pytest

from knowq.project.root import Project
from tests.capture.support import content, save, titles
from tests.support.queue import LOCAL, block, codes, enqueue, queue_text, write_vaults
from tests.support.waiting import wait_until

QUEUES = Path(__file__).parents[2] / "vectors" / "capture" / "queues"
TOKEN = "ghp_" + "a1B2" * 9


def test_an_item_is_created_amended_and_updated_with_its_versions_kept(own):
    item = save(own, "Cut-off", "Boarding closes at 15 minutes.\n")
    assert own.json("amend", item, "--body", "Coaches: 30.")["amended"] == 1
    before, heading, note = content(own, item).rsplit("\n", 2)
    assert (before, note) == ("Boarding closes at 15 minutes.\n\n", "Coaches: 30.")
    assert heading.startswith("**Amended 20")

    assert own.json("update", item, "--body", "20 minutes.")["updated"] == 1
    shown = own.json("show", item, "--versions")
    assert (shown["title"], shown["content"], len(shown["versions"])) == (
        "Cut-off",
        "20 minutes.",
        2,
    )
    assert shown["versions"][0]["content"] == "Boarding closes at 15 minutes.\n"
    assert own.json("search", "coaches")["items"] == []
    assert "###" not in queue_text(own.project)


def test_an_awkward_body_comes_back_exactly(own):
    body = f"\n  lead \r\n---\n```\nunclosed{block('fake')}<<<<<<< HEAD\n\x1b[2J\n"
    item = save(own, "Awkward", body)
    assert content(own, item) == body
    assert titles(own) == ["Awkward"]
    assert "\x1b" not in own("show", item).stdout


def test_the_same_save_twice_makes_one_item(own):
    save(own, "Once", "Text")
    assert own.json("save", "Once", "--body", "Text")["reconciled"] == 1
    assert own.json("save", "once", "--body", "Text", "--key", "another")["reconciled"] == 1
    assert titles(own) == ["Once"]


@pytest.mark.parametrize("retitle", [[], ["--title", "Deadline"]], ids=["same title", "retitled"])
def test_saving_a_text_that_its_item_has_lost_is_held_with_the_choice(own, retitle):
    item = save(own, "Cut-off", "15 minutes.")
    own("amend", item, "--body", "Also for coaches.")
    assert own.json("save", "Cut-off", "--body", "15 minutes.")["reconciled"] == 1
    for choice, items in ((["--update", item], 1), (["--send"], 2)):
        own("update", item, "--body", "15 minutes. Not any more.", *retitle)
        held = own.json("save", "Cut-off", "--body", "15 minutes.", status=3)
        assert codes(held) == ["CHANGED_SINCE"] and item in held["remaining"][0]["detail"]
        [applied] = own.json("pending", "resolve", held["key"], *choice)["applied"]
        assert (content(own, applied["id"]), len(titles(own))) == ("15 minutes.", items)


def test_a_forgotten_text_is_saved_anew_but_no_replay_brings_it_back(own):
    item = save(own, "Once", "Text")
    key = own.json("save", "Once", "--body", "Text")["key"]
    again = block("Once", "Text", key=key, stamp="2026-02-02")
    enqueue(own.project, again)
    own("flush")
    own("forget", item)
    enqueue(own.project, again)
    assert (own.json("flush")["reconciled"], titles(own)) == (1, [])
    assert (own.json("save", "Once", "--body", "Text")["created"], titles(own)) == (1, ["Once"])


def test_a_finished_key_cannot_carry_other_content(own):
    save(own, "A", "one", "--key", "k")
    result = own.json("save", "B", "--body", "two", "--key", "k", status=3)
    assert codes(result) == ["IDEMPOTENCY_KEY_COLLISION"]
    assert own.json("pending", "resolve", "k", "--rekey")["created"] == 1


def test_going_back_to_earlier_content_is_a_change_but_a_replay_is_not(own):
    item = save(own, "Limit", "start")

    def update(text, day):
        enqueue(
            own.project,
            block("Limit", text, key=None, operation="update", item=item, stamp=f"2026-01-0{day}"),
        )
        return own.json("flush")["updated"]

    assert [update("A", 1), update("B", 2), update("A", 3), update("B", 2)] == [1, 1, 1, 0]
    assert content(own, item) == "A"
    own("update", item, "--body", "Under another key")
    assert [update("A", 3), update("A", 4), update("A", 5)] == [0, 1, 0]
    assert content(own, item) == "A"
    assert [own.json("amend", item, "--body", x)["amended"] for x in "5959"] == [1, 1, 1, 1]
    assert own.json("amend", item, "--body", "9")["reconciled"] == 1


def test_a_missing_item_is_never_created(own):
    for operation in ("amend", "update"):
        result = own.json(operation, f"no-{operation}", "--body", "x", status=3)
    assert codes(result) == ["MISSING_AMEND_TARGET", "MISSING_UPDATE_TARGET"]
    assert titles(own) == []


def test_a_held_change_stops_later_ones_to_its_item(local):
    item = save(local, "Order", "start")
    changes = [("first", "Nowhere"), ("second", "Team")]
    enqueue(
        local.project, *(block(t, t, operation="update", item=item, vault=v) for t, v in changes)
    )
    assert codes(local.json("flush", status=3)) == ["UNRESOLVED_VAULT", "BEHIND_HELD_BLOCK"]
    assert local.json("pending", "resolve", "key:first", "--vault", "team")["updated"] == 2
    assert content(local, item) == "second"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_what_stays_in_the_queue_keeps_its_bytes(local, encoding):
    write_vaults(local.project, **{"Ferry Engineering": LOCAL})
    superseded = (QUEUES / "08-g4-superseded.md").read_text()
    malformed = (QUEUES / "12-malformed.md").read_text()
    healthy = malformed[
        malformed.index("### 2026-08-08T08:06") : malformed.index("### 2026-08-08T08:07")
    ]
    kept = superseded[: superseded.index("### 2026-08-05 21")]
    queue = local.project / "knowz-pending.md"

    def as_saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    queue.write_bytes(as_saved(superseded + malformed[malformed.index("###") :]))
    result = local.json("flush", status=3)
    assert (result["created"], result["superseded"], len(result["remaining"])) == (2, 1, 7)
    left = kept + malformed[malformed.index("###") :].replace(healthy, "")
    assert queue.read_bytes() == as_saved(left)

    # A new block must not pass for the end of the cut-off one before it.
    assert local.json("save", "超时", "--body", "x", status=3)["created"] == 1
    assert queue.read_bytes().startswith(as_saved(left))


def test_a_retry_group_runs_once_and_a_collision_not_at_all(local):
    write_vaults(local.project, **{"Ferry Engineering": LOCAL})
    enqueue(local.project, (QUEUES / "09-g4-retry-and-collision.md").read_text())
    [held] = local.json("flush", status=3)["remaining"]
    assert titles(local) == ["Decision: QR boarding passes"]
    assert queue_text(local.project).count("###") == 2

    local("pending", "resolve", f"line:{held['line']}", "--discard", status=1)
    local("pending", "resolve", f"line:{held['line']}", "--discard", "--yes")
    [bicycle] = local.json("flush")["applied"]
    assert content(local, bicycle["id"]) == "Bicycles pay half the adult fare."


def test_a_malformed_change_is_not_overtaken(local):
    item = save(local, "Rate", "start")
    broken, later = "v1\0", "v2"
    queue = enqueue(
        local.project,
        *(block("Rate", x, key=x[:2], operation="update", item=item) for x in (broken, later)),
    )
    assert codes(local.json("flush", status=3)) == ["BAD_ENCODING", "BEHIND_HELD_BLOCK"]
    queue.write_text(queue.read_text().replace("\0", ""))
    local("flush")
    assert content(local, item) == "v2"


@pytest.mark.parametrize("key", [TOKEN.encode(), b"caf\xe9"], ids=["credential", "not UTF-8"])
def test_a_blockers_key_is_masked_in_the_holds_behind_it(local, key):
    changes = (block(title, operation="amend", item="some-item") for title in "ab")
    queue = enqueue(local.project, *changes)
    queue.write_bytes(queue.read_bytes().replace(b"key:a", key))
    assert codes(local.json("flush", status=3))[1] == "BEHIND_HELD_BLOCK"
    assert key not in (local.project / ".knowq" / "holds.json").read_bytes()


def test_any_copy_of_a_keyless_retry_is_a_replay(own):
    item = save(own, "Rate", "start")
    first, retry = (
        block("Rate", "v1", key=None, operation="update", item=item, stamp=f"2026-01-01 10:0{n}")
        for n in (0, 5)
    )
    enqueue(own.project, first, retry)
    own("update", item, "--body", "v2")
    enqueue(own.project, retry)
    assert (own.json("flush")["reconciled"], content(own, item)) == (1, "v2")


def test_a_title_that_the_queue_would_ignore_is_refused(local):
    item = save(local, "Policy", "Old\n- **Queue Status**: superseded")
    local("update", item, "--title", "Update: policy", "--body", "New", status=2)
    assert content(local, item) == "Old\n- **Queue Status**: superseded"


def write_legacy(project):
    legacy = project / "knowzcode" / "pending_captures.md"
    legacy.parent.mkdir()
    legacy.write_text((QUEUES / "03-g1-undelimited-legacy.md").read_text())
    return legacy


def test_legacy_blocks_get_their_keys_in_the_root_queue_before_any_vault_call(knowq):
    legacy = write_legacy(knowq.project)
    enqueue(knowq.project, block("keyless", key=None))
    result = knowq.json("flush", status=3)
    assert (result["migrated"], codes(result)) == (3, ["UNRESOLVED_VAULT"] * 3)
    assert "knowz-pending.md" in legacy.read_text()
    assert "###" not in legacy.read_text()
    text = queue_text(knowq.project)
    assert text.count("**Idempotency Key**: knowq:derived:") == text.count("**Payload**") == 3
    assert "- **Intent**: Phase 1A" in text
    assert knowq.json("flush", status=3)["migrated"] == 0
    assert queue_text(knowq.project) == text


@pytest.mark.parametrize(
    "point",
    [
        "capture.keyed",
        "capture.copied",
        "capture.moved",
        "capture.sent",
        "capture.confirmed",
        "capture.cleanup",
    ],
)
def test_a_worker_killed_at_any_step_loses_and_doubles_nothing(own, point):
    item = save(own, "Target", "start")
    legacy = write_legacy(own.project)
    enqueue(own.project, block("delta", "One more.", key=None, operation="amend", item=item))
    fault = own.arm(point)
    result = own.json("flush")
    fault.wait()
    assert (result["created"], result["amended"], len(titles(own))) == (2, 1, 3)
    assert content(own, item).count("One more.") == 1
    assert "###" not in queue_text(own.project) + legacy.read_text()


def test_a_dry_run_changes_nothing_and_needs_no_redis(own):
    write_legacy(own.project)
    enqueue(own.project, block("a", key=None), block("b", operation="amend", item="gone"))
    before = {path: path.is_file() and path.read_bytes() for path in own.project.rglob("*")}
    result = own.with_env(KNOWQ_REDIS_URL="unix:///nowhere").json("flush", "--dry-run", status=3)
    assert (result["created"], result["migrated"], codes(result)) == (
        3,
        3,
        ["MISSING_AMEND_TARGET"],
    )
    assert before == {path: path.is_file() and path.read_bytes() for path in own.project.rglob("*")}


def test_a_dry_run_foresees_that_a_reconciled_key_stays_reconciled(own):
    save(own, "A", "text", "--key", "first")
    save(own, "A", "text", "--key", "second")
    own.with_env(KNOWQ_REDIS_URL="unix:///nowhere")(
        "save", "A", "--body", "text", "--key", "second", status=1
    )
    foreseen, real = own.json("flush", "--dry-run"), own.json("flush")
    assert [(each["created"], each["reconciled"]) for each in (foreseen, real)] == [(0, 1), (0, 1)]


def test_a_block_written_in_halves_through_an_old_descriptor_survives(local):
    late = block("late", "First half, second half.")
    cut = late.index("second")
    with enqueue(local.project, block("early")).open("a") as agent:
        agent.write(late[:cut])
        agent.flush()
        assert codes(local.json("flush", status=3)) == ["UNFINISHED"]
        assert titles(local) == ["early"]
        agent.write(late[cut:] + block("later"))
    applied = local.json("flush")["applied"]
    assert content(local, applied[0]["id"]) == "First half, second half."
    assert titles(local) == ["early", "late", "later"]


def test_a_credential_is_refused_or_held_and_never_shown(local):
    refusal = local("save", "Token", "--body", f"use {TOKEN}", status=1)
    assert not (local.project / "knowz-pending.md").exists()
    enqueue(local.project, block(f"about {TOKEN}", key="k"), block("fine"))
    outputs = [refusal, local("flush", status=3), local("pending"), local("pending", "--json")]
    assert not any(TOKEN in each.stdout + each.stderr for each in outputs)
    assert codes(outputs[-1].json) == ["LIKELY_CREDENTIAL"]
    assert titles(local) == ["fine"]
    files = [p for top in (local.project, local.home) for p in top.rglob("*") if p.is_file()]
    holding = [path for path in files if TOKEN.encode() in path.read_bytes()]
    assert [path.name for path in holding] == ["knowz-pending.md"] * 2
    assert sum(Project(local.project).copies_dir in path.parents for path in holding) == 1
    assert local.json("pending", "resolve", "k", "--send")["created"] == 1
    assert local.json("save", "Token", "--body", TOKEN, "--allow-secret")["created"] == 1


def test_limits_refuse_and_leave_the_rest_untouched(local):
    too_big = "x" * (1024 * 1024 + 1)
    assert "1 MB" in local("save", "Big", stdin=too_big, status=1).stderr
    queue = enqueue(local.project, block("big", too_big), block("largest", too_big[1:]))
    assert codes(local.json("flush", status=3)) == ["PAYLOAD_TOO_LARGE"]
    assert titles(local) == ["largest"]
    with queue.open("ab") as file:
        file.truncate(200 * 1024 * 1024 + 1)
    assert "limit of 200 MB" in local("flush", status=1).stderr
    assert queue.stat().st_size == 200 * 1024 * 1024 + 1


def test_search_stems_english_finds_chinese_and_takes_any_query_as_text(local):
    enqueue(
        local.project,
        block("Retries", "The workers retried failing payments."),
        block("支付", "上游接口的超时改为五秒，因为Redis很慢。"),
    )
    local("flush")

    def found(query):
        return [item["title"] for item in local.json("search", query)["items"]]

    assert found("why does the worker retry a payment?") == ["Retries"]
    assert found("超时") == found("redis") == found("五秒 上游") == ["支付"]
    assert found("时超") == found("unicorn") == found('"') == found("*") == []
    assert found('NEAR(worker* AND "payment') == found("^payments:") == ["Retries"]


def test_an_old_title_is_found_among_thousands_of_newer_mentions(local):
    enqueue(local.project, block("Ferry rules", "Read this."))
    local("flush")
    enqueue(local.project, *(block(f"n{n}", "Another ferry.") for n in range(2100)))
    assert local.json("flush")["created"] == 2100
    found = local.json("search", "ferry", "--limit", "3")["items"]
    assert (len(found), found[0]["title"]) == (3, "Ferry rules")


def test_forget_leaves_no_copy_and_a_replay_does_not_bring_it_back(local):
    save(local, "Keep", "Other text")
    item = save(local, "Slip", "zanzibarquux is private", "--key", "slip")
    local("amend", item, "--body", "So is xylophonequux.")
    local("forget", item)
    files = [
        path for top in (local.project, local.home) for path in top.rglob("*") if path.is_file()
    ]
    assert [path for path in files if b"quux" in path.read_bytes()] == []
    replay = local("save", "Slip", "--body", "zanzibarquux is private", "--key", "slip")
    assert "was deleted" in replay.stdout
    assert titles(local) == ["Keep"]
    local("show", item, status=1)


def test_export_writes_one_safe_file_for_each_item(local, tmp_path):
    save(local, '../../etc: "x"', "Body\n---\n")
    save(local, "超时", "二")
    for _ in range(2):
        assert local.json("export", tmp_path / "out")["exported"] == 2
    first, second = sorted((tmp_path / "out" / "team").iterdir())
    assert 'title: "../../etc: \\"x\\""\n' in first.read_text()
    assert first.read_text().endswith("\n---\n\nBody\n---\n")
    assert second.name.startswith("超时-")


def test_a_new_database_inherits_no_receipts_and_a_newer_one_is_refused(local):
    save(local, "A", "text", "--key", "k")
    [database] = (local.project / ".knowq" / "vaults").glob("*.db")
    database.unlink()
    assert local.json("save", "A", "--body", "text", "--key", "k")["created"] == 1
    sqlite3.connect(database).execute("PRAGMA user_version=99").connection.close()
    assert "newer knowq" in local("list", status=1).stderr


def test_racing_saves_and_flushes_apply_each_block_once(own):
    item = save(own, "Log", "start")
    enqueue(
        own.project, *(block(f"n{n}", f"<{n}>", operation="amend", item=item) for n in range(30))
    )
    racers = [own.spawn("save", f"Racer {n}", "--body", "x") for n in range(3)]
    for racer in [*racers, own.spawn("flush")]:
        own.finish(racer)
    assert [line for line in content(own, item).split("\n") if "<" in line] == [
        f"<{n}>" for n in range(30)
    ]
    assert len(titles(own)) == 4
    assert "###" not in queue_text(own.project)


def test_no_change_overtakes_one_that_came_without_a_key_during_the_migration(local):
    item = save(local, "Timeout", "5 s")
    enqueue(local.project, block("Old", key=None))
    fault = local.arm("capture.keyed", signal.SIGSTOP)
    local("flush", "--no-wait")
    paused = fault.wait()
    enqueue(local.project, block("First", "10 s", key=None, operation="update", item=item))
    enqueue(local.project, block("Second", "30 s", operation="update", item=item))
    os.kill(paused, signal.SIGCONT)
    wait_until(lambda: "###" not in queue_text(local.project), "the follow-up flush")
    assert content(local, item) == "30 s"


def test_a_confirmed_block_leaves_although_later_text_has_put_its_fence_in_doubt(local):
    enqueue(local.project, block("One", "stray\n```"))
    fault = local.arm("capture.cleanup", signal.SIGSTOP)
    local("flush", "--no-wait")
    paused = fault.wait()
    enqueue(local.project, block("Two", "stray\n```"))
    assert codes(local.json("pending", status=None)) == ["UNCLOSED_FENCE"] * 2
    os.kill(paused, signal.SIGCONT)
    wait_until(lambda: "###" not in queue_text(local.project), "the follow-up flush", 20)
    assert titles(local) == ["One", "Two"]
