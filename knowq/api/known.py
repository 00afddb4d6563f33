"""What the team's own records already say on a plan's questions."""

import time
from contextlib import suppress

from knowq.auto.evidence import worth_giving
from knowq.curate.messages import CurateArguments, KnownRecord
from knowq.jobs.messages import JobRequest
from knowq.project.root import Project
from knowq.recall.collections import SOURCES, collections_of, has_own_knowledge
from knowq.recall.reader import Recall
from knowq.research.layout import ResearchProject
from knowq.research.plan import read_plan
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library

_SECONDS = 1.2
_CANDIDATES = 5


def known_about(project: Project, curate: JobRequest) -> dict[str, list[KnownRecord]]:
    """By the prompt hook's floor. It is an aside, so it gives up rather than fail or take long."""
    arguments = CurateArguments.model_validate(curate.arguments)
    deadline = time.monotonic() + 2 * _SECONDS  # Words are quick to compare once meanings time out.
    known: dict[str, list[KnownRecord]] = {}
    with suppress(KnowqError, OSError):
        if not has_own_knowledge(project):
            return known
        plan = read_plan(ResearchProject(arguments.project_path))
        with Recall(Library(project), patience=_SECONDS) as recall:
            own = [each for each in collections_of(recall.library.table) if each is not SOURCES]
            for question in plan.select(arguments.sub_question_ids):
                results = recall.search(question.query, _CANDIDATES, own, plain_rank=True)
                found = worth_giving(question.query, results, recall.documents_searched())
                if standing := [each for each in found if not each.superseded_by]:
                    known[question.id] = [KnownRecord(id=e.id, title=e.title) for e in standing]
                if time.monotonic() > deadline:
                    break
    return known
