"""Names and addresses, with an injected resolver: nothing here leaves this test's servers."""

import asyncio
import shutil
import socket
import ssl
import subprocess
from contextlib import aclosing

import httpx2
import pytest

from knowq.curate.fetch import client
from knowq.curate.fetch.addresses import AddressGuard
from knowq.curate.fetch.client import WebClient
from knowq.curate.fetch.downloader import Downloader
from knowq.curate.fetch.fetcher import Fetcher
from knowq.curate.fetch.pages import PageStore
from knowq.curate.providers.catalog import Hit
from knowq.curate.publishers import celex_url
from knowq.curate.scores.batch import Judged, build_batch
from knowq.jobs.store import JobNotes
from knowq.project.settings import Settings
from knowq.research.binding import CuratorDefaults
from knowq.research.cache import FetchCache, Unavailable
from knowq.research.layout import KnowledgeBase
from knowq.system.errors import KnowqError
from tests.support.curated import scorer
from tests.support.proxy import SocksProxy
from tests.support.web import Reply, Web, article

ELI = "https://eur-lex.europa.eu/eli"


def guard(names, *allowed):
    async def resolve(host):
        if host not in names:
            raise socket.gaierror
        return names[host]

    return AddressGuard(allowed, resolve)


@pytest.fixture
def fetch(redis, research):
    def run(line, url):
        pages = PageStore(redis, research.root, "job")
        downloader = Downloader(line, redis, JobNotes(redis, "job"), Settings())

        async def fetching():
            async with aclosing(line):
                return await Fetcher(downloader, pages, redis, 30, "de").fetch(url)

        page = asyncio.run(fetching())
        list(pages.unload(FetchCache(KnowledgeBase(research.root))))
        return page

    return run


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0"),
        *("224.0.0.1", "192.0.0.99", "::1", "::", "fd00::1", "fe80::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_only_public_addresses_are_permitted(address):
    names = {"bad": [address], "mixed": [address, "93.184.216.34", "2a00:1450::1"]}
    with pytest.raises(Unavailable, match="not a public address"):
        asyncio.run(guard(names).addresses("bad"))
    assert asyncio.run(guard(names).addresses("mixed")) == names["mixed"][1:]


def test_allowed_networks_add_to_the_public_ones():
    assert asyncio.run(guard({"a": ["10.1.0.1", "10.2.0.1"]}, "10.1.0.0/16").addresses("a")) == [
        "10.1.0.1"
    ]
    with pytest.raises(KnowqError, match="KNOWQ_FETCH_ALLOW_NETWORKS"):
        guard({}, "intranet")


def test_the_checked_address_is_the_one_connected_to_and_each_redirect_is_checked(fetch, web):
    def named(url, name):
        return url.replace("127.0.0.1", name)

    page = named(web.page("/page", article("A")), "site.test")
    inner = named(web.page("/inner", article("Secret")), "inner.test")
    hop = named(web.page("/hop", Reply("", 302, {"Location": inner})), "site.test")
    names = {"site.test": ["127.0.0.1"], "inner.test": ["::1"]}

    assert fetch(WebClient(guard(names, "127.0.0.1/32"), Settings()), page).ok
    assert web.requests[-1].headers["Host"] == httpx2.URL(page).netloc.decode()
    refused = fetch(WebClient(guard(names, "127.0.0.1/32"), Settings()), hop)
    assert "inner.test is not a public address" in refused.fetched.problem
    assert "/inner" not in web.fetches


@pytest.mark.parametrize(
    "host",
    [
        "mixed.test",
        "10.0.0.1",
        "wiki",
        "db.internal.",
        "a.localhost",
        "10-0-0-1.dns.test",
        "0x7f.1",
    ],
)
def test_a_proxy_is_not_asked_for_what_may_be_private(host):
    names = {"mixed.test": ["93.184.216.34", "10.0.0.1"], "10.0.0.1": ["10.0.0.1"]}
    with pytest.raises(Unavailable, match="not a public address"):
        asyncio.run(guard(names).check_for_proxy(host))


def test_pages_come_through_the_proxy_where_no_name_resolves(fetch, web, research):
    def named(url, name="site.test"):
        return url.replace("127.0.0.1", name)

    inner = named(web.page("/inner", article("Secret")), "inner.test")
    hop = named(web.page("/hop", Reply("", 302, {"Location": inner})))
    page, later = (named(web.page(path, article("A"))) for path in ("/page", "/later"))
    known = guard({"inner.test": ["10.0.0.1"]})

    with SocksProxy() as proxy:
        settings = Settings(all_proxy=proxy.url)
        assert fetch(WebClient(known, settings), page).ok
        assert (
            "inner.test is not a public address"
            in fetch(WebClient(known, settings), hop).fetched.problem
        )
    failed = fetch(WebClient(known, settings), later)

    assert set(proxy.hosts) == {"site.test"}
    assert "through the proxy" in failed.fetched.problem and "secret" not in failed.fetched.problem
    assert research.entry(later)["http_status"] == 0  # So it is tried again next time.


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_certificate_is_checked_against_the_name_not_the_address(fetch, tmp_path, monkeypatch):
    pem, server = tmp_path / "site.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=site.test -keyout key -out"
    names = ("-addext", "subjectAltName=DNS:site.test")
    subprocess.run([*request.split(), pem, *names], cwd=tmp_path, check=True, capture_output=True)
    server.load_cert_chain(pem, tmp_path / "key")
    monkeypatch.setattr(client, "tls_context", lambda: ssl.create_default_context(cafile=pem))
    known = guard(dict.fromkeys(("site.test", "other.test"), ("127.0.0.1",)), "127.0.0.1/32")

    with Web(tls=server) as web:
        url = web.page("/a", article("A"))
        assert fetch(WebClient(known, Settings()), url.replace("127.0.0.1", "site.test")).ok
        refused = fetch(WebClient(known, Settings()), url.replace("127.0.0.1", "other.test"))

    assert "CERTIFICATE_VERIFY_FAILED" in refused.fetched.problem


class StandInClient(WebClient):
    """Sends every request to the loopback web, whatever its scheme and host."""

    def __init__(self, web):
        super().__init__(guard({"127.0.0.1": ["127.0.0.1"]}, "127.0.0.1/32"), Settings())
        self._base = httpx2.URL(web.url(""))

    async def get(self, url, seconds, headers):
        return await super().get(self._base.copy_with(raw_path=url.raw_path), seconds, headers)


def test_an_eli_address_is_rewritten_and_its_candidate_carries_the_new_one(fetch, web, research):
    web.page("/legal-content/DE/TXT/", article("Verordnung"))
    rating = scorer("Datenschutz", "de", "eu")
    [scored] = rating.rank([Hit(f"{ELI}/reg/2016/679/oj/deu", "Datenschutz", "", "searxng")])
    page = fetch(StandInClient(web), scored.hit.url)
    finding = rating.assessor.of_page(scored.hit, 0, page.entry.body)

    [entry], [details] = build_batch(
        [Judged(page, scored.hit, finding)], rating, "", CuratorDefaults()
    )

    assert entry["url"] == "https://eur-lex.europa.eu/legal-content/DE/TXT/?uri=CELEX:32016R0679"
    assert entry["fetch"]["rewritten_from"] == scored.hit.url
    assert research.entry(entry["url"])["status"] == "ok"
    assert (scored.dimensions.authority, details.dimensions.authority) == (0.3, 1)


@pytest.mark.parametrize("path", ["reg_impl/2020/1/oj", "dir/2019/944/oj"])
def test_an_eli_address_that_gives_no_text_is_never_requested_itself(path, fetch, web, research):
    fetched = fetch(StandInClient(web), f"{ELI}/{path}")
    assert fetched.entry.url == f"{ELI}/{path}"
    assert research.entry(fetched.entry.url)["reason"] == "webfetch_empty_body"
    assert not any(asked.startswith("/eli") for asked in web.fetches)


def test_celex_language_follows_the_market():
    assert celex_url(f"{ELI}/dec/2024/12/oj", "us").endswith("/EN/TXT/?uri=CELEX:32024D0012")
    assert celex_url(f"{ELI}/dir/2023/1791/oj", "fr").endswith("/FR/TXT/?uri=CELEX:32023L1791")
