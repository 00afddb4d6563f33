"""Read one Knowz vault. A reply of unknown shape is an error, never "nothing found"."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice
from typing import Any

from knowq.vaults.base import Item, Listing
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.replies import MissingTool, Rejected, Uncertain
from knowq.vaults.vault_file import fold

Row = dict[str, Any]
Fetched = tuple[Item | None, set[str]]
"""An item, and the ids of the vaults that it says it is in."""

_PAGE_SIZE = 100
_MAX_PAGES = 1000


class KnowzVault:
    def __init__(self, client: KnowzClient, vault_id: str) -> None:
        self.client = client
        self.id = vault_id
        # Many undecided creates are compared with the same few new items.
        self._fetch_recent = lru_cache(_PAGE_SIZE)(self.fetch)

    def close(self) -> None:
        self.client.close()

    def search(self, query: str, limit: int) -> list[Item]:
        """Best first. The content may be only a summary."""
        reply = self.client.read("search_knowledge", query=query, limit=limit, vaultId=self.id)
        return [
            Item(
                str(row.get("knowledgeId") or row.get("id") or ""),
                str(row.get("title") or ""),
                str(row.get("content") or row.get("summary") or ""),
                updated=str(row.get("updatedAt") or row.get("createdAt") or ""),
            )
            for row in _rows("search_knowledge", reply, "items", needs_ids=False)[:limit]
        ]

    def get(self, item_id: str) -> Item | None:
        return self.fetch(item_id)[0]

    def fetch(self, item_id: str) -> Fetched:
        try:
            reply = self.client.read("get_knowledge_item", id=item_id)
        except Rejected as error:
            if type(error) is Rejected and error.status == 404:
                return None, set()
            raise
        match reply:
            case {"id": str(found), "content": str(content)} if found:
                title, kind, source, created, updated = (
                    str(reply.get(name) or "")
                    for name in ("title", "type", "source", "createdAt", "updatedAt")
                )
                item = Item(found, title, content, kind, source, created, updated)
                listed = reply.get("vaults") if isinstance(reply.get("vaults"), list) else []
                return item, {str(v.get("id")).lower() for v in listed if isinstance(v, dict)}
        raise Uncertain("get_knowledge_item answered with something that is not an item.")

    def listings(self, limit: int | None) -> Iterator[Listing]:
        rows = (row for row in self._pages() if self._may_be_ours(row))
        for row in islice(rows, limit):
            yield Listing(row["id"], str(row.get("title") or ""), str(row.get("updatedAt") or ""))

    def exists(self) -> bool:
        """The server puts a create for an unknown vault into its default one, so ask first."""
        vaults = _rows("list_vaults", self.client.read("list_vaults"), "vaults")
        return self.id.lower() in {vault["id"].lower() for vault in vaults}

    def titled(self, title: str) -> list[Item]:
        """The items with this title, in full. Unlike semantic search, this sees every commit."""
        # The server runs SQL LIKE and escapes nothing; `?` is its one-character wildcard.
        pattern = re.sub(r"[\[\\%_*]", "?", title) + "*"
        rows = (
            row for row in self._matching(pattern) if fold(str(row.get("title"))) == fold(title)
        )
        return list(self._in_full(filter(self._may_be_ours, rows), self.fetch))

    def created_since(self, moment: float) -> Iterator[Item]:
        """Newest first, each fetched only when it is asked for."""

        def recent() -> Iterator[Row]:
            for row in self._pages():
                if _created(row) < moment:
                    return
                if self._may_be_ours(row):
                    yield row

        return self._in_full(recent(), self._fetch_recent)

    def _matching(self, pattern: str) -> Iterator[Row]:
        tool = "search_by_title_pattern"
        if tool in self.client.tools:
            reply = self.client.read(tool, pattern=pattern, limit=_PAGE_SIZE)
            rows = _rows(tool, reply, "items")
            total = reply.get("totalItems")
            if total <= len(rows) if isinstance(total, int) else len(rows) < _PAGE_SIZE:
                return iter(rows)
        elif "list_knowledge_items" not in self.client.tools:
            raise MissingTool(f"The server offers neither {tool} nor list_knowledge_items.")
        return self._pages(titlePattern=pattern)

    def _pages(self, **filters: object) -> Iterator[Row]:
        tool = "list_knowledge_items"
        seen = 0
        for page in range(1, _MAX_PAGES):
            reply = self.client.read(
                tool,
                page=page,
                pageSize=_PAGE_SIZE,
                sortBy="created",
                sortDirection="desc",
                **filters,
            )
            rows = _rows(tool, reply, "items")
            yield from rows
            seen += len(rows)
            total = reply.get("totalItems")
            if not rows or (seen >= total if isinstance(total, int) else len(rows) < _PAGE_SIZE):
                return
        raise Uncertain(f"{tool} has more than {_MAX_PAGES} pages.")

    def _in_full(self, rows: Iterator[Row], fetch: Callable[[str], Fetched]) -> Iterator[Item]:
        seen = set()
        for row in rows:
            if row["id"] not in seen:  # A new item shifts the pages under us.
                seen.add(row["id"])
                item, vaults = fetch(row["id"])
                if item and (row.get("vaultId") or not vaults or self.id.lower() in vaults):
                    yield item

    def _may_be_ours(self, row: Row) -> bool:
        return str(row.get("vaultId") or self.id).lower() == self.id.lower()


def _rows(tool: str, reply: object, field: str, *, needs_ids: bool = True) -> list[Row]:
    rows = reply.get(field) if isinstance(reply, dict) else None
    if isinstance(rows, list) and all(
        isinstance(row, dict) and (isinstance(row.get("id"), str) or not needs_ids) for row in rows
    ):
        return rows
    raise Uncertain(f"{tool} answered with something that is not a list of {field}.")


def _created(row: Row) -> float:
    """When the row's item was created; infinity if it does not say."""
    try:
        moment = datetime.fromisoformat(row["createdAt"])
    except (KeyError, TypeError, ValueError):
        return float("inf")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
