"""Read `binding.json`, which ties a knowledge base to its wiki and holds its defaults."""

from pathlib import Path

from pydantic import Field

from knowq.research.formats import WithFallbacks
from knowq.research.layout import KnowledgeBase
from knowq.system.errors import KnowqError
from knowq.text.structured import read_json, validated


class CuratorDefaults(WithFallbacks):
    max_candidates_per_sq: int = Field(12, ge=1, le=1000)
    score_threshold: float = Field(0.5, ge=0, le=1)
    fetch_cache_max_age_days: float = Field(30, ge=0, allow_inf_nan=False)


class ResearchDefaults(WithFallbacks):
    market: str = ""


class Binding(WithFallbacks):
    knowledge_slug: str = ""
    wiki_path: str = ""
    curator_defaults: CuratorDefaults = CuratorDefaults()
    research_defaults: ResearchDefaults = ResearchDefaults()

    def wiki_root(self, base: KnowledgeBase) -> Path:
        """A relative or missing `wiki_path` counts from the knowledge root.

        The usual one is the root's own absolute path, which in a clone is that of another clone.
        """
        path = base.root / self.wiki_path
        return base.root if path.parts[-2:] == base.root.parts[-2:] else path


def read_binding(base: KnowledgeBase, slug: str | None = None) -> Binding:
    try:
        binding = validated(Binding, read_json(base.binding), base.binding)
    except (FileNotFoundError, NotADirectoryError):
        raise KnowqError(
            f"There is no binding at {base.binding}.",
            "Name the knowledge base with --knowledge-root, or set one up with `knowq plan` "
            "or knowledge-setup.",
        ) from None
    if slug and binding.knowledge_slug not in ("", slug):
        raise KnowqError(
            f"{base.binding}: knowledge_slug is {binding.knowledge_slug!r}, not {slug!r}.",
            "Correct --knowledge-slug or --knowledge-root.",
        )
    return binding
