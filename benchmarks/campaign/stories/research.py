"""Curates with different searches overlap on one plan."""

import json
from typing import Any

from benchmarks.campaign.checker import Problem, check_sources
from benchmarks.campaign.stories.base import Story, World
from tests.support.web import Reply, Web, article, hit

_TOPICS = ("ferries", "glaciers")
_SEARCHES = ("searxng", "folder:library")


class Research(Story):
    def play(self) -> None:
        self.plan()
        with self.overlapping() as start:
            for search in self.rng.sample(_SEARCHES, len(_SEARCHES)):
                start("curate", "--search", search)
                self.pause()
        self.accepted["curates"] = len(_SEARCHES)

    def plan(self) -> None:
        (self.root / "library").mkdir()
        for topic in _TOPICS:
            text = f"# {_question(topic)}\n\nMuch is known about {topic}, says our own study.\n"
            (self.root / "library" / f"{topic}.md").write_text(text)
        questions = (word for topic in _TOPICS for word in ("-q", _question(topic)))
        self.system.ask(self.knowq, "plan", "Survey", *questions)

    def check(self) -> list[Problem]:
        return check_sources(self.world.sources, self.sources())

    def sources(self) -> list[dict[str, Any]]:
        """Everything but the times, and whether a page came from the cache."""
        texts = [path.read_text() for path in self.root.rglob("candidates.json")] or ["{}"]
        sources = json.loads(texts[0].replace(str(self.root), "")).get("candidates", [])
        for each in sources:
            del each["discovered_at"]
            each["fetch"] = {name: each["fetch"].get(name) for name in ("status", "content_hash")}
        return sources


def publish(web: Web) -> None:
    def page(name: str, host: int) -> str:
        return web.page(f"/{name}", Reply(article(name), delay=0.05), host=host)

    shared = hit(page("survey", 0), _question(" and ".join(_TOPICS)))
    for host, topic in enumerate(_TOPICS, 1):
        own = [hit(page(f"{topic}-{n}", host), f"{_question(topic)} Part {n}") for n in range(2)]
        web.results(topic, *own, shared)


def undisturbed_sources(world: World) -> list[dict[str, Any]]:
    story, counts = Research(world, "undisturbed"), [0]
    story.plan()
    for search in _SEARCHES:
        world.system.ask(story.knowq, "curate", "--search", search)
        counts.append(len(story.sources()))
        assert counts[-1] > counts[-2], f"the undisturbed curate found nothing with {search}"
    return story.sources()


def _question(topic: str) -> str:
    return f"What is known about {topic}?"
