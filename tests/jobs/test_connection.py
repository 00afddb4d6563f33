"""One address means the same server to commands, workers and Flower."""

import re
from urllib.parse import urlencode

import httpx2
import pytest
from celery import Celery

from knowq.jobs.connection import celery_settings, open_redis
from knowq.jobs.store import JobStore
from knowq.system.errors import KnowqError
from tests.support.deployment import RedisServer
from tests.support.tls import tls_before
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("r"), "--unixsocket s")
    yield server
    server.kill()


@pytest.fixture(scope="module")
def places(server):
    with tls_before(server.port, server.folder) as (port, certificate):
        login = f":{server.password}@"
        yield {
            "tcp": f"{login}127.0.0.1:{server.port}",
            "tls": f"{login}127.0.0.1:{port}",
            "socket": f"{login}{server.folder}/s",
            "ca": urlencode({"ssl_ca_certs": certificate}),
            "bare": f"127.0.0.1:{server.port}?password={server.password}",
        }


def celery_for(url):
    return Celery(fixups=[], set_as_current=False, changes=celery_settings(url))


@pytest.mark.parametrize(
    "address",
    [
        "redis://{tcp}?db=3",
        "REDIS://{tcp}/1?db=3&protocol=3&max_connections=1&decode_responses=True",
        "redis://{tcp}/3?health_check_interval=30&socket_keepalive=true&socket_timeout=9.5",
        "redis://{tcp}/3?retry_on_timeout=yes&client_name=ours&socket_connect_timeout=1",
        "redis://{bare}&db=3&username=default",
        "unix://{socket}?db=3&health_check_interval=30",
        "redis+socket://{socket}?virtual_host=3",
        "rediss://{tls}/3?{ca}",
        "rediss://{tls}/3?{ca}&ssl_cert_reqs=CERT_REQUIRED&ssl_check_hostname=true",
        "rediss://{tls}/3?ssl_cert_reqs=none",
        "rediss://{tls}/3?ssl_cert_reqs=CERT_NONE&ssl_min_version=771",
    ],
)
def test_an_address_reaches_one_database_from_redis_py_and_from_celery(places, address):
    url = address.format(**places)
    celery = celery_for(url)

    with open_redis(url) as ours, celery.connection() as broker:
        clients = (ours, broker.channel().client, celery.backend.client)
        assert [int(each.client_info()["db"]) for each in clients] == [3, 3, 3]


def test_a_certificate_is_checked_unless_the_address_says_otherwise(places):
    url = "rediss://{tls}/3".format(**places)
    celery = celery_for(url)

    for reach in (open_redis(url).ping, celery.connection().channel, celery.backend.client.ping):
        with pytest.raises(Exception, match="CERTIFICATE_VERIFY_FAILED"):
            reach()


@pytest.mark.parametrize("query", ["colour=red", "db=x", "ssl_cert_reqs=none"])
def test_an_option_that_neither_takes_is_refused(query):
    with pytest.raises(KnowqError, match="KNOWQ_REDIS_URL"):
        open_redis(f"redis://127.0.0.1?{query}")


def test_a_worker_and_flower_serve_on_a_private_ca_and_below_a_prefix(deployment, tmp_path):
    with tls_before(deployment.redis.port, tmp_path) as (port, certificate):
        options = {"db": 3, "health_check_interval": 30, "ssl_cert_reqs": "CERT_REQUIRED"}
        query = urlencode(options | {"ssl_ca_certs": certificate})
        url = f"rediss://:{deployment.redis.password}@127.0.0.1:{port}?{query}"
        knowq = deployment.knowq = deployment.knowq.with_env(KNOWQ_REDIS_URL=url)
        deployment.store = JobStore(open_redis(url))
        worker = deployment.start_worker("capture")
        flower = knowq.with_env(FLOWER_URL_PREFIX="tools/flower/").spawn("flower", "--port", "0")
        try:
            knowq("init")
            knowq("save", "Moorings", "--body", "Bow first.")
            base = re.search(r"http://[\d.:]+/tools/flower/", flower.stdout.readline())[0]
            with httpx2.Client(base_url=base, trust_env=False) as pages:
                wait_until(lambda: pages.get("/api/workers").json(), "the worker")
                assert pages.get("/api/queues/length").json()["active_queues"]
                style = re.search(r'"/tools/flower(/static/[^"]+)"', pages.get("/").text)[1]
                assert pages.get(style).status_code == pages.get(base).status_code == 200
        finally:
            flower.terminate()
            knowq.finish(flower)
            deployment.kill_worker(worker)
