"""Write what a curator and the merge would, without running them."""

from datetime import date
from pathlib import Path

from knowq.curate.markets import resolve_market
from knowq.curate.review.sources import with_earlier
from knowq.curate.scores.dimensions import Scorer
from knowq.curate.scores.relevance import Assessor, Models
from knowq.research.cache import CacheEntry, FetchCache
from knowq.research.candidates import merge_batches
from knowq.research.details import WEIGHTS, CuratorDetails, write_details
from knowq.research.layout import KnowledgeBase
from knowq.research.plan import Question
from tests.support.research import GRANTS, save

MOMENT = "2026-03-01T09:00:00Z"
TODAY = date(2026, 3, 1)


def scorer(query, language="en", market="uk", models="off", **fields):
    question = Question(id="q", query=query, **fields)
    assessor = Assessor(question, language, Models(query, language, str(models), Path()))
    return Scorer(assessor, resolve_market(market).market, TODAY)


def found(url, score=0.7, **fields):
    usual = {"title": "A guide", "snippet": "", "answers": True, "passage": "Grants are £7,500."}
    dimensions = dict.fromkeys(WEIGHTS, score)
    return {"url": url, "score": score, "dimensions": dimensions, "status": "ok"} | usual | fields


def curated(
    research, *sources, name="sq-01", question=GRANTS, provider="searxng", before=None, **search
):
    batch = [
        {key: each[key] for key in ("url", "title", "score")}
        | {"sub_question_refs": [name], "discovered_at": MOMENT}
        | {"fetch": {"status": each["status"]}}
        for each in sources
    ]
    for each in (each for each in sources if "body" in each):
        entry = CacheEntry(url=each["url"], fetched_at=MOMENT, status="ok", body=each["body"])
        FetchCache(KnowledgeBase(research.root)).write(entry)
    query, hits = search.get("searched", question), search.get("hits", 5)
    details = CuratorDetails(
        sub_question_id=name,
        job_id="job",
        ok=True,
        coverage_verdict="uncovered",
        started_at=MOMENT,
        ended_at=MOMENT,
        question=question,
        searches=[{"provider": provider, "query": query, "hits": hits}],
        sources=[each | {"provider": provider, "status": each.get("stated")} for each in sources],
    )
    details = with_earlier(details, before) if before else details
    save(research.files.batch(name), batch)
    write_details(research.files, details)
    merge_batches(research.files, [batch])
    run = {"phase": "curate", "started_at": MOMENT, "ended_at": MOMENT}
    save(research.files.metrics, {"phases": [run]})
    return details
