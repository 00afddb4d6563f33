"""Ranking by words, filters and snippets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowq.capture.preflight import amended
from knowq.search import ranking
from knowq.search.documents import Filter
from knowq.search.passages import passages
from knowq.search.snippets import day_of
from knowq.system.errors import KnowqError
from tests.support.queue import LOCAL, write_vaults

FILLER = "The office plants are watered on Mondays, and the kitchen rota changes weekly. " * 12


def test_a_missing_word_loses_nothing_unless_all_are_required(known):
    known.save("Cert renewal", "Renewal runs from cron.")
    known.save("Lunch", "At noon.")

    assert known.titles("tls cert renewal") == ["Cert renewal"]
    assert known.titles("tls cert renewal", exact=True) == []
    assert known.titles("what is the weather") == []


def test_the_language_that_was_asked_for_comes_first(known):
    known.save_all([(f"{name} style", f"How we write {name}.") for name in ("C++", "C", "C#")])

    assert [known.titles(f"{name} style")[0] for name in ("C", "C++", "C#")] == [
        "C style",
        "C++ style",
        "C# style",
    ]


def test_a_long_item_gets_no_place_ahead_for_holding_every_word(known):
    known.save_all([(f"Queue {number}", "A queue.") for number in range(20)])
    known.save("Minutes", f"{FILLER} The queue has a backoff.")
    known.write("buffer.md", "[DECISION] Queue backoff doubles\n")
    known.save("Backoff", "Backoff, backoff, backoff.")

    assert known.titles("queue backoff")[:2] == ["Backoff", "Queue backoff doubles"]
    assert known.titles("queue backoff", exact=True) == ["Queue backoff doubles", "Minutes"]


def test_vaults_are_ranked_as_one_list(known):
    write_vaults(known.root, Team=LOCAL, Ops="local:ops")
    known.save("Pager", "The pager is mentioned once, beside the rota of the kitchen.")
    known.save_all([("Pager rota", "Pager rota."), ("Pager rota swaps", "Rota")], "", "local:ops")

    assert [each.vault for each in known.search("pager rota")] == ["Ops", "Ops", "Team"]


def test_among_many_matches_an_old_title_and_a_rare_word_are_still_found(known, monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_RANKED", 50)
    known.save("Deploy checklist", "Steps.")
    known.save("Odd one", "A deploy on a zeppelin.")
    known.save_all([(f"Log {number}", "The deploy checklist was used.") for number in range(400)])

    assert known.titles("deploy checklist")[0] == "Deploy checklist"
    assert known.titles("deploy by zeppelin or train")[0] == "Odd one"
    assert len(known.search("deploy", limit=1000)) == 402


@pytest.mark.parametrize("query", ['"', "a AND", "title:x NEAR(", "*", "\0\ud800", "", "-x ^y"])
def test_nothing_in_a_query_is_syntax(known, query):
    known.save("Lunch")

    assert known.titles(f"{query} lunch") == ["Lunch"]
    assert known.titles(query) == []


def test_evidence_does_not_depend_on_the_other_hits(known):
    known.save("Refund window", "Thirty days.")

    on_subject, off_subject = (
        known.search(query)[0].evidence
        for query in ("What is our refund window?", "Which window manager runs the kiosks?")
    )

    assert on_subject.words.title_coverage == pytest.approx(1)
    assert off_subject.words.coverage < 0.25


def test_filters_take_a_category_and_a_file_or_a_folder_above_it(known):
    known.save("Retry item", category="Decision")
    known.write(
        "buffer.md",
        "[DECISION] Retry in the file\n- File: src/pay/retry.py\n\n"
        "[CONSTRAINT] Retry in the folder\n- File: src/pay/\n\n"
        "[DECISION] Retry in a namesake\n- File: lib/retry.py, src/pa\n",
    )

    def titles(**only):
        return sorted(known.titles("retry", only=Filter(**only)))

    assert titles(file="src/pay/retry.py") == ["Retry in the file", "Retry in the folder"]
    assert titles(file="src/pay/retry.py", category="constraint") == ["Retry in the folder"]
    assert titles(category="DECISION") == ["Retry in a namesake", "Retry in the file", "Retry item"]


def test_the_snippet_is_the_passage_that_answers_without_its_markup(known):
    answer = (
        "Tokens **expire** after [ten minutes](https://example.test/ttl). Clients refresh them."
    )
    known.save(
        "Sessions", f"# Sessions\n\n{FILLER}\n\n## Lifetime\n\n{answer}\n\n## Other\n{FILLER}"
    )

    (found,) = known.search("when do session tokens expire?")

    assert "Tokens expire after ten minutes. Clients refresh them." in found.snippet
    assert len(found.snippet) < 330


@pytest.mark.parametrize("heading", ["## Decision", "## Decision outcome"])
def test_a_passage_on_an_option_that_lost_comes_with_the_decision(known, heading):
    option = "We have the opportunity to move the ledger to a hosted cluster in Dublin."
    decision = "The ledger stays on our own machines."
    known.save(
        "Where the ledger lives",
        f"## Context\n\n{FILLER}\n\n{option}\n\n{heading}\n\n{decision}\n\n{FILLER}\n\n"
        f"### Backups\n\nTapes are swapped every Friday by whoever is on call.\n\n{FILLER}\n\n"
        "## Consequences\n\nNone.",
    )

    def snippet_for(query):
        return known.search(query)[0].snippet

    assert option in (said := snippet_for("hosted cluster in Dublin?"))
    assert f" Decision: {decision}" in said
    assert snippet_for("ledger on own machines").count(decision) == 1
    assert decision not in snippet_for("when are tapes swapped?")


def test_the_snippet_carries_the_amendment_that_answers_and_the_latest(known):
    text = "Retries stop after five attempts."
    item_id = known.save("Retries", text)
    for day, addition in enumerate(("Webhooks get nine.", "Typo.", "Link.", "Now three."), 1):
        text = amended(text, addition, f"2026-04-0{day}")
    known.replace(item_id, text)

    (found,) = known.search("retries of webhooks")

    assert found.snippet == (
        "Retries stop after five attempts. Amended 2026-04-01: Webhooks get nine. "
        "Amended 2026-04-04: Now three."
    )
    assert day_of(found.document) == "2026-03-02"


@pytest.mark.parametrize(
    "text", ["字" * 3000 + "超时" + "字" * 3000, "x" * 5000 + " 超时 " + "y " * 900]
)
def test_the_snippet_of_a_text_without_sentences_has_the_match(known, text):
    known.save("Long", text)

    assert "超时" in known.search("超时")[0].snippet


@given(
    st.lists(st.sampled_from(["word ", "x" * 90, ". A", "\n\n", "\n## H\n", "。"]), max_size=300)
)
def test_passages_are_short_and_lose_no_text(parts):
    cut = [each.text for each in passages("Title", "".join(parts))]

    assert "".join("".join(cut).split()) == "".join("".join(parts).split())
    assert max(map(len, cut)) <= 900


def test_an_id_is_found_by_a_prefix_that_no_other_has(known):
    mark = "- {} <!-- knowq:{} high -->\n"
    known.write(
        "increments/2026-03-02_a.md",
        "## Decisions\n" + mark.format("One", "abcd0" * 3 + "1") + mark.format("Two", "abcd" * 4),
    )
    item_id = known.save("Item")

    with known.recall() as recall:
        assert recall.with_id(item_id[:8].upper()).title == "Item"
        assert recall.with_id("abcda").title == "Two"
        assert recall.with_id(item_id[:2]) is None
        with pytest.raises(KnowqError, match=r"(?s)Several ids start with abcd\..*One.*Two"):
            recall.with_id("abcd")


def test_a_reworded_item_is_similar_but_a_neighbour_is_not(known):
    known.save(
        "Webhook retries", "Failed webhooks are retried five times with exponential backoff."
    )
    known.save("Webhook signatures", "Webhooks are signed with HMAC, and failed checks get a 401.")
    new = (
        "Retry failed webhooks",
        "We retry a failed webhook five times, backing off exponentially.",
    )
    own_id = known.save(*new)

    with known.recall() as recall:
        assert [each.title for each in recall.similar(*new, own_id)] == ["Webhook retries"]


def test_a_version_is_not_its_digits_in_another_order(known):
    known.save("4.1.2", "Release 4.1.2.")
    known.save("Upgrade", f"{FILLER} It broke in v2.1.4.")

    assert known.titles("2.1.4") == known.titles("2.1") == ["Upgrade"]
