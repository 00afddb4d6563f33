"""The providers that search the open web: SearXNG, Tavily and Brave."""

from functools import partial
from typing import Any

from knowq.curate.search.protocol import Answer, Query
from knowq.curate.search.replies import objects, refusal, web_hits
from knowq.curate.search.service import Remote, TryAgain
from knowq.system.clock import now

# List prices of one search, in US dollars.
_TAVILY_PRICE = 0.008
_BRAVE_PRICE = 0.005
# Brave answers 422 to any country or language that it does not list.
_BRAVE_COUNTRIES = ["AT", "BR", "CN", "DE", "ES", "FR", "GB", "IT", "JP", "MX", "NL", "PL", "US"]
_BRAVE_AS_IS = ["cs", "de", "en", "es", "fr", "hr", "hu", "it", "nl", "pl", "ro", "sk", "sv"]
_BRAVE_LANGUAGES = {code: code for code in _BRAVE_AS_IS}
_BRAVE_LANGUAGES |= {"pt": "pt-br", "zh": "zh-hans", "ja": "jp"}


class Searxng(Remote):
    async def search(self, query: Query) -> Answer:
        language = f"{query.language}-{self.country}" if self.country else query.language
        params = {"q": query.with_site, "format": "json", "language": language}
        # A time range leaves out the engines that have none, so it is used only where it helps.
        if query.since and (days := (now().date() - query.since).days) <= 365:
            params["time_range"] = "month" if days <= 30 else "year"
        url = f"{self.service.url.removesuffix('/search')}/search"
        return await self.service.ask(partial(self._parse, query), "GET", url, params=params)

    def _parse(self, query: Query, status: int, reply: Any) -> Answer:
        if status == 403:
            raise refusal(status, "Add `json` to `search.formats` in SearXNG's settings.yml.")
        if status != 200:
            raise refusal(status, "Check KNOWQ_SEARXNG_URL.")
        results = objects(reply["results"])
        # Some engine is nearly always unresponsive, and one site may well have nothing to find.
        is_on_a_site = any(word.startswith("site:") for word in query.with_site.split())
        if not results and reply.get("unresponsive_engines") and not is_on_a_site:
            raise TryAgain("its engines are suspended or not answering.", "Try again later.")
        rows = (
            (r.get("url"), r.get("title"), r.get("content"), r.get("publishedDate"))
            for r in results
        )
        return Answer(web_hits("searxng", rows))


class Tavily(Remote):
    async def search(self, query: Query) -> Answer:
        body: dict[str, Any] = {"query": query.text, "search_depth": "basic", "max_results": 20}
        body["include_published_date"] = True
        if query.site:
            body["include_domains"] = [query.site]
        if query.since and query.since < now().date():
            body["start_date"] = query.since.isoformat()
        headers = {"Authorization": f"Bearer {self.service.secret}"}
        url = f"{self.service.url}/search"
        return await self.service.ask(self._parse, "POST", url, json=body, headers=headers)

    def _parse(self, status: int, reply: Any) -> Answer:
        if status in (432, 433):
            raise refusal(status, "The account has reached its spending limit.")
        if status != 200:
            raise refusal(status, "Check TAVILY_API_KEY." if status in (401, 403) else "")
        rows = (
            (r.get("url"), r.get("title"), r.get("content"), r.get("published_date"))
            for r in objects(reply["results"])
        )
        return Answer(web_hits("tavily", rows), _TAVILY_PRICE)


class Brave(Remote):
    async def search(self, query: Query) -> Answer:
        params = {"q": query.with_site, "count": "20", "text_decorations": "false"}
        params["country"] = self.country if self.country in _BRAVE_COUNTRIES else "ALL"
        if language := _BRAVE_LANGUAGES.get(query.language):
            params["search_lang"] = language
        if query.since:
            params["freshness"] = f"{query.since}to{now().date()}"
        headers = {"X-Subscription-Token": self.service.secret}
        url = f"{self.service.url}/res/v1/web/search"
        return await self.service.ask(self._parse, "GET", url, params=params, headers=headers)

    def _parse(self, status: int, reply: Any) -> Answer:
        if status != 200:
            # A bad key and a bad parameter are both 422.
            is_key = status in (401, 403) or "TOKEN" in str((reply or {}).get("error"))
            raise refusal(status, "Check BRAVE_API_KEY." if is_key else "")
        rows = (
            (r.get("url"), r.get("title"), r.get("description"), r.get("page_age"))
            for r in objects((reply.get("web") or {}).get("results", []))
        )
        return Answer(web_hits("brave", rows), _BRAVE_PRICE)
