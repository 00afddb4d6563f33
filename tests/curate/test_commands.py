"""`plan`, `curate --dry-run`, `candidates`, and the plans that `run` finds waiting."""

import codecs
import shutil
from pathlib import Path

import pytest

from knowq import setup
from knowq.curate import intake
from knowq.curate.markets import market_codes, resolve_market
from knowq.curate.messages import WebPlan
from knowq.jobs.messages import RunOptions
from knowq.project.root import Project
from knowq.project.settings import Settings
from tests.support.research import GRANTS, NOISE, VECTORS, Research, load, save, snapshot


def test_a_dry_run_needs_no_redis_and_writes_nothing(online, web, project, research):
    save(research.root / "wiki/sources/a.md", "---\ntitle: Heat pump grants\n---\n")
    save(research.root / "wiki/sources/latin.md", b"---\ntitle: W\xe4rme\n---\n")
    research.plan(GRANTS, NOISE)
    before = snapshot(project)

    shown = online.with_env(KNOWQ_REDIS_URL=f"unix://{project}/none")("curate", "--dry-run").stdout

    assert "MARKET=uk AUTHORITY_SOURCES=11" in shown
    assert "sq-01 COVERAGE=partial" in shown and "sq-02 COVERAGE=uncovered" in shown
    assert "Skipped 1 unreadable wiki page: latin.md" in shown
    assert snapshot(project) == before and not web.requests


@pytest.mark.parametrize(
    ("questions", "named"),
    [
        ([{"id": "../../x", "query": "q"}], "sub_questions[0].id"),
        ([{"id": "a", "query": "q"}, {"id": "A", "query": "r"}], "sub_questions[1].id repeats"),
        ([{"id": "a", "query": " "}], "sub_questions[0].query"),
        ([{"id": "a"}], "sub_questions[0].query"),
        ([{"query": "q", "candidate_domains": {"a": 1}}], "sub_questions[0].candidate_domains"),
        ([], "between 1 and 500"),
    ],
)
def test_a_harmful_plan_is_refused_by_field(questions, named, knowq, research):
    research.plan(*questions)
    error = knowq("curate", status=1).stderr
    assert named in error and "plan.json" in error


def test_a_harmless_plan_is_taken_as_it_is(online, research):
    loose = {"id": 7, "query": f" {GRANTS}\n", "theme_label": None, "unknown": 1}
    loose |= {"candidate_domains": "https://WWW.Ofgem.gov.uk/, n/a", "search_guidance": ["a", "b"]}
    research.plan(loose, market=" UK ")
    text = research.files.plan.read_text()
    save(research.files.plan, codecs.BOM_UTF16_LE + text.encode("utf-16-le"))

    [question] = online.json("curate", "--dry-run")["sub_questions"]

    assert (question["id"], question["query"]) == ("7", GRANTS)
    assert any(each["query"].startswith("site:ofgem.gov.uk ") for each in question["queries"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--sub-question-ids", "sq-09"], "no sub-question sq-09"),
        (["--knowledge-slug", "other", "--project-path", "{path}"], "knowledge_slug is 'energy'"),
        (["--knowledge-root", "docs", "--project-path", "{path}"], "no binding"),
        (["--project-path", "nowhere"], "no plan"),
        (["--search", "gogle"], "no search provider called 'gogle'"),
        (["--search", "folder:missing"], "not a folder"),
        (["--search", "searxng"], "KNOWQ_SEARXNG_URL"),
        (["--market-config", VECTORS / "market-config/unknown-market.json"], "market config"),
        (["--market-config", VECTORS / "market-config/dach.json"], "data.code"),
    ],
)
def test_what_cannot_run_says_why_and_writes_nothing(arguments, named, knowq, project, research):
    before = snapshot(project)
    arguments = [str(each).format(path=research.path) for each in arguments]
    assert named in knowq("curate", *arguments, status=1).stderr
    assert snapshot(project) == before


def test_an_unknown_market_is_a_hard_stop(online, web, research):
    research.plan(GRANTS, market="zz")
    for mode in ([], ["--dry-run"]):
        assert "market config for 'zz'" in online("curate", *mode, status=1).stderr
    assert not web.requests and not research.files.market_config.exists()


def test_a_market_config_overrides_and_is_kept_verbatim(online, web, research):
    given = VECTORS / "market-config/dach-with-overlay.json"
    research.plan("Förderung für Wärmepumpen", market="dach", topic="Wärmepumpen")
    online("curate", "--market-config", given)
    assert research.files.market_config.read_bytes() == given.read_bytes()
    assert any(q.startswith("site:destatis.de Förderung Wärmepumpen Tabelle") for q in web.queries)


def test_every_market_has_rated_authorities():
    assert len(market_codes()) == 28
    for code in market_codes():
        sources = resolve_market(code).market.authority_sources
        assert sources and all(source.domain and source.category for source in sources)


def test_plan_starts_a_project_and_never_replaces_one(knowq, project):
    asked = ("plan", "Wärme/../wende", "-q", "Was kostet eine Wärmepumpe?", "--market", "DE")
    path = Path(knowq.json(*asked)["project_path"])

    assert path.parent == project / "cogni-knowledge" / "waerme-wende"
    plan = load(path / ".metadata/plan.json")
    assert (plan["market"], plan["output_language"]) == ("de", "de")
    assert knowq.json("curate", "--dry-run")["sub_questions"][0]["id"] == "sq-01"

    before = snapshot(project)
    assert knowq.json(*asked)["project_path"] == str(path)
    assert knowq.json(*asked, "-q", "Und dann?")["project_path"] == f"{path}-2"
    assert before.items() < snapshot(project).items()
    assert "2 research plans" in knowq("curate", status=2).stderr
    assert knowq.at(path).json("curate", "--dry-run")["project_path"] == str(path)


def test_plan_labels_each_question_in_its_own_language(knowq):
    asked = ["Was kostet die Wärmepumpe, und wer zahlt sie?", "What is the best tariff?"]
    path = knowq.json("plan", "T", "-q", asked[0], "-q", asked[1], "--market", "de")["project_path"]
    labels = [q["theme_label"] for q in load(Path(path, ".metadata/plan.json"))["sub_questions"]]
    assert labels == ["kostet Wärmepumpe zahlt", "tariff"]


def test_plan_with_an_unknown_market_writes_nothing(knowq, project):
    assert "known markets" in knowq("plan", "T", "-q", "Q?", "--market", "zz", status=1).stderr
    assert not list(project.iterdir())


def test_candidates_lists_best_first_and_keeps_titles_inert(knowq, project, research):
    assert "has not been curated" in knowq("candidates", status=1).stderr
    low = {"url": "https://a.test", "score": 0.2, "title": "Low\x1b[2J\nline"}
    save(project / "good.json", [low, {"url": "https://b.test", "score": 0.9, "title": "High"}])
    save(project / "bad.json", [{"url": "https://c.test", "score": 2}])

    merged = knowq("candidates", "merge", "bad.json", "good.json", status=3).stdout
    listed = knowq("candidates").stdout

    assert "bad.json, candidate 1: score must be" in merged
    assert listed.index("High") < listed.index("Low [2J line") and "\x1b" not in listed
    assert knowq.json("candidates", "list")["candidates"] == research.candidates


def test_providers_come_from_the_flag_the_setting_the_project_then_the_default(knowq, research):
    def providers(command, *arguments):
        return command.json("curate", "--dry-run", *arguments)["providers"]

    unset = knowq.with_env(KNOWQ_SEARCH=None)
    assert providers(unset) == ["openalex", "wikipedia"]
    assert "not the open web" in unset("curate", "--dry-run").stdout
    assert providers(unset.with_env(BRAVE_API_KEY="k")) == ["brave"]
    save(knowq.project / "knowq.toml", 'search = "folder:cogni-knowledge"')
    assert providers(unset) == [f"folder:{research.root.parent}"]
    setting = knowq.with_env(KNOWQ_SEARCH="openalex")
    assert providers(setting) == ["openalex"]
    assert providers(setting, "--search", "Brave, tavily") == ["brave", "tavily"]
    for entry in ("folder:..", "searxng"):
        save(knowq.project / "knowq.toml", f'search = "{entry}"')
        assert "inside the project" in unset("curate", "--dry-run", status=1).stderr


def test_waiting_plans(knowq, project, research):
    def waiting(*search):
        return list(intake.waiting(Project(project), Settings(), RunOptions(search=search)))

    research.plan(GRANTS, NOISE)
    save(Research(project, "broken").files.plan, "{")
    save(project / "docs/a.md", GRANTS)
    curate = ("curate", "--project-path", research.path, "--search", "folder:docs")
    knowq(*curate, "--sub-question-ids", "sq-01")

    broken, partial = waiting()
    assert "not valid JSON" in broken.cause
    assert partial == WebPlan(project_path=research.path, sub_question_ids=("sq-02",))
    assert waiting("folder:docs")[1].arguments["sub_question_ids"] == ["sq-02"]

    knowq(*curate)
    assert list(map(str, waiting())) == [str(broken)]
    research.files.candidates.unlink()  # As when a job is cancelled before its merge.
    assert waiting()[1].sub_question_ids == ("sq-01", "sq-02")


def test_the_example_curates_offline_wherever_it_is_copied(knowq, tmp_path):
    copy = shutil.copytree(Path(setup.__file__).with_name("example"), tmp_path / "町 library")
    command = knowq.at(copy).with_env(KNOWQ_SEARCH=None)
    assert command.json("curate", "--dry-run")["providers"] == [f"folder:{copy}/library"]

    result = command.json("curate")

    assert result["coverage"] == {"covered": 1, "partial": 1, "uncovered": 2}
    assert not (result["warnings"] or result["empty_sub_questions"] or result["unavailable"])
    candidates = command.json("candidates")["candidates"]
    assert any(len(entry["sub_question_refs"]) == 2 for entry in candidates)
    assert not any("roof" in entry["url"] for entry in candidates)
