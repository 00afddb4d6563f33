"""The sources that curate has fetched, in the fetch caches of the project's knowledge bases."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from knowq.project.root import Project
from knowq.research.cache import CacheEntry
from knowq.research.candidates import read_candidates
from knowq.research.formats import DATA_LIMIT, one_line
from knowq.research.layout import KnowledgeBase, ResearchProject, knowledge_roots, research_projects
from knowq.search.documents import Changes, Document, Source
from knowq.search.sources.files import file_changes, walk
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json, validated

_ID_CHARACTERS = 16
_TITLE_CHARACTERS = 200


class CuratedSources(Source):
    def __init__(self, project: Project) -> None:
        self._root = project.root

    def changes(self, cursor: str) -> Changes | None:
        caches = (KnowledgeBase(root).fetch_cache for root in knowledge_roots(self._root))
        folders = (os.path.relpath(cache, self._root) for cache in caches)
        files = (file for folder in folders for file in walk(self._root, folder, _is_entry))
        return file_changes(files, cursor)

    def read(self, origin: str) -> Iterator[Document]:
        path = self._root / origin
        entry = validated(CacheEntry, read_json(path, DATA_LIMIT), path)
        if entry.status == "ok" and (text := entry.body.strip()):
            title = self._titles.get(entry.url) or text.partition("\n")[0].strip("# ")
            yield Document(
                path.stem[:_ID_CHARACTERS],
                one_line(title)[:_TITLE_CHARACTERS],
                text,
                source=entry.url,
                created=entry.fetched_at,
                updated=entry.fetched_at,
                path=origin,
            )

    @cached_property
    def _titles(self) -> dict[str, str]:
        """The cache has no titles, but the candidates do."""
        titles = {}
        for folder in research_projects(self._root):
            with suppress(KnowqError, OSError):
                for candidate in read_candidates(ResearchProject(Path(folder))) or []:
                    titles[candidate["url"]] = str(candidate.get("title") or "")
        return titles


def _is_entry(name: str) -> bool:
    return name.endswith(".json")
