"""Passages, verdicts and statuses, through the whole command."""

import pytest

from knowq.curate.scores.passages import outline_of, passages_of
from tests.support.research import save
from tests.support.web import Reply, hit

PLAIN = {"Content-Type": "text/plain"}
ALLOWANCE = "What is the on-call allowance?"
REVIEWED = "The on-call allowance was last reviewed on 3 March 2025."
ANSWERS = {
    "list": "Engineers are paid:\n\n- £30 for a weekday night\n- £75 for a day at the weekend",
    "table": "| Shift | Paid |\n|---|---|\n| Weekday night | £30 |\n| Weekend day | £75 |",
    "html": "<table><tr><th>Shift<th>Paid</tr>\n<tr><td>Night</td><td>£30</td></tr></table>",
}
LEAVE = """# Leave

## Holidays

Everyone gets 28 days of paid holiday each year. Up to five of them may be carried over.

## Parents

New parents get 16 weeks of leave at full pay.
"""


@pytest.fixture
def judging(knowq, judge_folder):
    return knowq.with_env(KNOWQ_EMBEDDINGS=judge_folder)


def sources(knowq):
    return [each["sources"] for each in knowq.json("candidates")["sub_questions"]]


def test_a_long_list_or_table_is_cut_between_rows_and_repeats_its_opening():
    rows = "".join(f"| Grade {n} | {n},000 a year |\n" for n in range(80))
    table = f"| Grade | Pay |\n|-|-|\n{rows}"
    text = f"# Pay\n\n## Staff\n\n### Bands\n\nIt varies. These apply:\n\n{table}"
    paragraph, *tables = passages_of("Pay", outline_of(text))
    assert paragraph == ("Staff › Bands", "It varies. These apply:") and len(tables) > 2
    assert all(each.text.startswith("These apply:\n| Grade | Pay\n| Grade ") for each in tables)
    assert sum(each.text.count("a year") for each in tables) == 80


@pytest.mark.parametrize("has_judge", [False, True])
def test_the_passage_is_the_list_or_the_rows(has_judge, knowq, judging, research, project):
    knowq = judging if has_judge else knowq
    research.plan(ALLOWANCE)
    for name, answer in ANSWERS.items():
        text = (
            f"# On-call allowance\n\n{REVIEWED}\n\n## Rates\n\n{answer}\n\nAsk HR about the rest."
        )
        save(project / f"docs/{name}.md", text)

    summary = knowq("curate", "--search", "folder:docs").stdout

    assert {(each["heading"], each["passage"], each["answers"]) for each in sources(knowq)[0]} == {
        ("Rates", ANSWERS["list"].replace("\n\n", "\n"), True),
        ("Rates", "| Shift | Paid\n| Weekday night | £30\n| Weekend day | £75", True),
        ("Rates", "| Shift | Paid\n| Night | £30", True),
    }
    assert ("went by words" in summary) is not has_judge
    assert "\n        - £30 for a weekday night\n" in knowq("candidates").stdout


def test_the_judge_tells_an_answer_from_its_subject_and_keep_saves_only_that(
    judging, research, project
):
    research.plan(
        "How long is parental leave?",
        "Do new parents on leave get a childcare subsidy?",
        "holiday",
    )
    save(project / "docs/leave.md", LEAVE)
    judging("init")

    result = judging.json("curate", "--search", "folder:docs")

    causes = {name: each["cause"] for name, each in result["weaknesses"].items()}
    assert causes == {"sq-02": "unanswered", "sq-03": "only_a_name"}
    assert result["verdicts_by"] == "judge" and "mention)" in judging("candidates").stdout
    [kept] = judging.json("candidates", "keep", "docs/leave.md")["applied"]
    assert judging.json("show", kept["id"])["content"].strip() == (
        "Question: How long is parental leave?\n\n"
        "> Parents:\n> New parents get 16 weeks of leave at full pay.\n\n"
        "Address: <docs/leave.md>"
    )


def test_a_rejected_source_is_labelled_and_below_a_current_one(online, web, research, project):
    question = "How many retries does the uploader make?"
    text = "# Uploader retries\n\n{}\n\n## Rule\n\nThe uploader makes {} retries."
    research.plan(question)
    save(project / "docs/new.md", text.format("Status: Withdrawn\n\nDate: 2030-01-01", "3, 5 or 7"))
    save(project / "docs/old.md", text.format("Status: Accepted\n\nDate: 2009-01-01", "some"))
    save(project / "docs/plain.md", "# Notes\n\nThe uploader makes a few retries, and then stops.")
    page = web.page("/proposal", Reply(text.format("Status: Rejected", 9), headers=PLAIN))
    web.results("uploader", hit(page, question))

    online("curate", "--search", "folder:docs,searxng")

    [found] = sources(online)
    assert {each["status"] for each in found[:2]} == {"current", None}
    assert [(each["status"], each["answers"]) for each in found[2:]] == [("rejected", True)] * 2
    assert "primary" not in [each["tier"] for each in found[2:]]
    assert online("candidates").stdout.count(", rejected)") == 2


def test_a_warm_run_fetches_nothing_and_ranks_as_a_cold_one(judging, web, research):
    knowq = judging.with_env(**web.environment)
    research.plan("How long is parental leave?")
    texts = (
        LEAVE,
        "# Leave\n\nParental leave is requested in the HR portal.",
        "# Cake\n\nBake it.",
    )
    pages = (web.page(f"/{n}", Reply(text, headers=PLAIN)) for n, text in enumerate(texts))
    web.results("parental", *(hit(url, "Staff", "How long parental leave is") for url in pages))
    knowq("curate")
    cold = research.details().sources

    assert knowq.json("curate")["cache_hits"] == 3

    assert research.details().sources == cold and set(web.fetches.values()) == {1}
    assert cold[0].answers and "16 weeks" in cold[0].passage and not cold[2].answers
