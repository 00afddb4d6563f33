"""A knowledge base with one research project, and the files that curate leaves there."""

import json
from pathlib import Path

from knowq.research.details import read_details
from knowq.research.layout import ResearchProject
from knowq.research.urls import cache_key

VECTORS = Path(__file__).parents[1] / "vectors" / "curate"
GRANTS, NOISE, TARIFFS = QUESTIONS = (
    "Which grants exist for heat pumps?",
    "How loud are outdoor units at night?",
    "Do dynamic tariffs lower running costs?",
)


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Research:
    def __init__(self, project, name="heat-2026-03-01"):
        self.root = project / "cogni-knowledge" / "energy"
        self.path = self.root / name
        self.files = ResearchProject(self.path)
        self.bind()
        self.plan(GRANTS)

    def bind(self, wiki_path=None, **defaults):
        binding = {"knowledge_slug": "energy", "wiki_path": str(wiki_path or self.root)}
        save(self.root / ".cogni-knowledge/binding.json", binding | {"curator_defaults": defaults})

    def plan(self, *questions, **fields):
        plan = {"topic": "Heat pumps", "market": "uk", "output_language": "en"}
        save(self.files.plan, plan | {"sub_questions": questions} | fields)

    @property
    def candidates(self):
        return load(self.files.candidates)["candidates"]

    @property
    def metrics(self):
        return load(self.files.metrics)["phases"]

    def batch(self, question="sq-01"):
        return load(self.files.batch(question))

    def fetches(self, question="sq-01"):
        """By the last part of each URL."""
        return {entry["url"].rpartition("/")[2]: entry["fetch"] for entry in self.batch(question)}

    def details(self, question="sq-01"):
        return read_details(self.files, question)

    def entry_file(self, url):
        return self.root / ".cogni-knowledge" / "fetch-cache" / f"{cache_key(url)}.json"

    def entry(self, url):
        return load(self.entry_file(url))
