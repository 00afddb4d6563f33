"""The providers that need no key: OpenAlex for papers, and Wikipedia."""

from typing import Any
from urllib.parse import quote

from knowq.curate.search.protocol import Answer, Query, SearchFailed
from knowq.curate.search.replies import objects, refusal, web_hits
from knowq.curate.search.service import Remote

_OPENALEX_PRICE = 0.001  # Only an account can be billed.


class OpenAlex(Remote):
    async def search(self, query: Query) -> Answer:
        # In capitals, AND, OR and NOT would be operators.
        params = {"search": query.text.lower(), "per_page": "25"}
        if query.since:
            params["filter"] = f"from_publication_date:{query.since}"
        if self.service.secret:
            params["api_key"] = self.service.secret
        return await self.service.ask(
            self._parse, "GET", f"{self.service.url}/works", params=params
        )

    def _parse(self, status: int, reply: Any) -> Answer:
        if status != 200:
            raise refusal(status, "Check OPENALEX_API_KEY." if status == 401 else "")
        rows = (
            (_open_url(work), work.get("title"), _abstract(work), work.get("publication_date"))
            for work in objects(reply["results"])
        )
        return Answer(web_hits("openalex", rows), _OPENALEX_PRICE if self.service.secret else 0)


class Wikipedia(Remote):
    async def search(self, query: Query) -> Answer:
        site = self.service.url.replace("{language}", query.language)
        params = {"action": "query", "list": "search", "format": "json", "srlimit": "10"}

        def parse(status: int, reply: Any) -> Answer:
            if status != 200:
                raise refusal(status, "Set KNOWQ_CONTACT to your address." if status == 403 else "")
            if "error" in reply:
                raise SearchFailed("it answered with an error.", "Try again later.")
            rows = (
                (_article_url(site, page["title"]), page["title"], page.get("snippet"), None)
                for page in objects(reply["query"]["search"])
            )
            advice = self.service.pace.was_held_back and self.service.limits.advice
            warning = f"Searches waited for Wikipedia's limit. {advice}" if advice else ""
            return Answer(web_hits("wikipedia", rows), warning=warning)

        params["srsearch"] = query.text.lower()
        return await self.service.ask(parse, "GET", f"{site}/w/api.php", params=params)


def _open_url(work: dict[str, Any]) -> Any:
    location = work.get("best_oa_location") or {}
    return location.get("pdf_url") or location.get("landing_page_url") or work.get("doi")


def _abstract(work: dict[str, Any]) -> str:
    index = work.get("abstract_inverted_index") or {}
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return " ".join(word for _, word in placed)


def _article_url(site: str, title: str) -> str:
    return f"{site}/wiki/{quote(title.replace(' ', '_'), safe='/:(),')}"
