"""Queues that knowq 0.1 flushed, with the receipts that it stored for them."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from knowq.capture.delivery.dispatch_log import log_path, open_log
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.vaults.base import Receipt
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.ledger import LedgerEntry
from tests.capture.queue.draining import Bench
from tests.support.queue import codes, queue_text

FLUSHED = json.loads(
    (Path(__file__).parents[2] / "vectors/capture/flushed-by-0.1.json").read_text()
)
ITEM = "7e5f0000-aaaa-4b00-9b00-0000000000a1"  # What the changes name. A write to it would be held.


def give_receipts(bench, *names):
    with bench.vault.transaction():
        for key, fingerprint, stamp in (row for name in names for row in FLUSHED[name]["receipts"]):
            bench.vault.add_receipt(key, Receipt(fingerprint, stamp, None))


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize("name", FLUSHED)
def test_a_queue_that_the_first_release_flushed_is_held_and_never_written_again(
    tmp_path, name, newline
):
    with Bench(tmp_path) as bench:
        give_receipts(bench, name)
        for text in (FLUSHED[name]["queue"].replace("\n", newline), None):
            held = bench.flush(text)
            assert bool(held) != name.startswith("going back")
            assert bench.contents() == {}
            assert ("Payload" in bench.left()) == bool(held)


def test_another_change_under_such_a_key_still_collides(tmp_path):
    name = "swallowed by a fence, keyed"
    with Bench(tmp_path) as bench:
        give_receipts(bench, name)
        held = bench.flush(FLUSHED[name]["queue"].replace("\none\n", "\nother\n"))
        assert held[0] == "IDEMPOTENCY_KEY_COLLISION"


NAMES = ["unknown fields, keyed", "swallowed by a fence, keyless", "cut at a timeline, keyed"]


def test_real_workers_hold_it_on_a_local_vault(local):
    with Bench(local.project) as bench:
        give_receipts(bench, *NAMES)
    for name, blocks in zip(NAMES, (3, 3, 1), strict=True):
        bench.path.write_text(FLUSHED[name]["queue"])
        for options in (["--dry-run"], []):
            result = local.json("flush", *options, status=3)
            assert (len(result["remaining"]), result["created"]) == (blocks, 0)
        local("pending", "resolve", *(f"code:{code}" for code in set(codes(result))), "--done")
        assert "Payload" not in queue_text(local.project)
    assert local.json("list")["items"] == []


def test_real_workers_hold_it_on_knowz_after_a_flush_that_could_not_connect(remote, server, knowq):
    scope = Endpoint.configured(Settings(knowz_mcp_url=server.url)).scope(server.vault)
    project = Project.find(remote.project)
    project.ensure_state_dir()
    with closing(open_log(log_path(project))) as log, log.transaction():
        for key, fingerprint, stamp in (row for name in NAMES for row in FLUSHED[name]["receipts"]):
            entry = LedgerEntry(receipts=(Receipt(fingerprint, stamp, ITEM),)).model_dump_json()
            row = (scope, key, "old-job", fingerprint, 0, entry)
            log.execute("INSERT INTO dispatches VALUES (?, ?, ?, ?, ?, ?)", row)
    for name, blocks in zip(NAMES, (3, 3, 1), strict=True):
        project.queue_file.write_text(FLUSHED[name]["queue"])
        if "keyless" in name:
            assert codes(knowq.with_env(KNOWZ_MCP_URL="ftp://x").json("flush", status=3))
        assert len(remote.json("flush", status=3)["remaining"]) == blocks
    assert server.calls == []
