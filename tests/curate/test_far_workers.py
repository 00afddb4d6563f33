"""Web curators on workers that share nothing with the project but Redis."""

import os
import signal
import zlib

import pytest

from knowq.curate.fetch import pages
from knowq.curate.fetch.pages import Page, PageStore
from knowq.jobs import keys
from knowq.research.cache import FetchCache
from knowq.research.layout import KnowledgeBase
from tests.support.research import GRANTS, NOISE, save
from tests.support.web import article, hit


def test_a_worker_without_the_project_curates_and_its_death_costs_nothing(
    deployment, research, project, web
):
    research.plan(GRANTS, NOISE)
    save(project / "docs/a.md", f"# {GRANTS}\n\nOnly the walrus fund.")
    shared = hit(web.page("/both", article("Both")), f"{GRANTS} {NOISE}")
    web.results("grants", hit(web.page("/grants", article("Grants")), GRANTS), shared)
    web.results("outdoor", shared)
    knowq, redis = deployment.knowq.with_env(KNOWQ_SEARCH=None), deployment.store.redis
    deployment.start_worker("curate.files", slots=1, KNOWQ_SEARCH=None)
    doomed = deployment.start_worker("curate.web", hidden=project, **web.environment)
    assert os.listdir(f"/proc/{doomed.pid}/root{project}") == []  # noqa: PTH208
    sent = [knowq.arm("curate.batch.written", signal.SIGSTOP) for _ in range(2)]

    job = knowq.json("curate", "--no-wait")["job_id"]
    assert all(each.wait() for each in sent) and redis.keys("knowq:pages:*")
    deployment.kill_worker(doomed)
    deployment.start_worker("curate.web", hidden=project, **web.environment)
    result = knowq.json("jobs", "wait", job)

    assert (result["providers"], result["fetched"], result["cache_hits"]) == (["searxng"], 3, 0)
    assert [each["sub_question_refs"] for each in research.candidates] == [
        ["sq-01"],
        ["sq-01", "sq-02"],
    ]
    assert all(research.entry(each["url"])["body"] for each in research.candidates)
    assert redis.keys("knowq:pages:*") == redis.keys("knowq:cached:*") == []

    mixed = knowq.json("curate", "--search", "folder:docs,searxng")

    assert (mixed["candidates"], mixed["cache_hits"], mixed["curators"]) == (3, 3, 2)
    assert web.fetches == {"/grants": 1, "/both": 1}
    steps = knowq.json("jobs", "show", mixed["job_id"])["steps"]
    far = {step["name"] for step in steps if step["worker"].startswith("curate.web")}
    assert far == {"sq-01:web", "sq-02:web"}
    written = (each.read_bytes() for each in deployment.redis.folder.rglob("*.aof"))
    assert b"walrus" not in b"".join(written)


@pytest.fixture
def store(redis, research):
    return PageStore(redis, research.root, "job")


def test_a_page_or_a_job_over_its_limit_is_reported_and_fetched_again(store, monkeypatch):
    def put(name, size):
        return store.put(
            Page.of(f"https://a.test/{name}", status="ok", body=os.urandom(size).hex())
        )

    monkeypatch.setattr(pages, "JOB_LIMIT", 3000)
    large, first, second = put("large", pages.PAGE_LIMIT), put("1", 2000), put("2", 2000)
    assert first.ok and "2 MB" in large.fetched.problem and "curate again" in second.fetched.problem
    assert not store.get("https://a.test/2").entry.is_fresh(30, None)


def test_only_web_pages_are_stored_and_only_under_their_own_address(store, redis, research):
    store.put(Page.of(research.files.plan.as_uri(), status="ok", body="Not the file's text"))
    good = store.put(Page.of("https://a.test/", status="ok", body="Text"))
    odd = {"../name": zlib.compress(good.model_dump_json().encode()), "damaged": b"\xff"}
    redis.hset(keys.pages(store.name), mapping=odd)
    cache = FetchCache(KnowledgeBase(research.root))

    assert [page.entry for page in store.unload(cache)] == [good.entry]
    assert list(cache.folder.iterdir()) == [research.entry_file("https://a.test/")]
    assert not redis.exists(keys.pages(store.name))
