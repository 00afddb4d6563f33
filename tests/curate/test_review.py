"""Which sources count for a question, whether it is weak, and what the summary makes of that."""

from typing import get_args

import pytest

from knowq.curate.messages import Cause, CurateResult, KnownRecord, Weakness, describe
from knowq.curate.plans import is_from_pipeline, start_project
from knowq.curate.review.project import review
from knowq.curate.review.questions import listed_question
from knowq.curate.review.sources import with_earlier
from knowq.research.layout import KnowledgeBase, ResearchProject
from tests.support.curated import curated, found
from tests.support.research import GRANTS, NOISE, load, save

REFRIGERANT = "Is refrigerant recycled at end of life?"
A, B = "https://a.test/1", "https://b.test/2"


def questions(research):
    return {each.id: listed_question(each) for each in review(research.files).sections}


def standing(research, name="sq-01"):
    return [(each.url, each.set_apart) for each in questions(research)[name].sources]


@pytest.mark.parametrize("has_details", [True, False])
def test_a_question_ranks_by_its_own_scores(research, has_details):
    research.plan(GRANTS, NOISE)
    curated(research, found(A, 0.9), found(B, 0.6))
    curated(research, found(B, 0.95), name="sq-02", question=NOISE)
    if not has_details:
        research.files.details("sq-01").unlink()
    sources = questions(research)["sq-01"].sources
    assert [(e.url, e.score, e.tier) for e in sources] == [
        (A, 0.9, "primary"),
        (B, 0.6, "secondary"),
    ]


@pytest.mark.parametrize(
    ("sources", "options", "cause", "advice"),
    [
        ([found(A, answers=False)], {}, "unanswered", "`queries`"),
        ([found(A, answers=False)], {"provider": "folder:/docs"}, "unanswered", "another folder"),
        ([found(A, answers=False)], {"provider": "openalex"}, "unanswered", "the open web"),
        ([found(A, status="unavailable"), found(B, answers=False)], {}, "unreadable", "browser"),
        ([found("file:///no/such/file.md")], {}, "deleted", "Restore"),
        ([], {}, "below_threshold", "Reword"),
        ([], {"hits": 0}, "no_hits", "common words"),
        ([found(A)], {"question": NOISE}, "reworded", "--sub-question-ids sq-01"),
    ],
)
def test_a_weak_question_has_a_cause_and_advice_to_fit(research, sources, options, cause, advice):
    curated(research, *sources, **options)
    weakness = questions(research)["sq-01"].weakness
    assert weakness.cause == cause and advice in weakness.advice


def test_one_readable_answer_is_enough_and_a_corrected_comma_is_no_rewording(research):
    research.plan(GRANTS.upper().replace("?", ", ?"), NOISE)
    curated(research, found(A, status="unavailable"), found(B, 0.55))
    weaknesses = [each.weakness and each.weakness.cause for each in questions(research).values()]
    assert weaknesses == [None, "not_curated"]


def test_a_file_from_a_teammates_clone_is_found_in_this_one(research, project):
    own = save(project / "docs/a.md", "Text").as_uri()
    research.bind(wiki_path="/home/them/repo/cogni-knowledge/energy")
    theirs = [f"file:///home/them/repo/docs/{name}.md" for name in "ab"]
    curated(research, *map(found, theirs))
    assert standing(research) == [(own, None), (theirs[1], "deleted")]


def test_a_later_curate_sets_apart_only_what_it_has_overruled(research):
    first = curated(research, found(A), provider="brave")
    second = curated(research, found(B), before=first)
    assert standing(research) == [(A, None), (B, None)]
    third = curated(research, before=second)
    assert standing(research) == [(A, None), (B, "not_found_again")]
    research.plan(NOISE)
    last = curated(research, found(B), question=NOISE, before=third)
    assert standing(research) == [(B, None), (A, "reworded")]
    assert with_earlier(last, last) == last
    research.plan({"id": "other", "query": NOISE})
    assert standing(research) == [(A, "removed"), (B, "removed")]


def test_the_first_releases_details_are_judged_by_their_texts(research):
    party = "---\ntags: [fun]\n---\n# Party\n\nAt the **end** of term we recycle, for a good life."
    research.plan(REFRIGERANT)
    old = {"question": "", "provider": "folder:/docs", "searched": f"{REFRIGERANT} theme"}
    curated(research, found(B), **old)
    curated(research, found(A, 0.85, answers=None, passage="", body=party), **old)

    question = questions(research)["sq-01"]

    assert question.sources[0].passage.endswith("At the end of term we recycle, for a good life.")
    assert question.sources[0].matched == ["recycled", "end", "life"]
    assert question.weakness.unmatched == ["refrigerant"]
    assert standing(research) == [(A, None), (B, "not_found_again")]


def test_only_the_pipelines_own_plans_lead_to_its_next_phase(research):
    assert not is_from_pipeline(research.files)
    own = ResearchProject(start_project(KnowledgeBase(research.root), "T", [GRANTS], "uk"))
    plan = load(own.plan)
    unmarked = {name: value for name, value in plan.items() if name != "planned_by"}
    guided = {"sub_questions": [{"query": GRANTS, "search_guidance": "Official sources"}]}
    for written, expected in ((unmarked, False), (plan | guided, False), (unmarked | guided, True)):
        save(own.plan, written)
        assert is_from_pipeline(own) is expected


def test_the_fullest_summary_names_everything_in_eight_lines():
    weak = {f"w-{cause}": Weakness(cause=cause, advice="Try.") for cause in get_args(Cause)}
    counts = "curators candidates fetched cache_hits unavailable queries_issued cost_usd"
    result = CurateResult(
        **dict.fromkeys([*counts.split(), "max_agent_duration_ms"], 1),
        topic="T",
        project_path="/p",
        knowledge_slug="s",
        open_web=False,
        providers=[],
        tiers={},
        reasons={},
        empty_sub_questions=[],
        warnings=[],
        coverage={"covered": 0, "partial": 0, "uncovered": 1},
        failed_sub_questions=["f"],
        failures={"f": "It\nfailed."},
        weaknesses=weak,
        known={"k": [KnownRecord(id="7e5f", title="Two\nlines")]},
    )
    text = "\n".join(describe(result))
    assert len(text.splitlines()) == 8
    assert all(each in text for each in (*weak, "Two lines", "Fetched: 1", "--kind source"))
    assert "knowledge-fetch" not in text
    assert "knowledge-fetch" in [*describe(result.model_copy(update={"from_pipeline": True}))][-1]
