"""Each way in which a Knowz write could be lost or doubled, against the stand-in server."""

import json
import threading

import pytest

from knowq.jobs.connection import open_redis
from tests.capture.support import amend, flush_when_the_timeout_has_passed
from tests.support.deployment import free_port
from tests.support.knowz import API_KEY, HOSTED_TOOLS, Mishap
from tests.support.queue import LOCAL, block, codes, enqueue, write_vaults
from tests.support.waiting import wait_until

SERVER_ERROR = {"error": "API returned 500", "details": "boom"}


@pytest.mark.parametrize("double_wrapped", [False, True])
def test_each_operation_is_sent_once_with_the_right_arguments(remote, server, double_wrapped):
    server.double_wrapped = double_wrapped
    first, second = server.add_item("One", "old"), server.add_item("Two", "old")
    blocks = [
        block("New", "Text\n[TAGS]\nfares, Fares, money"),
        amend(first),
        block("Two (update)", "new", operation="update", item=second),
    ]
    enqueue(remote.project, *blocks)
    result = remote.json("flush")
    assert (result["created"], result["amended"], result["updated"]) == (1, 1, 1)
    calls = dict(server.calls)
    assert calls["create_knowledge"]["tags"] == ["fares", "money"]
    assert calls["create_knowledge"]["vaultId"] == server.vault
    assert calls["update_knowledge"] == {"id": second, "content": "new"}

    # A replay, as after a git checkout, must not overwrite what has been edited since.
    server.items[second]["content"] = "edited by a colleague"
    enqueue(remote.project, *blocks)
    assert remote.json("flush")["reconciled"] == 3
    assert len(server.writes) == 3


def test_the_largest_payload_passes_both_ways(remote, server):
    item = server.add_item("Big", '"é"\n' * 200_000)
    remote("update", item, stdin="é\n" * 340_000)
    assert remote.json("show", item)["content"] == "é\n" * 340_000


def test_one_capture_under_two_keys_is_found_by_title_though_not_indexed(remote, server):
    title = "100% of [a_b] *really* \\ ok?"
    server.add_item(title, "Other vault, other text", server.other_vault)
    enqueue(remote.project, block(title, key="one"), block(title, key="two"))
    result = remote.json("flush")
    assert (result["created"], result["reconciled"], len(server.writes)) == (1, 1, 1)
    assert "search_knowledge" not in server.call_counts()


def test_a_cut_off_title_search_is_paged_and_content_compared_in_full(remote, server):
    server.add_item("Plan", "x" * 600 + "old ending")
    for number in range(150):
        server.add_item(f"Plan {number}", "other")
    enqueue(remote.project, block("Plan", "x" * 600 + "new ending"))
    assert codes(remote.json("flush", status=3)) == ["AMBIGUOUS_MATCH"]
    assert server.writes == []


@pytest.mark.parametrize(
    "reply", [{}, "Something went wrong", {"items": [{"name": "?"}]}, SERVER_ERROR]
)
def test_an_unknown_search_reply_is_never_taken_for_no_match(remote, server, reply):
    server.next_call("search_by_title_pattern", *[Mishap(reply=reply)] * 3)
    enqueue(remote.project, block("a"))
    assert codes(remote.json("flush", status=3)) == ["SERVER_ERROR"]
    assert server.writes == []


@pytest.mark.parametrize(
    "mishap",
    [
        Mishap(applied=True, drop=True),
        Mishap(applied=True, http_status=502),
        Mishap(applied=True, reply={}),
        Mishap(applied=True, reply={"error": "Request for create_knowledge timed out"}),
    ],
)
@pytest.mark.parametrize("title", ["Kept title", "Untitled"])
def test_a_write_whose_reply_is_lost_is_found_at_once(remote, server, mishap, title):
    server.next_call("create_knowledge", mishap)
    enqueue(remote.project, block(title))
    assert remote.json("flush")["created"] == 1
    assert server.call_counts()["create_knowledge"] == 1


@pytest.mark.parametrize("operation", ["create", "amend", "update"])
def test_an_unseen_write_is_held_and_sent_again_only_after_the_timeout(remote, server, operation):
    item = None if operation == "create" else server.add_item("One", "old")
    server.next_call(f"{operation}_knowledge", Mishap(reply=SERVER_ERROR))
    enqueue(remote.project, block("a", operation=operation, item=item))
    for _ in range(2):
        assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    assert server.call_counts()[f"{operation}_knowledge"] == 1
    assert flush_when_the_timeout_has_passed(remote)["remaining"] == []
    assert len(server.writes) == 1


def test_a_slow_write_that_lands_late_is_reconciled_even_under_another_key(remote, server):
    server.next_call(
        "create_knowledge", Mishap(applied=True, wait_for=(release := threading.Event()))
    )
    enqueue(remote.project, block("slow"))
    assert codes(remote.with_env(KNOWZ_TIMEOUT=0.5).json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    enqueue(remote.project, block("slow", key="retyped"))
    assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN", "BEHIND_HELD_BLOCK"]
    release.set()
    wait_until(lambda: server.writes)
    assert remote.json("flush")["reconciled"] == 2
    assert len(server.writes) == 1


def test_a_rewritten_amend_cannot_be_recognised_so_a_person_decides(remote, server):
    item = server.add_item("One", "old")
    server.next_call("amend_knowledge", Mishap(applied=True, drop=True))
    enqueue(remote.project, amend(item), amend(item, "Then this.", "later"))
    remote("flush", status=3)
    assert codes(flush_when_the_timeout_has_passed(remote)) == [
        "OUTCOME_UNKNOWN",
        "BEHIND_HELD_BLOCK",
    ]
    assert remote.json("pending", "resolve", "key:change", "--done")["remaining"] == []
    assert [text for _, _, text in server.writes] == ["Add a line.", "Then this."]


def test_an_undecided_amend_is_not_resent_under_another_key_vault_or_address(remote, server):
    write_vaults(remote.project, Team=server.vault, Other=server.other_vault)
    server.next_call("amend_knowledge", Mishap(applied=True, drop=True))
    queue = enqueue(remote.project, amend(server.add_item("One", "old")))
    remote("flush", status=3)

    remote("pending", "resolve", "key:change", "--rekey", status=1)
    remote("pending", "resolve", "key:change", "--vault", "Other", status=1)
    respelt = remote.env["KNOWZ_MCP_URL"].replace("127.0.0.1", "localhost")
    assert codes(remote.with_env(KNOWZ_MCP_URL=respelt).json("flush", status=3)) == [
        "OUTCOME_UNKNOWN"
    ]
    queue.write_text(queue.read_text().replace("Team", "Other"))
    assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    assert len(server.writes) == 1


@pytest.mark.parametrize("history", ["done", "unknown", "none"])
def test_rekeying_keeps_what_is_known_under_the_old_key(remote, server, history):
    item = server.add_item("One", "old")
    if history == "unknown":
        server.next_call("amend_knowledge", Mishap(applied=True, drop=True))
    if history != "none":
        enqueue(remote.project, amend(item, "X"))
        remote("flush", status=None)
    by_id = amend(item, "X").replace("Team", server.vault)
    enqueue(remote.project, amend(item, "X"), by_id, amend(item, "Y"))

    result = remote.json("pending", "resolve", "key:change", "--rekey", status=None)

    held = ["OUTCOME_UNKNOWN", "BEHIND_HELD_BLOCK"] if history == "unknown" else []
    assert codes(result) == held
    assert [text for _, _, text in server.writes] == (["X"] if held else ["X", "Y"])


def test_changes_to_one_item_stay_in_order_whichever_vault_they_name(remote, server):
    write_vaults(remote.project, Team=server.vault, Other=server.other_vault)
    item = server.add_item("One", "old")
    for text, vault in (("v1", "Team"), ("v2", "Other"), ("v3", "Other")):
        enqueue(
            remote.project, block("One", text, key=text, operation="update", item=item, vault=vault)
        )
    assert codes(remote.json("flush", status=3)) == ["BEHIND_HELD_BLOCK"] * 2
    wait_until(lambda: len(server.writes) == 3, "the flush that follows")
    assert [text for _, _, text in server.writes] == ["v1", "v2", "v3"]


def test_a_hosted_amend_that_goes_back_is_a_new_request(remote, server):
    server.tools = HOSTED_TOOLS
    item = server.add_item("One", "old")
    for day, text in enumerate(("Limit 5", "Limit 9", "Limit 5"), 1):
        stamp = f"2026-01-0{day}"
        enqueue(
            remote.project, block("x", text, key=None, operation="amend", item=item, stamp=stamp)
        )
        remote("flush")
    assert [text for _, _, text in server.writes] == ["Limit 5", "Limit 9", "Limit 5"]


def test_sending_anyway_first_asks_about_an_amend_that_the_server_took(remote, server):
    server.tools = HOSTED_TOOLS
    server.next_call("get_amend_request_status", Mishap(reply={"error": "no", "statusCode": 403}))
    enqueue(remote.project, amend(server.add_item("One", "old")))
    assert codes(remote.json("flush", status=3)) == ["AMEND_QUEUED"]
    assert remote.json("pending", "resolve", "key:change", "--send")["amended"] == 1
    assert len(server.writes) == 1


def test_saving_a_deleted_item_again_says_that_it_is_gone(remote, server):
    enqueue(remote.project, block("a"))
    del server.items[remote.json("flush")["applied"][0]["id"]]
    enqueue(remote.project, block("a", stamp="2026-09-01"))
    result = remote.json("flush")
    assert (result["applied"][0]["id"], len(server.writes)) == (None, 1)
    assert "was deleted" in result["warnings"][0]


def test_a_text_that_is_saved_anew_is_looked_for_in_its_item(remote, server):
    def save(**options):
        return remote.json("save", "Cut-off", "--body", "15 minutes.", **options)

    del server.items[save()["applied"][0]["id"]]
    [item] = [each["id"] for each in save()["applied"]]
    assert (save()["reconciled"], list(server.items)) == (1, [item])
    remote("update", item, "--body", "20 minutes.")
    assert codes(save(status=3)) == ["CHANGED_SINCE"]


def test_an_item_is_shown_and_amended_under_the_vault_that_holds_it(remote, server):
    write_vaults(remote.project, Team=server.vault, Other=server.other_vault)
    item = server.add_item("One", "old", server.other_vault)
    assert remote.json("show", item)["vault"] == "Other"
    assert remote.json("amend", item, "--body", "More.")["applied"][0]["vault"] == "Other"


def test_on_the_hosted_service_an_unseen_write_stays_held_until_sent_anyway(remote, server):
    server.tools = HOSTED_TOOLS
    server.next_call("create_knowledge", Mishap(drop=True), Mishap(drop=True))
    enqueue(remote.project, block("a"))
    remote("flush", status=3)
    assert codes(flush_when_the_timeout_has_passed(remote)) == ["OUTCOME_UNKNOWN"]
    remote("pending", "resolve", "key:a", "--send", status=3)
    remote("flush", status=3)
    assert server.call_counts()["create_knowledge"] == 2, "one permission is one send"
    assert remote.json("pending", "resolve", "code:OUTCOME_UNKNOWN", "--send")["created"] == 1


def test_a_queued_amend_stays_until_it_completes_and_is_applied_once(remote, server):
    server.tools = HOSTED_TOOLS - {"amend_knowledge"}
    item = server.add_item("One", "old")
    server.next_call("amend_knowledge_async", Mishap(applied=True, drop=True))
    enqueue(remote.project, amend(item))
    assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    statuses = [Mishap(reply={"status": status}) for status in ("queued", "processing", "odd")]
    server.next_call("get_amend_request_status", *statuses)
    assert codes(remote.json("flush", status=3)) == ["SERVER_ERROR"]
    assert remote.json("flush")["amended"] == 1
    assert (len(server.amend_requests), len(server.writes)) == (1, 1)


def test_a_failed_async_amend_is_held_and_needs_a_new_request(remote, server):
    server.tools, server.amend_status = HOSTED_TOOLS, "staleBase"
    enqueue(remote.project, amend(server.add_item("One", "old")))
    assert codes(remote.json("flush", status=3)) == ["AMEND_FAILED"]
    server.amend_status = "completed"
    assert codes(remote.json("flush", status=3)) == ["AMEND_FAILED"]
    assert remote.json("pending", "resolve", "key:change", "--send")["amended"] == 1


def test_an_advertised_async_amend_that_is_rejected_falls_back(remote, server):
    server.tools = HOSTED_TOOLS
    server.next_call("amend_knowledge_async", Mishap(reply={"error": "API returned 404"}))
    enqueue(remote.project, amend(server.add_item("One", "old")))
    assert remote.json("flush")["amended"] == 1
    assert len(server.writes) == 1


def test_an_amend_that_may_be_queued_falls_back_only_once_and_with_a_permit(remote, server):
    server.tools = HOSTED_TOOLS
    gone = Mishap(reply={"error": "API returned 404"})
    server.next_call("amend_knowledge_async", Mishap(applied=True, drop=True), gone, gone)
    server.next_call("amend_knowledge", Mishap(applied=True, drop=True))
    enqueue(remote.project, amend(server.add_item("One", "old")))
    remote("flush", status=3)
    assert codes(remote.json("flush", status=3)) == ["OUTCOME_UNKNOWN"]
    assert (len(server.amend_requests), server.writes) == (1, [])
    remote("pending", "resolve", "key:change", "--send", status=3)
    remote("flush", status=3)
    assert len(server.writes) == 1


def test_a_long_item_is_not_risked_on_a_rewrite_and_a_missing_one_never_created(remote, server):
    long_item = server.add_item("Long", "word " * 4000)
    enqueue(remote.project, amend(long_item), amend("gone", title="other"))
    assert codes(remote.json("flush", status=3)) == [
        "AMEND_TARGET_TOO_LONG",
        "MISSING_AMEND_TARGET",
    ]
    assert server.writes == []


@pytest.mark.parametrize(
    "absent",
    [{"create_knowledge"}, {"list_vaults"}, {"search_by_title_pattern", "list_knowledge_items"}],
)
def test_a_missing_tool_holds_only_the_operations_that_need_it(remote, server, absent):
    server.tools -= absent
    enqueue(remote.project, block("a"), amend(server.add_item("One", "old")))
    result = remote.json("flush", status=3)
    assert (result["amended"], [each["reason"] for each in result["remaining"]]) == (
        1,
        ["unavailable_tool"],
    )


def test_a_vault_that_the_server_does_not_list_is_never_written_to(remote, server):
    write_vaults(remote.project, Team="team-vault")
    enqueue(remote.project, block("a"))
    assert codes(remote.json("flush", status=3)) == ["UNKNOWN_VAULT"]
    pinned = remote.with_env(KNOWZ_MCP_URL=f"{server.url}?vaultId={server.vault}")
    assert "vaultId" in pinned("flush", status=3).stdout
    assert server.writes == []


def test_throttling_and_a_forgotten_session_are_retried(remote, server):
    server.next_call(
        "create_knowledge",
        Mishap(reply={"error": "API returned 429", "status": 429, "retryAfterSeconds": 0.1}),
        Mishap(http_status=404),
        Mishap(http_status=429, headers={"retry-after": "0"}),
    )
    enqueue(remote.project, block("a"))
    assert remote.json("flush")["created"] == 1
    assert len(server.writes) == 1


def test_a_long_stated_delay_is_shared_and_not_waited_out(remote, server):
    server.next_call(
        "list_vaults", Mishap(reply={"error": "x", "status": 429, "retryAfterSeconds": 900})
    )
    enqueue(remote.project, block("a"))
    assert codes(remote.json("flush", status=3)) == ["THROTTLED"]
    calls = len(server.calls)
    assert codes(remote.json("flush", status=3)) == ["THROTTLED"]
    redis = open_redis(remote.json("status")["redis"]["url"])
    redis.delete(*redis.keys("knowq:gate:knowz:*"))
    assert len(server.calls) == calls


def test_a_definite_rejection_is_simply_sent_by_the_next_flush(remote, server):
    server.next_call(
        "create_knowledge", Mishap(reply={"error": f"Plan limit for {API_KEY}", "statusCode": 402})
    )
    enqueue(remote.project, block("a"))
    first = remote.json("flush", status=3)
    assert codes(first) == ["REJECTED"]
    assert API_KEY not in json.dumps(first)
    assert "Plan limit" in first["remaining"][0]["detail"]
    log = remote.home / "logs/stack.log"
    wait_until(lambda: "create_knowledge failed" in log.read_text(), "the failure in the log")
    assert "Plan limit" not in log.read_text(), "a server may echo the text"
    assert remote.json("jobs", "retry", first["job_id"])["created"] == 1


def test_not_connected_says_so_with_the_brand_and_local_blocks_still_drain(knowq, server):
    write_vaults(knowq.project, Team=server.vault, Mine=LOCAL)
    (knowq.project / "enterprise.json").write_text(
        json.dumps({"Brand": "Acme", "mcp_endpoint": server.url}), encoding="utf-16"
    )
    enqueue(knowq.project, block("theirs"), block("mine", vault="Mine"))
    closed = f"http://127.0.0.1:{free_port()}/mcp"
    report = knowq.with_env(KNOWZ_MCP_URL=closed)("flush", status=3).stdout
    assert all(
        part in report
        for part in ("1 created", "2 queued. Acme MCP not connected.", "KNOWZ_API_KEY")
    )

    (knowq.project / "knowq.toml").write_text(f'knowz_mcp_url = "{server.url}"')
    with_key = knowq.with_env(KNOWZ_MCP_URL=closed, KNOWZ_API_KEY=API_KEY)
    assert codes(with_key.json("flush", status=3)) == ["UNREACHABLE"]
    assert server.keys_seen == set()


def test_a_bad_key_and_an_unencrypted_endpoint_are_named(remote):
    enqueue(remote.project, block("a"))
    assert codes(remote.with_env(KNOWZ_API_KEY="short").json("flush", status=3)) == ["UNAUTHORIZED"]
    plain = remote.with_env(KNOWZ_MCP_URL="http://knowz.invalid/mcp")
    assert "unencrypted" in plain("flush", "--dry-run", status=3).stdout


def test_search_list_and_export_read_a_knowz_vault(remote, server, tmp_path):
    item = server.add_item("Fares", "Whole cents.")
    server.items[item]["isIndexed"] = True
    server.add_item("Elsewhere", "x", server.other_vault)
    [found] = remote.json("search", "cents")["items"]
    expected = {"id": item, "title": "Fares", "vault": "Team", "snippet": "Whole cents."}
    assert expected.items() <= found.items()
    assert [each["id"] for each in remote.json("list")["items"]] == [item]
    assert remote.json("export", tmp_path / "out")["exported"] == 1
