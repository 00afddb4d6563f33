import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowq.capture.mutation import Mutation, is_superseded, read_mutation, written_key
from knowq.capture.queue.blocks import BOUNDARY, parse_queue
from knowq.capture.queue.edits import render, replace_blocks, with_key
from knowq.capture.triage import group_blocks
from knowq.text.decoding import decode, to_lf
from knowq.vaults.vault_file import parse_vaults, resolve_target
from tests.support.queue import HEADER, block

VECTORS = Path(__file__).parents[2] / "vectors" / "capture"
EXPECTED = json.loads((VECTORS / "expected.json").read_text())


def outside_payloads(pattern, replacement):
    return lambda text: re.sub(pattern, replacement, text, flags=re.M)


LABEL = r"^(\s*)- \*\*(?!Source\*\*: the harbour)([\w ]+)\*\*:"
SPELLINGS = {
    "clean": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
}
RETYPINGS = {
    "upper-case labels": outside_payloads(LABEL, lambda m: f"{m[1]}- **{m[2].upper()}**:"),
    "colon inside": outside_payloads(LABEL, r"\1- **\2:**"),
    "star bullets": outside_payloads(LABEL, r"\1* **\2**:"),
    "no bold": outside_payloads(LABEL, r"\1- \2:"),
    "blank line under headings": outside_payloads(r"^(### 2026-0[3-9].*)$", r"\1\n"),
    **{
        date: outside_payloads(r"^### 2026-0[3-9]-\d\d\S*", f"### {date}")
        for date in (
            "16/03/2026",
            "3/16/26",
            "16.03.2026",
            "March 16, 2026",
            "16-Mar-26",
            "2026年3月16日",
        )
    },
}


def verdicts(text):
    blocks = parse_queue(text).blocks
    holds = {
        id(each): group.hold.reason if group.hold else "ok"
        for group in group_blocks({"queue": blocks}).groups
        for _, each in group.places
    }
    return [(each, "superseded" if is_superseded(each) else holds[id(each)]) for each in blocks]


def without(text, gone):
    return replace_blocks(text, parse_queue(text).blocks, {each.start: "" for each in gone})


def flaws(text):
    return [getattr(read_mutation(each), "code", "ok") for each in parse_queue(text).blocks]


@pytest.mark.parametrize("name", EXPECTED["queues"])
def test_queue_vectors_in_every_spelling(name):
    text = (VECTORS / name).read_text()
    expected = EXPECTED["queues"][name]["blocks"]
    variants = {label: spell(text) for label, spell in SPELLINGS.items()}
    if "fences" not in name:  # Its payloads quote fields, which retyping would change.
        variants |= {label: retype(text).encode() for label, retype in RETYPINGS.items()}
    for label, data in variants.items():
        found = verdicts(decode(data, Path(name)).text)
        assert [(each.title, verdict, each.body) for each, verdict in found] == [
            (each["title"], each["verdict"], each["payload"]) for each in expected
        ], label
        for (each, verdict), wanted in zip(found, expected, strict=True):
            assert (written_key(each) or None) == wanted["idempotency_key"], label
            if verdict != "malformed":
                mutation = read_mutation(each)
                assert (mutation.operation, mutation.target, mutation.knowledge_id or None) == (
                    wanted["operation"],
                    wanted["target"],
                    wanted["knowledge_id"],
                ), label


@pytest.mark.parametrize("name", EXPECTED["vaults"])
def test_vault_vectors_in_every_spelling(name):
    text, expected = (VECTORS / name).read_text(), EXPECTED["vaults"][name]
    variants = [spell(text) for spell in SPELLINGS.values()]
    variants += [retype(text).encode() for retype in RETYPINGS.values()]
    for data in variants:
        table = parse_vaults(to_lf(decode(data, Path(name)).text))
        assert table.default_name == expected["default"]
        assert [{"name": v.name, "id": v.id, "type": v.type} for v in table.vaults] == expected[
            "vaults"
        ]
        for target, vault_id in expected["resolve"].items():
            assert getattr(resolve_target(target, table, {}), "id", None) == vault_id, target


def test_a_vaults_rules_and_template_are_read():
    [vault] = parse_vaults((VECTORS / "vaults/01-single.md").read_text()).vaults
    assert vault.when_to_save == (
        "The team settles a design question",
        "A device quirk gets a workaround",
    )
    assert vault.template.splitlines()[::3] == ["[CONTEXT] {the situation}", "[TAGS] {keywords}"]


def test_an_explicit_mapping_settles_an_ambiguous_token():
    table = parse_vaults((VECTORS / "vaults/02-multi-untyped.md").read_text())
    assert resolve_target("code", table, {"Code": "kiosk software"}).name == "Kiosk Software"
    assert resolve_target("domain", table, {"ecosystem": "Deck Software"}).name == "Deck Software"
    assert "knowq.toml" in resolve_target("code", table, {"code": "Nowhere"})


@pytest.mark.parametrize("later_code", ["plain", "```py\nx\n```", "```\nx\n```"])
def test_an_open_fence_ends_with_its_block(later_code):
    text = HEADER + block("a", "```sh\nls") + block("b") + block("c", later_code) + block("d")
    assert flaws(text) == ["ok"] * 4


@pytest.mark.parametrize(
    "opener", ["[EXAMPLE] ```python", "[EXAMPLE] ```", "1. ```sh", "- ~~~", "Like this: ```py"]
)
def test_a_fence_that_opens_in_mid_line_swallows_no_block(opener):
    code = f"Text\n{opener}\nx\n{'~~~' if '~' in opener else '```'}\n[TAGS] a"
    text = HEADER + block("a", code) + block("b") + block("c", code)
    assert flaws(text) == ["ok"] * 3
    assert parse_queue(text).blocks[0].body == code


@pytest.mark.parametrize(
    ("opener", "later"), [("```", "```\nboom\n```\n```py\nb\n```"), ("```py", "```\nalso open")]
)
def test_later_fences_do_not_close_an_open_one(opener, later):
    text = HEADER + block("a", f"{opener}\nx") + block("b") + block("c", later)
    assert flaws(text) == ["ok"] * 3


@pytest.mark.parametrize(
    "section",
    [
        "### Step 2 - Migrate\nRun it.",
        "### RFC 9309 - Robots\n- **Category**: Standard",
        "### Decision 1.2 - Cents\nRound once.",
        "**Target vault**: Team, unless it is code.",
        "**Operation**: POST /orders\n**Payload**: the order as JSON",
    ],
)
def test_a_payloads_own_section_does_not_cut_it_short(section):
    payload = f"First.\n\n---\n\n{section}"
    assert [each.body for each in parse_queue(block("a", payload)).blocks] == [payload]


@pytest.mark.parametrize("key", [..., None])
def test_headings_and_comments_between_blocks_belong_to_the_file(key):
    remarks = ("**Target vault**: Team\n\n---\n", "## Afternoon\n", "<!-- append above -->\n")
    text = block("a", "one", key=key).join(remarks[:2]) + block("b", "two", key=key) + remarks[2]
    blocks = parse_queue(text).blocks
    assert (flaws(text), [each.body for each in blocks]) == (["ok", "ok"], ["one", "two"])
    assert without(text, blocks).split() == "".join(remarks).split()


def test_an_inline_payload_may_open_a_fence():
    assert flaws(block("a", "x: 1\n```").replace("**Payload**:\n", "**Payload**: ```yaml\n")) == [
        "ok"
    ]


@pytest.mark.parametrize(
    "heading",
    ["### No time here", "## 2026-08-06 -- Too shallow", "  ### 2026-08-06 -- Indented", ""],
)
def test_a_lookalike_is_reported_and_never_joins_its_neighbour(heading):
    broken = re.sub("### .*", heading, block("b"))
    text = HEADER + block("a") + broken + block("c")
    first, second, _ = parse_queue(text).blocks
    assert flaws(text) == ["ok", "NOT_A_BLOCK", "ok"]
    assert first.body == "What we know about a."
    assert second.line == (15 if heading else 16)


@pytest.mark.parametrize("heading", ["### No time here\n", "## 2026-08-06 -- Too shallow\n", ""])
def test_a_lookalike_without_a_payload_is_reported_too(heading):
    broken = f"\n{heading}- **Operation**: create\n- **Target Vault**: code\n- **Body**: x\n\n---\n"
    text = HEADER + broken + block("a") + broken
    assert flaws(text) == ["NOT_A_BLOCK", "ok", "NOT_A_BLOCK"]
    assert parse_queue(text).blocks[1].body == "What we know about a."


def test_a_lookalikes_fields_are_read_once_although_their_values_wrap():
    fields = "- **Operation**: create\n- **Intent**: A value that\n  wraps\n" * 50
    assert flaws(HEADER + fields + "\n---\n" + block("a")) == ["NOT_A_BLOCK", "ok"]


def test_a_field_below_the_payload_is_text_unless_that_would_cause_a_wrong_write():
    bullets = "Use:\n- **Target Vault**: code\n- **Operation**: amend\n- **KnowledgeId**: 7"
    assert flaws(block("a", bullets)) == ["ok"]
    assert flaws(block("a", bullets, key=None, operation=None)) == ["FIELD_BELOW_PAYLOAD"]
    withdrawn = "Text\n- **Queue Status**: Superseded\n- **Superseded By**: other"
    assert flaws(block("a", withdrawn)) == ["FIELD_BELOW_PAYLOAD"]


def test_a_conflict_holds_the_blocks_that_it_touches():
    conflict = f"<<<<<<< HEAD{block('b')}======={block('c')}>>>>>>> theirs\n"
    text = HEADER + block("a") + block("before") + conflict + block("d")
    assert flaws(text) == ["ok", *["MERGE_CONFLICT"] * 3, "ok"]
    assert "line 24" in parse_queue(text).blocks[2].flaw.detail
    assert flaws("<<<<<<< HEAD\n# A\n=======\n# B\n>>>>>>> x\n") == ["MERGE_CONFLICT"]


def test_another_encoding_holds_only_its_block():
    data = (HEADER + block("a")).encode() + block("b", "café").encode("cp1252")
    assert flaws(decode(data, Path("queue")).text) == ["ok", "BAD_ENCODING"]


def test_no_prefix_of_a_keyed_block_is_runnable():
    whole = block("a", "One.\nTwo.")
    for length in range(len(whole) - 1):
        assert "ok" not in flaws(HEADER + whole[:length]), whole[:length]


AWKWARD = st.sampled_from(
    [
        *("\n", "\r", "\r\n", " ", "\t", "\0", "\x85", "\u2028", "\xa0", "\ufeff", "> ", '"', "\\"),
        *("---", "\n---\n", "***", "```", "````", "~~~", "```py", "### ", "<<<<<<< a", ">>>>>>> b"),
        *("- **Payload**:", "- **Operation**: amend", "Content: x", "text", "超时", block("fake")),
    ]
)
PAYLOADS = (
    st.lists(AWKWARD | st.text(max_size=4), min_size=1, max_size=12).map("".join).filter(str.strip)
)


@given(st.lists(PAYLOADS, min_size=1, max_size=3), st.sampled_from(list(SPELLINGS)))
def test_any_payload_comes_back_exactly(payloads, spelling):
    mutations = [
        Mutation(f"k{n}", "create", "Team", "A -- title", payload, stamp="2026-01-01")
        for n, payload in enumerate(payloads)
    ]
    data = SPELLINGS[spelling](HEADER + "".join(map(render, mutations)))
    blocks = parse_queue(decode(data, Path("queue")).text).blocks
    assert [read_mutation(each) for each in blocks] == mutations


FRAGMENTS = st.lists(
    AWKWARD | st.builds(block, st.sampled_from("abc"), key=st.sampled_from([None, "k"])),
    max_size=12,
).map("".join)


@given(FRAGMENTS, st.randoms())
def test_removing_blocks_touches_no_other_byte(text, random):
    blocks = parse_queue(text).blocks
    header = text[: blocks[0].start] if blocks else text
    assert header + "".join(text[each.start : each.end] for each in blocks) == text
    gone = [each for each in blocks if random.random() < 0.5]
    kept = "".join(text[each.start : each.end] for each in blocks if each not in gone)
    assert without(text, gone).replace(BOUNDARY, "").split() == (header + kept).split()


@given(FRAGMENTS)
def test_inserting_a_key_leaves_the_mutation_as_it_was(text):
    for each in parse_queue(text).blocks:
        if isinstance(mutation := read_mutation(each), Mutation) and not written_key(each):
            [keyed] = parse_queue(
                with_key(text[each.start : each.end], each, mutation, "\n")
            ).blocks
            assert written_key(keyed) == mutation.key
            assert read_mutation(keyed) == mutation
