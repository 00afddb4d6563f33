"""Where the research pipeline keeps its files. Every path is confined as it is handed out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Confine = Callable[[Path], Path]

BASES_FOLDER = "cogni-knowledge"
REPORT_NAME = "candidates-report.html"
_SCRATCH = ".knowq-job."


def anywhere(path: Path) -> Path:
    return path


@dataclass(frozen=True)
class KnowledgeBase:
    root: Path
    confine: Confine = anywhere

    @property
    def binding(self) -> Path:
        return self._own("binding.json")

    @property
    def fetch_cache(self) -> Path:
        return self._own("fetch-cache")

    @property
    def folder_cache(self) -> Path:
        return self._own("knowq-folder-cache")

    def _own(self, name: str) -> Path:
        return self.confine(self.root / ".cogni-knowledge" / name)


@dataclass(frozen=True)
class ResearchProject:
    path: Path
    confine: Confine = anywhere

    @property
    def plan(self) -> Path:
        return self._own("plan.json")

    @property
    def market_config(self) -> Path:
        return self._own("market-config.json")

    @property
    def coverage(self) -> Path:
        return self._own("wiki-coverage.json")

    @property
    def candidates(self) -> Path:
        return self._own("candidates.json")

    @property
    def lock(self) -> Path:
        return self._own("candidates.json.lock")

    @property
    def metrics(self) -> Path:
        return self._own("run-metrics.json")

    def batch(self, question_id: str) -> Path:
        return self._own(f".candidates.batch.{question_id}.json")

    def details(self, question_id: str) -> Path:
        return self._own(f".candidates.details.{question_id}.json")

    def scratch(self, job_id: str) -> Path:
        return self._own(f"{_SCRATCH}{job_id}")

    def jobs_with_scratch(self) -> list[str]:
        folders = self._own("").glob(f"{_SCRATCH}*")
        return sorted(each.name.removeprefix(_SCRATCH) for each in folders if not each.is_symlink())

    def set_aside(self, job_id: str) -> Path:
        return self._own(f"candidates.before-{job_id}.json")

    def _own(self, name: str) -> Path:
        return self.confine(self.path / ".metadata" / name)
