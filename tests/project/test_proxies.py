import pytest

from knowq.jobs.connection import open_redis
from knowq.project.proxies import proxy_for
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError
from tests.support.proxy import SocksProxy
from tests.support.research import GRANTS
from tests.support.web import Web

PROXY = "http://proxy.test:3128"
EXEMPT = "corp.test, .inner.test,10.0.0.0/8,fd00::/8,[2001:db8::1],port.test:8443"


@pytest.mark.parametrize(
    ("url", "is_proxied"),
    [
        *((f"https://{host}/", False) for host in ("corp.test", "a.corp.test", "b.inner.test")),
        *((f"https://{host}/", False) for host in ("10.1.2.3", "[fd12::1]", "[2001:db8::1]:80")),
        *((f"https://{host}/", False) for host in ("localhost", "127.0.0.2", "[::1]")),
        ("https://port.test:8443/", False),
        *((f"https://{host}/", True) for host in ("port.test", "notcorp.test", "[2001:db8::2]")),
    ],
)
def test_no_proxy_takes_domains_ports_and_ranges_and_loopback_is_always_direct(url, is_proxied):
    settings = Settings(https_proxy="proxy.test:3128", no_proxy=EXEMPT)
    assert proxy_for(url, settings) == (PROXY if is_proxied else None)


def test_an_unusable_proxy_is_named_and_not_shown():
    with pytest.raises(KnowqError, match="ALL_PROXY is not") as refusal:
        proxy_for("https://a.test", Settings(all_proxy="socks4://me:hunter2@proxy.test"))
    assert "hunter2" not in str(refusal.value)


def test_jobs_follow_a_proxy_that_changes_while_the_stack_runs(knowq, server, research):
    """Only the proxies know where `*.test` is, so nothing is looked up."""
    stack = knowq.json("up")
    with SocksProxy() as first, SocksProxy() as second, Web() as web:
        direct = knowq.with_env(**server.environment, all_proxy=first.url, NO_PROXY="fd00::/8")
        assert direct.json("save", "Loopback", "--body", "x")["created"] == 1
        assert first.hosts == []

        searxng = web.environment["KNOWQ_SEARXNG_URL"].replace("127.0.0.1", "search.test")
        searching = knowq.with_env(**web.environment).with_env(KNOWQ_SEARXNG_URL=searxng)
        searching.with_env(ALL_PROXY=first.url, NO_PROXY="fd00::/8")("curate")
        assert set(first.hosts) == {"search.test"} and GRANTS.split()[1] in web.queries[0]

        proxied = direct.with_env(
            KNOWZ_MCP_URL=server.url.replace("127.0.0.1", "knowz.test"),
            KNOWZ_ALLOW_HTTP=1,
            all_proxy=second.url,
        )
        assert proxied.json("save", "Proxied", "--body", "x")["created"] == 1
        assert set(second.hosts) == {"knowz.test"}
        direct("flush")  # Leaves the stack with an account that needs no proxy.
    assert knowq.json("status")["supervisor_pid"] == stack["supervisor_pid"]
    redis = open_redis(stack["redis"]["url"])
    assert "proxy-secret" not in str([redis.hgetall(key) for key in redis.keys("knowq:job:*")])
