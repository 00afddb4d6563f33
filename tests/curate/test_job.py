"""The whole command, on real workers, against a loopback search engine and web."""

import hashlib
import os
import shutil
import signal

import pytest

from knowq.curate.messages import CurateResult, describe
from tests.support.research import GRANTS, NOISE, QUESTIONS, TARIFFS, Research, load, save
from tests.support.waiting import wait_until
from tests.support.web import Reply, article, hit, pdf

PDF = pdf([f"Line {n} about the noise of outdoor units at night." for n in range(10)])


@pytest.fixture
def sources(web, research):
    """Three questions, of which the first two share a source."""
    research.plan(*QUESTIONS)
    shared = web.page("/guide", Reply(article("A guide"), delay=0.1))
    both = "Grants for heat pumps, and how loud outdoor units are at night"
    web.results(
        "grants",
        hit(web.page("/grants", article("Grants")), "Heat pump grants in 2026: £7,500"),
        hit(shared, "A guide", both),
        hit(web.url("/gone"), "Older heat pump grants"),
        hit(web.page("/cake", article("Cake")), "Lemon cake", "Bake for 40 minutes."),
    )
    web.results(
        "outdoor",
        hit(f"{shared}/?utm_source=feed#top".replace("/?", "?"), "A guide", both),
        hit(web.page("/report", PDF, host=1), "Loud outdoor units at night: a report"),
    )
    web.results("tariffs", hit(web.page("/tariffs", article("Tariffs"), host=2), TARIFFS))


def lasting(candidates):
    """Without the times, which differ from run to run."""
    return [
        entry
        | {"discovered_at": "", "fetch": entry["fetch"] | {"fetched_at": "", "attempted_at": ""}}
        for entry in candidates
    ]


def test_a_partial_curate_is_completed_and_a_recurate_fetches_nothing(
    online, web, research, sources
):
    web.results("tariffs", Reply("down", 500))

    lines = online("curate", status=3).stdout.splitlines()

    assert len(lines) <= 8
    assert "searxng: it answered 500" in lines[-2]
    assert lines[-2].endswith("re-run with --sub-question-ids sq-03")
    assert "Unavailable: 1 (1 webfetch_4xx)" in lines[4]
    assert not research.files.batch("sq-03").exists()
    assert not research.details("sq-03").ok
    by_path = {entry["url"].split("/")[3].partition("?")[0]: entry for entry in research.candidates}
    assert set(by_path) == {"grants", "guide", "gone", "report"}
    assert by_path["guide"]["sub_question_refs"] == ["sq-01", "sq-02"]
    assert by_path["report"]["fetch"]["pdf_pages_read"] == 1
    assert " ".join(by_path["grants"]) == (
        "url title score tier sub_question_refs publisher discovered_at fetch fetch_priority"
    )
    for name in ("grants", "guide", "report"):
        body = research.entry(by_path[name]["url"])["body"]
        assert (
            by_path[name]["fetch"]["content_hash"][7:] == hashlib.sha256(body.encode()).hexdigest()
        )
        assert "Imprint" not in body

    web.results("tariffs", hit(web.url("/tariffs", 2), TARIFFS))
    completed = online.json("curate", "--sub-question-ids", "sq-03")
    assert (completed["candidates"], completed["fetched"], completed["curators"]) == (5, 1, 1)

    before, web.requests[:] = research.files.candidates.read_bytes(), []
    again = online.json("curate")
    assert (again["fetched"], again["cache_hits"], again["unavailable"]) == (5, 5, 1)
    assert len(web.requests) == len(web.queries)
    assert research.files.candidates.read_bytes() == before
    assert [row["agent_count"] for row in research.metrics] == [3, 1, 3]


def test_each_url_is_fetched_once_and_each_score_is_explained(online, web, research, sources):
    planned = online.json("curate", "--dry-run")["sub_questions"]

    result = online.json("curate")

    assert set(web.fetches.values()) == {1}
    assert result["cache_hits"] == 0
    assert sorted(web.queries) == sorted(q["query"] for each in planned for q in each["queries"])
    details = research.details()
    assert details.ok and details.started_at <= details.ended_at
    assert details.filtered_below_threshold == 1
    explained = [(source.url, source.dimensions.score) for source in details.sources]
    assert explained == [(entry["url"], entry["score"]) for entry in research.batch()]
    assert load(research.files.market_config)["data"]["code"] == "uk"


def test_batches_merge_in_plan_order_whoever_ends_first(online, web, research, sources):
    web.page("/grants", Reply(article("Grants"), delay=0.3))
    online("curate")
    firsts = [entry["sub_question_refs"][0] for entry in research.candidates]
    assert firsts == ["sq-01"] * 3 + ["sq-02", "sq-03"]


@pytest.mark.parametrize(
    "points",
    [
        ("curate.page.sent", "curate.page.cached", "curate.merged"),
        ("curate.cleared",),
        ("curate.batch.written", "curate.metrics.written", "curate.published"),
    ],
)
def test_killed_steps_give_the_same_candidates_and_one_metrics_row(
    points, online, research, sources
):
    online("curate")
    undisturbed = lasting(research.candidates)
    shutil.rmtree(research.root)
    Research(online.project).plan(*QUESTIONS)
    faults = [online.arm(point) for point in points]

    result = online.json("curate")

    assert all(fault.wait() for fault in faults)
    assert lasting(research.candidates) == undisturbed
    assert research.batch("sq-03") and research.files.jobs_with_scratch() == []
    assert (len(research.metrics), result["cache_hits"]) == (1, 0)


def test_a_curator_that_wakes_after_losing_its_lease_writes_nothing(online, web, research, sources):
    research.plan(TARIFFS)
    frozen = online.arm("curate.curator.searched", signal.SIGSTOP)
    try:
        online("curate")
        research.files.batch("sq-01").unlink()
    finally:
        os.kill(frozen.wait(), signal.SIGCONT)
    log = online.home / "logs"
    lost = f'"pid": {frozen.wait()},'

    wait_until(
        lambda: any(
            lost in line and "lease lost" in line
            for file in log.glob("*.log")
            for line in file.read_text().splitlines()
        )
    )
    assert not research.files.batch("sq-01").exists()
    assert research.files.jobs_with_scratch() == []


def test_jobs_retry_runs_only_the_failed_curator(online, web, research, sources):
    web.results("tariffs", Reply("no", 400))
    job = online.json("curate", status=3)["job_id"]
    web.results("tariffs", hit(web.url("/tariffs", 2), TARIFFS))
    web.requests.clear()

    result = online.json("jobs", "retry", job)

    assert (result["candidates"], result["failed_sub_questions"]) == (5, [])
    assert all("tariffs" in query for query in web.queries)
    assert len(research.metrics) == 1


def test_jobs_retry_takes_a_corrected_setting(online, web, research, sources):
    wrong = online.with_env(KNOWQ_SEARXNG_URL="no address")
    job = wrong.json("curate", status=3)["job_id"]
    assert online.json("jobs", "retry", job)["failed_sub_questions"] == []


def test_when_every_curator_fails_there_is_no_candidates_file(online, web, research):
    web.results("", Reply("<h1>Forbidden</h1>", 403))
    result = online.json("curate", status=3)
    assert "search.formats" in result["failures"]["sq-01"]
    assert len(web.queries) == len(set(web.queries))
    assert not research.files.candidates.exists()


def test_the_summary_gives_a_reason_only_to_its_own_question(online, web, research):
    research.plan(GRANTS, NOISE)
    web.results("grants", Reply("", 400))
    web.results("outdoor", Reply("", 404))

    line = online("curate", status=3).stdout.splitlines()[-1]

    assert "sq-01, sq-02 (sq-01: searxng: it answered 400" in line
    assert "answered 404" in online(*line.split("`")[1].split()[1:], status=None).stdout


def test_finding_nothing_is_a_warning_and_no_failure(online, research):
    assert "No candidates for sq-01" in online("curate").stdout
    assert research.batch() == research.candidates == []


def test_fresh_sets_the_earlier_candidates_aside_once(online, research, sources):
    save(research.files.candidates, "not even JSON")
    assert "--fresh" in online("curate", status=1).stderr
    fault = online.arm("curate.merged")

    online("curate", "--fresh")

    assert fault.wait() and len(research.candidates) == 5
    aside = research.files.candidates.parent.glob("candidates.before-*")
    assert [path.read_text() for path in aside] == ["not even JSON"]


def test_the_bindings_defaults_bound_the_batch(online, research, sources):
    research.bind(max_candidates_per_sq=2, score_threshold=None)
    online("curate", "--sub-question-ids", "sq-01")
    assert len(research.batch()) == 2
    research.bind(score_threshold=0)
    online("curate", "--sub-question-ids", "sq-01")
    assert research.batch()[-1]["tier"] == "supporting"


def test_many_questions_run_in_waves_and_any_safe_id_will_do(online, web, research):
    ids = ["plan", "finish", "Frage_ä.3", *(f"sq-{n}" for n in range(8))]
    research.plan(*({"id": name, "query": NOISE, "queries": ["outdoor"]} for name in ids))
    web.results("outdoor", hit(web.page("/a", article("A")), NOISE))
    online("curate")
    assert research.candidates[0]["sub_question_refs"] == ids
    assert web.fetches == {"/a": 1}
    assert web.most_at_once[web.ENGINE] <= 8


def test_a_wiki_or_ledger_that_cannot_be_used_stops_nothing(online, research, sources):
    research.bind(wiki_path=research.root / "moved")
    research.files.metrics.mkdir()
    result = online.json("curate")
    assert result["coverage"] == {"covered": 0, "partial": 0, "uncovered": 3}
    assert len(load(research.files.coverage)["data"]["sub_questions"]) == 3
    assert ["wiki" in result["warnings"][0], "run-metrics" in result["warnings"][1]] == [True] * 2
    noisy = CurateResult.model_validate(result | {"warnings": result["warnings"] * 2})
    assert "has 1 more warning" in "\n".join(describe(noisy))


def test_a_deployed_worker_keeps_to_its_workspaces(deployment, project, research, tmp_path, web):
    outside = tmp_path / "outside"
    secret = save(outside / "wiki/sources/secret.md", f"---\ntitle: {GRANTS}\n---\nclassified")
    save(project / "docs/grants.md", f"# {GRANTS}\nSeveral.")
    (project / "docs/link.md").symlink_to(secret)
    (project / "elsewhere").symlink_to(outside)
    deployment.start_worker("curate", slots=1, KNOWQ_WORKSPACES=project)
    knowq = deployment.knowq.with_env(KNOWQ_SEARCH="folder:docs")

    research.bind(wiki_path=outside)
    assert "KNOWQ_WORKSPACES" in knowq("curate", status=1).stderr

    research.bind()
    (research.root / "wiki/sources").mkdir(parents=True)
    (research.root / "wiki/sources/link.md").symlink_to(secret)
    assert knowq.json("curate")["coverage"]["uncovered"] == 1

    assert "KNOWQ_WORKSPACES" in knowq("curate", "--search", "folder:elsewhere", status=1).stderr
    with_key = knowq.with_env(TAVILY_API_KEY="mine", KNOWQ_TAVILY_URL=web.url(""))
    assert "tavily account" in with_key("curate", "--search", "tavily", status=1).stderr

    for path in (research.files.candidates, research.root / ".cogni-knowledge/fetch-cache"):
        moved = path.rename(outside / path.name)
        path.symlink_to(moved)
        assert "KNOWQ_WORKSPACES" in knowq("curate", status=1).stderr
        path.unlink()


def test_a_retry_after_another_curate_keeps_the_sources_of_both(online, web, research, sources):
    web.results("tariffs", Reply("no", 400))
    job = online.json("curate", status=3)["job_id"]
    save(online.project / "docs/grants.md", f"# {GRANTS}\nSeveral.")
    online("curate", "--search", "folder:docs")
    web.results("tariffs", hit(web.url("/tariffs", 2), TARIFFS))
    result = online.json("jobs", "retry", job)
    assert (result["candidates"], result["failed_sub_questions"]) == (6, [])
