"""What the team's own records already say on a plan's questions."""

import sys
import time
from contextlib import suppress

from knowq.aging.knowledge import Knowledge
from knowq.curate.messages import CurateArguments, KnownRecord
from knowq.jobs.messages import JobRequest
from knowq.project.root import Project
from knowq.research.layout import ResearchProject
from knowq.research.plan import read_plan
from knowq.search.collections import has_own_knowledge, record_collections
from knowq.search.evidence import worth_giving
from knowq.search.results import Found
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library

_SECONDS = 1.2
_CANDIDATES = 5


def known_about(project: Project, curate: JobRequest) -> dict[str, list[KnownRecord]]:
    """By the prompt hook's floor. It is an aside, so it gives up rather than fail or take long."""
    arguments = CurateArguments.model_validate(curate.arguments)
    deadline = time.monotonic() + 2 * _SECONDS  # Words are quick to compare once meanings time out.
    clear: dict[str, list[Found]] = {}
    possible: dict[str, list[Found]] = {}
    with suppress(KnowqError, OSError):
        if not has_own_knowledge(project):
            return {}
        plan = read_plan(ResearchProject(arguments.project_path))
        with Knowledge(Library(project), patience=_SECONDS) as recall:
            own = record_collections(recall.library.table)
            for question in plan.select(arguments.sub_question_ids):
                asked = question.query
                results = recall.search(asked, _CANDIDATES, own)
                clear[question.id] = worth_giving(asked, results, documents=sys.maxsize)
                possible[question.id] = worth_giving(asked, results, recall.documents_searched())
                if time.monotonic() > deadline:
                    break
    return _standing(clear, possible)


def _standing(
    clear: dict[str, list[Found]], possible: dict[str, list[Found]]
) -> dict[str, list[KnownRecord]]:
    """A plan's questions share their topic's words, which in a small vault is enough for a match.

    So a record that clearly bears on some of them is not named for the others.
    """
    placed = {each.id for records in clear.values() for each in records}
    known = {
        question: [
            KnownRecord(id=each.id, title=each.title)
            for each in clear[question] or [each for each in records if each.id not in placed]
            if not each.superseded_by
        ]
        for question, records in possible.items()
    }
    return {question: records for question, records in known.items() if records}
