"""Whatever an agent meant is applied once and whole, or waits in the file with a reason."""

import random
import shutil

import pytest

from knowq.capture.mutation import Mutation
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.queue.edits import render, replace_blocks
from tests.capture.queue.careless import check, write_queue
from tests.capture.queue.draining import Bench
from tests.capture.support import content, save
from tests.support.queue import queue_text


def drain(folder, seed, *, ordinary):
    (folder := folder / str(seed)).mkdir()
    with Bench(folder) as bench:
        items = [bench.add("one"), bench.add("two")]
        before, case = bench.contents(), write_queue(seed, items, ordinary=ordinary)
        bench.flush(case.text)
        bench.flush()  # What the first has left must not read differently now.
        waiting = check(case, before, bench.contents(), bench.left(), bench.held)

        after = bench.contents()
        bench.flush(case.text)
        assert bench.contents() == after, "the replay wrote again"
    return case.changes, waiting


def test_careless_queues_lose_and_double_nothing(tmp_path):
    outcomes = [drain(tmp_path, seed, ordinary=False) for seed in range(70)]
    changes, waiting = (sum(map(len, each)) for each in zip(*outcomes, strict=True))
    assert 0 < waiting < changes / 2


def test_ordinary_queues_flush_completely(tmp_path):
    for seed in range(100, 140):
        assert drain(tmp_path, seed, ordinary=True)[1] == [], seed


def test_removing_blocks_changes_how_no_other_is_read():
    def read(blocks):
        return [(each.title, each.body, each.closed, each.flaw is None) for each in blocks]

    for seed in range(400):
        rng, text = random.Random(seed), write_queue(seed, ["item"], ordinary=False).text
        blocks = parse_queue(text).blocks
        gone = {each.start: "" for each in blocks if not each.flaw and rng.random() < 0.6}
        left = parse_queue(replace_blocks(text, blocks, gone)).blocks
        assert read(left) == read(each for each in blocks if each.start not in gone), seed


def test_a_saved_block_is_read_whole_wherever_the_queue_was_cut_off(tmp_path):
    saved = Mutation("k", "create", "Team", "Saved", "Text", stamp="2026-01-01")
    with Bench(tmp_path) as bench:
        for seed in range(300):
            text = write_queue(seed, ["item"], ordinary=False).text
            shutil.rmtree(bench.project.copies_dir, ignore_errors=True)
            bench.path.write_bytes(text[: random.Random(seed).randrange(len(text))].encode())
            with bench.queue.lock():
                bench.queue.append(render(saved))
            assert bench.queue.read().triage.ready[-1].mutation == saved, seed


@pytest.mark.parametrize("seed", [3, 11])
def test_careless_queues_through_real_workers(local, seed):
    items = [save(local, title, title) for title in ("one", "two")]
    case = write_queue(seed, items, ordinary=False)
    (local.project / "knowz-pending.md").write_bytes(case.text.encode())
    held = {each["line"] for each in local.json("flush", status=None)["remaining"]}
    after = {each["id"]: content(local, each["id"]) for each in local.json("list")["items"]}
    before = dict(zip(items, ("one", "two"), strict=True))
    assert len(check(case, before, after, queue_text(local.project), held)) < len(case.changes)
