"""Queues as agents really write them, each with what the vault must hold afterwards."""

import pytest

from knowq.capture import resolution
from knowq.system.errors import KnowqError
from tests.capture.queue.careless import QUOTED
from tests.capture.queue.draining import Bench
from tests.capture.support import content
from tests.support.queue import HEADER, block, enqueue, queue_text


@pytest.fixture
def bench(tmp_path):
    with Bench(tmp_path) as bench:
        yield bench


def texts(bench):
    return sorted(bench.contents().values())


def with_field(written, field):
    return written.replace("- **Payload**", f"{field}\n- **Payload**")


def resolve(bench, decision, *names):
    resolution.settle(bench.project, resolution.select(bench.project, list(names)), decision)


@pytest.mark.parametrize(
    "field",
    [
        "- **Rationale**: Floats cost us money",
        "- **Why**: " + "long " * 600 + "text\n  and " + "wrapped " * 600 + "too",
        "- **Options**:\n  - Source: the bank\n  - Content: none\n- **Options**: more",
    ],
    ids=["one line", "wrapped", "nested and repeated"],
)
def test_an_unknown_field_reaches_the_vault_with_the_content(bench, field):
    written = with_field(block("a", "Use cents."), f"- **Intent**: Log\n{field}")
    assert bench.flush(HEADER + written) == []
    assert texts(bench) == [f"{field}\n\nUse cents."]


def test_blocks_that_differ_only_in_such_a_field_are_no_retry(bench):
    pair = (with_field(block("a"), f"- **Rationale**: {why}") for why in ("one", "two"))
    assert bench.flush("".join(pair)) == ["IDEMPOTENCY_KEY_COLLISION"] * 2


@pytest.mark.parametrize("key", [..., None])
@pytest.mark.parametrize(
    "pair",
    [
        ("```\nfirst", "See:\n```\nthird"),
        ("```python\nfirst", "third\n```"),
        ("~~~text\nfirst", "See:\n~~~\nthird"),
        ("Retries\n~~~~~~\nfirst", "Limits\n~~~~~~\n\nthird"),
    ],
)
def test_open_fences_and_underlines_swallow_no_block(bench, pair, key):
    item = bench.add("start")
    amend = block("b", "second", operation="amend", item=item, key=key)
    assert bench.flush(block("a", pair[0], key=key) + amend + block("c", pair[1], key=key)) == []
    contents = bench.contents()
    assert contents.pop(item).endswith(":**\nsecond")
    assert sorted(contents.values()) == sorted(pair)


TWO_WAYS = HEADER + block("a", "```\none") + block("b", "See:\n```\ntwo") + block("c", "three")


def test_a_fence_that_reads_both_ways_holds_both_blocks_and_either_fix_works(bench):
    assert bench.flush(TWO_WAYS) == ["UNCLOSED_FENCE"] * 2
    assert texts(bench) == ["three"]
    for hold in bench.held.values():
        assert "fence on line 11" in hold.detail and "heading on line 16" in hold.detail

    left = bench.left()
    assert bench.flush(left.replace("one", "one\n```")) == []
    assert texts(bench) == ["See:\n```\ntwo", "```\none\n```", "three"]
    quoted = left.replace("key:a", "key:q").replace("-- a", "-- q")
    assert bench.flush(quoted.replace("### 2026-08-06T10:00:00Z -- b", " ### 2026 -- b")) == []
    assert sum("one" in text and "two" in text for text in texts(bench)) == 1


def test_blocks_that_may_be_one_payload_are_discarded_together_or_not_at_all(bench):
    bench.flush(TWO_WAYS)
    with pytest.raises(KnowqError, match="lines 5, 16"):
        resolve(bench, resolution.discard, "key:b")
    resolve(bench, resolution.supersede(""), "key:a")
    assert bench.flush() == ["UNCLOSED_FENCE"]
    resolve(bench, resolution.supersede(""), "key:b")
    assert bench.flush() == []

    bench.flush(TWO_WAYS)
    resolve(bench, resolution.discard, "code:UNCLOSED_FENCE")
    assert (bench.flush(), texts(bench), bench.left().strip()) == ([], ["three"], HEADER.strip())


@pytest.mark.parametrize("key", [..., None])
@pytest.mark.parametrize(
    "payload",
    [
        "First.\n\n---\n\n### 2026-01-02 - Timeline\nMore text",
        "Traceback:\n    return rows[0]\n           ~~~~~^~~\nIndexError",
        "```markdown\nRun:\n```bash\nmake\n```\n```",
        "---\nname: Template\n---\n<!-- Fill this in. -->\n## What?\n## Why?",
        f"```yaml\n{QUOTED}\n```",
        f"```yaml\na: 1\n---\n{QUOTED}\n```\nAnd so on.",
        f"```text\nAs in\n\n{QUOTED}\n- **Payload**: x\n```",
        f"```\n# Queue\n\n---\n{block('x')}{block('y')}```",
    ],
)
def test_an_ordinary_payload_is_one_item_verbatim(bench, payload, key):
    assert bench.flush(HEADER + block("a", payload, key=key) + block("b", payload, key=key)) == []
    assert texts(bench) == [payload, payload]


def test_a_payload_with_what_may_be_a_block_is_held_whole(bench):
    payload = "First.\n\n---\n\n### 2026-01-02 -- Timeline\nMore text"
    assert bench.flush(block("a", payload)) == ["UNCLEAR_END", "NOT_A_BLOCK"]
    assert (texts(bench), bench.left()) == ([], block("a", payload))
    fenced = payload.replace("###", "```\n###") + "\n```"
    assert (bench.flush(block("a", fenced)), texts(bench)) == ([], [fenced])


def test_a_template_in_a_nested_plain_fence_does_not_cut_its_payload_short(bench):
    template = QUOTED.replace("2026-01-01T00:00:00Z", "{time}")
    payload = f"```\nAppend:\n```\n---\n\n{template}\n- **Payload**: x\n```\n```"
    assert (bench.flush(block("a", payload)), texts(bench)) == (["UNFINISHED", "NOT_A_BLOCK"], [])


@pytest.mark.parametrize(("key", "code"), [(..., "UNFINISHED"), (None, "UNCLEAR_END")])
def test_prose_after_a_closing_rule_is_reported(bench, key, code):
    text = block("a", "one", key=key) + "\nI also tidied up.\n"
    assert bench.flush(text + block("b", "two")) == [code]
    assert texts(bench) == ["two"]
    assert bench.flush(text + "\n---\n") == []
    assert "one\n\n---\n\nI also tidied up." in texts(bench)
    assert "is taken as part of 'a'" in bench.warnings[0]


@pytest.mark.parametrize("label", ["Idempotency Key", "Key"])
def test_a_block_with_made_up_labels_never_joins_the_one_above(bench, label):
    second = f"### Decision: Second\n- **Operation**: create\n- **{label}**: k2\n"
    second += "- **Vault**: Team\n- **Body**: two\n\n---\n"
    assert bench.flush(block("a", "one") + second) == ["NOT_A_BLOCK"]
    assert (texts(bench), bench.left().strip()) == (["one"], second.strip())
    resolve(bench, resolution.discard, "code:NOT_A_BLOCK")
    assert bench.left().strip() == ""


@pytest.mark.parametrize("ending", ["", "\n", "\r\n", "\n\n## Next steps\n", "\n<!-- done -->"])
@pytest.mark.parametrize("opening", ["", HEADER])
def test_a_last_block_without_key_or_closing_rule_is_flushed(bench, opening, ending):
    assert (
        bench.flush(opening + block("a", "one", key=None).removesuffix("\n\n---\n") + ending) == []
    )
    assert texts(bench) == [f"one{ending}".strip()]


@pytest.mark.parametrize("days", ["123", "111"])
def test_keyless_updates_may_go_back_to_earlier_text(bench, days):
    item = bench.add("start")
    changes = zip(("Timeout", "Longer", "Timeout"), ("10 s", "30 s", "10 s"), days, strict=True)
    blocks = [
        block(title, text, key=None, operation="update", item=item, stamp=f"2026-01-0{day}")
        for title, text, day in changes
    ]
    assert (bench.flush("".join(blocks)), texts(bench)) == ([], ["10 s"])
    bench.flush(block("Later", "60 s", operation="update", item=item))
    for replayed in (blocks, blocks[:1]):
        assert (bench.flush("".join(replayed)), texts(bench)) == ([], ["60 s"])


@pytest.mark.parametrize("is_restored", [True, False])
def test_a_keyless_amend_counts_again_once_an_update_has_undone_it(bench, is_restored):
    item = bench.add("start")
    first, again = (
        block("More", "Added.", key=None, operation="amend", item=item, stamp=f"2026-01-0{day}")
        for day in "13"
    )
    update = block("All", "New.", operation="update", item=item)
    bench.flush(first + update)
    bench.flush((first + update) * is_restored + again)
    assert texts(bench)[0].startswith("New.") and texts(bench)[0].count("Added.") == 1


@pytest.mark.parametrize("word", ["###", "10:00", "Operation", "key:a", "Payload", "about"])
@pytest.mark.parametrize("above", ["", block("above", "zero")], ids=["first", "second"])
def test_a_nul_byte_holds_only_its_block(bench, above, word):
    damaged = block("a").replace(word, f"{word[:2]}\0{word[2:]}")
    assert bench.flush(HEADER + above + damaged + block("b", "two")) == ["BAD_ENCODING"]
    assert texts(bench) == ["two", "zero"][: 1 + bool(above)]
    assert damaged.strip() in bench.left()


@pytest.mark.parametrize("key", [..., None])
def test_a_change_whose_twin_is_superseded_is_not_sent(bench, key):
    withdrawn = with_field(block("a", "one", key=key), "- **Queue Status**: superseded")
    assert bench.flush(block("a", "one", key=key) + withdrawn) == ["SUPERSEDED_TWIN"]
    assert texts(bench) == []
    resolve(bench, resolution.rekey(str), "code:SUPERSEDED_TWIN")
    assert (bench.flush(), texts(bench)) == ([], ["one"])
    assert withdrawn.strip() in bench.left()


def test_superseding_one_of_two_colliding_blocks_frees_the_other(bench):
    assert len(bench.flush(block("a", "one") + block("a", "two"))) == 2
    resolve(bench, resolution.supersede(""), "line:2")
    assert (bench.flush(), texts(bench)) == ([], ["two"])


def test_an_unknown_vault_names_the_vault_file_in_use(bench, tmp_path):
    (tmp_path / "knowzcode").mkdir()
    (tmp_path / "knowz-vaults.md").rename(tmp_path / "knowzcode" / "knowzcode_vaults.md")
    bench.flush(block("a", vault="Payroll"))
    assert bench.held[2].detail == "No vault in knowzcode/knowzcode_vaults.md matches 'Payroll'."


def test_legacy_blocks_with_open_fences_and_nested_fields_move_whole(bench, tmp_path):
    (legacy := tmp_path / "knowzcode" / "pending_captures.md").parent.mkdir()
    field = "- **Options**:\n  - Content: none"
    legacy.write_text(with_field(block("b", "See:\n```\ntwo", key=None), field))
    assert bench.flush(block("a", "```\none")) == []
    assert (texts(bench), bench.left().strip()) == ([f"{field}\n\nSee:\n```\ntwo", "```\none"], "")


def test_real_workers_flush_a_fresh_last_block_that_has_no_line_end(local):
    enqueue(local.project, block("a", "one", key=None).removesuffix("\n\n---\n"))
    [applied] = local.json("flush")["applied"]
    assert (content(local, applied["id"]), queue_text(local.project)) == ("one", HEADER + "\n")
