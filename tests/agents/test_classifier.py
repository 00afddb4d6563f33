from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from knowq.agents.classifier import MODEL_FILE, Model, classify
from knowq.agents.speech import speech_in, tokens
from training.scores import LABELS, read_examples, score
from training.train import train, training_examples

UNSEEN = sorted((Path(__file__).parent.parent / "vectors" / "auto").glob("*.jsonl"))
DECISION = "We decided to keep invoices immutable because the auditors require it"


@pytest.mark.parametrize("path", UNSEEN, ids=lambda path: path.stem)
def test_unseen_messages_are_told_apart(path):
    scores = score((each.label, classify(each.text)) for each in read_examples(path))
    assert scores.macro_f1 >= 0.85
    assert scores.false_triggers <= 0.10


def test_no_test_message_is_a_training_message():
    trained_on = {tuple(tokens(each.text)) for each in training_examples()}
    unseen = [each.text for path in UNSEEN for each in read_examples(path)]
    assert [text for text in unseen if tuple(tokens(text)) in trained_on] == []


def test_the_shipped_model_is_what_training_gives():
    retrained = Model(train(training_examples()))
    shipped = Model(MODEL_FILE.read_bytes())
    texts = [speech_in(each.text) for path in UNSEEN for each in read_examples(path)]
    assert list(map(retrained.classify, texts)) == list(map(shipped.classify, texts))


def test_scores_are_macro_f1_and_the_share_of_false_triggers():
    outcomes = [("query", "query"), ("save", "save"), ("none", "none"), ("none", "save")]
    assert score(outcomes) == (4, pytest.approx((1 + 2 / 3 + 2 / 3) / 3), 0.5)


@pytest.mark.parametrize(
    "message",
    [
        f"/knowz save {DECISION}",
        f"  /knowzcode:work {DECISION}",
        f"{DECISION}, so run /knowz save on it",
        f"<command-name>/knowz</command-name> {DECISION}",
        f"> {DECISION}",
        f"```\n{DECISION}\n```",
        f"```\n{DECISION}",
        f"<task-notification>{DECISION}</task-notification>",
        "",
        "?!",
    ],
)
def test_commands_and_text_that_the_user_only_quotes_trigger_nothing(message):
    assert classify(DECISION) == "save"
    assert classify(message) == "none"


@pytest.mark.parametrize(
    ("message", "intent"),
    [
        ("We decided to use quokka", "save"),
        ("I learned that wombats evict keys", "save"),
        ("Going forward, we should round fares", "save"),
        ("我们决定使用Quokka", "save"),
        ("Why do we round fares?", "query"),
        ("check if we've done this before", "query"),
        ("我们为什么选择Quokka", "query"),
        ("We decided to have dinner early", "none"),
    ],
)
def test_short_plain_phrasing_counts_beside_unknown_words(message, intent):
    assert classify(message) == intent


@pytest.mark.parametrize(
    "message",
    [
        "on deploy: TypeError: rows is undefined at render (grid.js:88)",
        "We are debugging the export. The header row repeats on every page.",
        "The dialog needs to resize with the image. We should only have one loader.",
        "migration ran fine. now the list is empty after login",
        "That is NOT what I asked for. The totals are STILL wrong.",
        "1. email only 2. yes 3. later",
        "Remember that the demo is static. Review the page and copy its styles.",
        f"look:\n2026-03-01 10:00:00 INFO start\n{DECISION}\n  at run (job.js:1:1)\nany idea",
    ],
)
def test_everyday_work_is_not_worth_saving(message):
    assert classify(message) != "save"


def test_what_is_said_around_a_paste_is_kept():
    paste = 'Traceback (most recent call last):\n  File "a.py", line 1\n    go()\nKeyError: 3'

    assert speech_in(f"before\n{paste}\nafter") == ("before\nafter", True, False)
    assert classify(f"{DECISION}\n{paste}") == "save"


def test_a_path_is_not_a_command():
    assert classify("/api/v1 stays unauthenticated, we decided that for the status page") == "save"


def test_a_question_is_heard_beside_pasted_code():
    code = "```\n" + "retry(3)\n" * 5000 + "```"
    assert classify(f"{code}\nWhy did we choose three retries?") == "query"


def test_a_long_message_is_cut_to_its_ends():
    text = speech_in("start " + "x " * 1_000_000 + "end").text
    assert (text[:5], text[-3:], len(text)) == ("start", "end", 801)


@given(st.text())
def test_any_text_gets_a_verdict(text):
    assert classify(text) in LABELS
