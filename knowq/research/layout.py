"""Where the research pipeline keeps its files, and how they are found without being named.

Every path is confined as it is handed out.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from knowq.system.errors import UsageError

Confine = Callable[[Path], Path]

BASES_FOLDER = "cogni-knowledge"
REPORT_NAME = "candidates-report.html"
_SCRATCH = ".knowq-job."

_DEPTH = 3
_NEVER_SEARCHED = ("node_modules", "__pycache__")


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


class NoPlan(UsageError):
    def __init__(self, within: Path) -> None:
        super().__init__(
            f"There is no research plan in {within}.",
            "Write one with `knowq plan TOPIC -q QUESTION`, or name one with --project-path.",
        )


class SeveralPlans(UsageError):
    def __init__(self, within: Path, found: list[Path]) -> None:
        super().__init__(
            f"There are {len(found)} research plans in {within}.",
            "Choose with --project-path:\n" + "\n".join(f"  {path}" for path in found),
        )
        self.found = found


def knowledge_roots(folder: Path, depth: int = _DEPTH) -> list[Path]:
    """The bound folders near `folder`, and all under `cogni-knowledge/`, bound or not."""
    if _is_bound(folder) or folder.parent.name == BASES_FOLDER:
        return [folder]
    below = _subfolders(folder) if depth or folder.name == BASES_FOLDER else []
    # A nested repository is another project.
    own = [each for each in below if _is_bound(each) or not os.path.lexists(each / ".git")]
    return [root for each in own for root in knowledge_roots(each, max(depth - 1, 0))]


def research_projects(folder: Path) -> list[Path]:
    near = [each for root in knowledge_roots(folder) for each in (root, *_subfolders(root))]
    return [each for each in near if _has_plan(each)]


def root_above(path: Path) -> Path | None:
    return next(filter(_is_bound, (path, *path.parents)), None)


def named_project(path: Path) -> Path:
    """The project that a path means, even if it names the plan or its folder."""
    path = path.expanduser().resolve()
    path = path.parent if path.name == "plan.json" else path
    return path.parent if path.name == ".metadata" else path


def only_project(here: Path, within: Path) -> Path:
    """The research project that `here` is in, else the only one `within`."""
    if inside := next(filter(_has_plan, (here, *here.parents)), None):
        return inside
    found = research_projects(within)
    if len(found) == 1:
        return found[0]
    raise SeveralPlans(within, found) if found else NoPlan(within)


def _is_bound(folder: Path) -> bool:
    return os.path.lexists(KnowledgeBase(folder).binding)


def _has_plan(folder: Path) -> bool:
    return os.path.lexists(ResearchProject(folder).plan)


def _subfolders(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if entry.is_dir()]
    except OSError:
        return []
    return [folder / n for n in sorted(names) if n[0] != "." and n not in _NEVER_SEARCHED]
