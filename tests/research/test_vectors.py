"""What cogni-knowledge's own scripts gave for the same inputs."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from knowq.curate.coverage import tokenize, tokens_match, weight
from knowq.curate.fetch.content import normalize_pdf_text
from knowq.research import urls
from knowq.research.cache import CacheEntry, FetchCache
from knowq.research.candidates import Merger
from knowq.research.details import metrics_row, record_row
from knowq.research.formats import as_json
from knowq.research.layout import KnowledgeBase
from tests.support.research import VECTORS, load, save

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_urls():
    for case in load(VECTORS / "urls.json"):
        if case.get("rejected"):
            with pytest.raises(ValueError):
                urls.normalize(case["url"])
            continue
        assert urls.normalize(case["url"]) == case["normalized"]
        assert urls.cache_key(case["url"]) == case["cache_key"]
        assert urls.has_pdf_suffix(case["url"]) == case["pdf_by_suffix"]


@pytest.mark.parametrize("case", sorted((VECTORS / "merge").iterdir()), ids=lambda path: path.name)
def test_merge(case, knowq, research):
    for step in load(case / "steps.json"):
        outcome = knowq("candidates", "merge", case / step["batch"], "--json", status=None)
        assert outcome.status == (0 if step["accepted"] else 1)
        if step["accepted"]:
            counts = [outcome.json[name] for name in ("added", "merged", "candidates")]
            assert counts == [step["added"], step["merged"], step["candidates_count"]]
    expected = (case / "candidates.json").read_bytes()
    assert research.files.candidates.read_bytes() == expected

    research.files.candidates.unlink()
    knowq("candidates", "merge", *sorted(case.glob("batch-*")), status=None)
    assert research.files.candidates.read_bytes() == expected


entries = st.fixed_dictionaries(
    {
        "url": st.sampled_from(["http://a.test/x", "http://A.test/x/", "http://b.test"]),
        "score": st.sampled_from([0.4, 0.5, 0.9]),
        "sub_question_refs": st.lists(st.sampled_from(["sq-01", "sq-02"]), min_size=1, max_size=1),
        "discovered_at": st.sampled_from(["2026-01-01T00:00:00Z", "2026-02-01T00:00:00Z"]),
        "fetch": st.sampled_from([{"status": "ok"}, {"status": "unavailable"}]),
    }
)


@given(st.lists(st.lists(entries, max_size=3), max_size=4))
def test_merging_the_same_batches_again_changes_no_byte(batches):
    merger, results = Merger([]), []
    for _ in range(2):
        for batch in batches:
            merger.add(batch)
        results.append(as_json(merger.candidates))
    assert results[0] == results[1]


def test_cache_entries(research):
    cache = FetchCache(KnowledgeBase(research.root))
    for case in load(VECTORS / "cache/cases.json"):
        if not case["accepted"]:
            with pytest.raises(ValidationError):
                CacheEntry(**case["input"])
            continue
        cache.write(CacheEntry(**case["input"]))
        expected = VECTORS / "cache" / case["entry_file"]
        assert (cache.folder / expected.name).read_bytes() == expected.read_bytes()


def test_freshness():
    for case in load(VECTORS / "cache/freshness.json"):
        written = NOON - timedelta(seconds=case["age_seconds"])
        entry = CacheEntry(
            url="https://a.test",
            status=case["status"],
            reason="webfetch_4xx" if case["status"] == "unavailable" else None,
            fetched_at=written.strftime(case["fetched_at_format"]),
        )
        assert entry.is_fresh(case["max_age_days"], NOON) == (case["result"] == "hit"), case


def test_pdf_normalisation():
    for case in load(VECTORS / "pdf-normalise.json"):
        assert normalize_pdf_text(case["input"]) == case["output"]


def test_coverage_tokens():
    cases = load(VECTORS / "coverage/tokens.json")
    for case in cases["tokenize"]:
        assert {token: weight(token) for token in tokenize(case["text"])} == case["weights"]
    for case in cases["match"]:
        assert tokens_match(case["a"], case["b"]) == case["match"], case


@pytest.mark.parametrize("plan", ["plan-de", "plan-en"])
def test_coverage_manifest(plan, knowq, project):
    root = shutil.copytree(VECTORS / "coverage/kb", project / "kb")
    binding = root / ".cogni-knowledge/binding.json"
    save(binding, binding.read_text().replace("<KNOWLEDGE_ROOT>", str(root)))

    knowq("curate", "--project-path", root / plan, "--sub-question-ids", "sq-02")

    written = root / plan / ".metadata/wiki-coverage.json"
    expected = (VECTORS / f"coverage/expected/{plan}.wiki-coverage.json").read_text("utf-8")
    expected = expected.replace("<TIMESTAMP>", load(written)["data"]["generated_at"])
    assert written.read_text("utf-8") == expected.replace("<KNOWLEDGE_ROOT>", str(root))


def test_run_metrics(tmp_path):
    ledger = save(tmp_path / "run-metrics.json", "{ corrupt")
    for given_row in load(VECTORS / "run-metrics/inputs.json"):
        started, ended = (
            datetime.fromisoformat(given_row.pop(f"{n}_at")) for n in ("started", "ended")
        )
        if elapsed := given_row.pop("elapsed_s", None):
            started = ended - timedelta(seconds=elapsed)
        row = metrics_row(started=started, ended=ended, **given_row)
        record_row(ledger, row | {"recorded_at": "<TIMESTAMP>"})
    assert ledger.read_bytes() == (VECTORS / "run-metrics/run-metrics.json").read_bytes()
