"""What each release has stored opens whole, and a replay applies nothing twice."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from knowq.jobs.accounts import fingerprint
from knowq.vaults.knowz.endpoint import Endpoint
from tests.support.context import Context
from tests.support.knowz import API_KEY
from tests.support.queue import codes, enqueue
from tests.upgrade.record import RELEASES


def restore(release, deployment, server):
    """The recorded state, as if it had been written in this project and for this server."""
    project = deployment.knowq.project
    shutil.copytree(release / "project", project, dirs_exist_ok=True, copy_function=shutil.copy)
    text = (release / "state.json").read_text()
    recorded = json.loads(text)
    server.vault, server.items = recorded["vault"], recorded["items"]

    def names_for(url):
        account = {"knowz_mcp_url": url, "knowz_api_key": API_KEY}
        return Endpoint(url, API_KEY, 1).scope(server.vault), fingerprint(account)

    then, now = names_for(recorded["knowz"]["KNOWZ_MCP_URL"]), names_for(server.url)
    for old, new in [(recorded["project"], str(project)), *zip(then, now, strict=True)]:
        text = text.replace(old, new)
    for path in project.rglob("*.json"):
        path.write_text(path.read_text().replace(recorded["project"], str(project)))
    with closing(sqlite3.connect(project / ".knowq/dispatches.db")) as log, log:
        log.execute("UPDATE dispatches SET scope = ?", now[:1])

    redis, state = deployment.redis.client, json.loads(text)
    writers = {
        "string": redis.set,
        "hash": lambda key, value: redis.hset(key, mapping=value),
        "set": lambda key, value: redis.sadd(key, *value),
        "zset": redis.zadd,
        "list": lambda key, value: redis.rpush(key, *value),
    }
    for key, (type_, value) in state["redis"].items():
        writers[type_](key, value)
    return state


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_a_releases_state_opens_whole_and_a_replay_applies_nothing_twice(
    release, deployment, server
):
    state = restore(release, deployment, server)
    knowq, notes = (
        deployment.knowq.with_env(**server.environment),
        Context(deployment.knowq.project),
    )
    fares = knowq.json("show", state["fares"], "--versions")
    assert (fares["title"], fares["content"]) == ("Fare rules", "Whole cents, rounded once.")
    first, amended = (version["content"] for version in fares["versions"])
    assert first == "Whole cents." and amended.endswith("Round once.")
    assert [each["title"] for each in knowq.json("search", "rounded")["items"]] == ["Fare rules"]
    assert codes(knowq.json("pending")) == ["UNRESOLVED_VAULT", "OUTCOME_UNKNOWN"]
    assert knowq.json("jobs", "wait", state["finished"])["created"] == 2

    deployment.start_worker("capture", "digest", "curate", "index", **server.environment)
    flush, curate = state["unfinished"]
    assert knowq.json("jobs", "wait", flush, status=3)["created"] == 1
    curated = knowq.json("jobs", "wait", curate)
    assert (curated["curators"], curated["failed_sub_questions"]) == (4, [])
    assert len(knowq.json("candidates")["candidates"]) == curated["candidates"] > 0

    for _ in ("with the ledger", "with the project's log alone"):
        enqueue(knowq.project, *state["replayed"])
        replay = knowq.json("flush", status=3)
        assert (replay["reconciled"], server.writes) == (len(state["replayed"]), [])
        assert codes(replay) == ["UNRESOLVED_VAULT", "OUTCOME_UNKNOWN"]
        deployment.redis.client.delete(*deployment.redis.client.keys("knowq:ledger:*"))
    titles = [each["title"] for each in knowq.json("list", "--vault", "Team")["items"]]
    assert sorted(titles) == ["Fare rules", "Halfway", "Keyless"]
    assert knowq.json("show", state["fares"], "--versions") == fares

    newer = ("--vault", "Team", "--file", "fares.py", "--supersedes", state["fares"])
    knowq("save", "Fare rules", "--body", "Mills.", *newer, status=3)  # Two blocks are still held.
    (successor,) = knowq.json("show", state["fares"])["superseded_by"]
    assert knowq.json("show", successor)["files"] == ["fares.py"]

    notes.fill(state["buffer"])
    assert knowq.json("digest")["repeats"] == 1
    assert notes.count("Mirrors cache them.") == 1
    assert (said := knowq.json("doctor", status=None))["ok"], said
