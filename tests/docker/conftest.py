from contextlib import closing
from dataclasses import dataclass

import httpx2
import pytest
from redis import RedisError

from knowq.jobs import kinds
from knowq.jobs.connection import open_redis
from knowq.jobs.presence import served_queues
from knowq.jobs.store import JobStore
from tests.docker.compose import LocalStack
from tests.support.cli import Knowq, isolated_environment
from tests.support.waiting import wait_until
from tests.support.web import Web


@dataclass
class Running:
    stack: LocalStack
    knowq: Knowq
    """The command on the host, set up as `docker/stack up` says."""
    flower: httpx2.Client
    searxng: Web


def answers(ask):
    try:
        return ask()
    except (httpx2.TransportError, RedisError):
        return False


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    """Redis, the workers and Flower, each from its definition in compose.yaml."""
    folder = tmp_path_factory.mktemp("compose").resolve()
    with Web() as web, closing(LocalStack(folder, web.url("", web.ENGINE))) as stack:
        url = stack.checkout.stack("url").stdout.strip()
        store = JobStore(open_redis(url))
        stack.start("redis")
        wait_until(lambda: answers(store.redis.ping), "Redis")
        for service in ("flower", "capture", "digest", "curate", "curate-web", "index"):
            stack.start(service)
        wait_until(lambda: served_queues(store) == set(kinds.queues()), "the workers")
        host = Knowq(stack.workspace, isolated_environment(folder / "host"))
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{stack.flower_port}",
            auth=("knowq", stack.checkout.variables["FLOWER_PASSWORD"]),
            trust_env=False,
            timeout=30,
        ) as flower:
            wait_until(lambda: answers(lambda: flower.get("/workers?json=1").json()["data"]))
            yield Running(stack, host.with_env(KNOWQ_REDIS_URL=url), flower, web)
