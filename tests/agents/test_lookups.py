import pytest

from knowq.agents.questions import question_in
from knowq.agents.speech import speech_in
from knowq.search.documents import Document
from knowq.search.evidence import worth_giving
from knowq.search.results import Evidence, Found, WordMatch


def result(title, text="", cosine=None, coverage=0.0):
    evidence = Evidence(WordMatch(coverage, coverage, 0, False), cosine)
    return Found(Document(title, title, text), "item", "Team", text, evidence)


def given(question, *results, documents=100):
    return [each.title for each in worth_giving(question, results, documents)]


@pytest.mark.parametrize(
    "message",
    [
        "Where does HTTPS get terminated?",
        "ok so which queue gets the emails",
        "can we deploy on Fridays?",
        "could you remind me how refunds are approved",
        "looking for prior art on offline sync",
        "The job ran twice. Is that expected?",
        "退款要多久才到账吗",
    ],
)
def test_a_question_in_any_form_is_looked_up(message):
    assert question_in(speech_in(message), "none") == message


@pytest.mark.parametrize(
    "message",
    [
        "Add a retry to the refund job",
        "can you rename the refund job?",
        "Fix the refund job. Why is it slow?",
        "When the refund fails, show a banner",
        "do not touch the refund job",
        "the refund job is slow",
    ],
)
def test_an_instruction_or_a_remark_is_not(message):
    assert question_in(speech_in(message), "none") is None


def test_an_instruction_is_not_even_if_the_classifier_hears_a_question():
    assert question_in(speech_in("Add caching the way we usually do"), "query") is None
    assert question_in(speech_in("find out how we handled VAT"), "query")


def test_of_a_long_message_only_the_question_counts():
    message = "The morning was spent on the layout. " * 8 + "Who approves refunds?"
    assert question_in(speech_in(message), "none") == "Who approves refunds?"


def test_a_close_meaning_is_enough_and_a_shared_word_is_not():
    close, far = result("Refund window", cosine=0.5), result("Money types", "", 0.2, 0.3)
    assert given("Can a buyer get their money back?", close, far) == ["Refund window"]
    assert given("Can a buyer get their money back?", far) == []


def test_a_question_about_the_work_in_hand_needs_more():
    logs = result("Logging", "Each error is one line.", 0.4, 0.4)
    assert given("What is done about an error?", logs) == ["Logging"]
    assert given("What is causing this error?", logs) == []
    assert given("I just got an error. Any ideas?", logs) == []
    assert given("What about errors?", result("Logging", "An error is one line.")) == []


def test_by_words_a_titles_subject_is_enough_among_few_and_phrasing_never_is():
    item = result("Webhook policy", "We decided on three attempts.")
    question = "How long may a slow webhook block the worker?"
    assert given(question, item, documents=1) == ["Webhook policy"]
    assert given(question, item) == []
    assert given("What policy did we decide for fonts?", item, documents=1) == []


def test_the_model_is_not_believed_about_another_script():
    assert given("我们的发票怎么编号？", result("网关超时", cosine=0.8)) == []
