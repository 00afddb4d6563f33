"""What knowq knows in a project on its first day, and one thing to ask it."""

import re
import shlex
from contextlib import suppress

from knowq.aging.knowledge import Knowledge
from knowq.git.commits import files_of
from knowq.project.root import Project
from knowq.search.documents import EVERYTHING, Document
from knowq.setup.messages import Known
from knowq.system.errors import KnowqError
from knowq.vaults.library import Library

_SECONDS, _COMMIT_SECONDS = 8, 2.5
_RECENT_COMMITS, _TRIED_COMMITS, _MOST_FILES = 300, 10, 3
_REASON = re.compile(r"\b(?:because|so that|since|otherwise|instead|avoid|in order to)\b", re.I)
_EXPLANATION_CHARACTERS = 400


def survey(project: Project) -> Known:
    with suppress(KnowqError, OSError), Knowledge(Library(project), patience=_SECONDS) as knowledge:
        index = knowledge.history.index
        index.update(_COMMIT_SECONDS)
        own = [each for each in knowledge.select() if not each.is_on_server]
        records = knowledge.newest(own, EVERYTHING, None)
        rules = {each.document.path for each in records if each.kind == "rule"}
        commits = index.newest(EVERYTHING, _RECENT_COMMITS)
        titles = [each.title for each in records] + [each.title for each in commits]
        return Known(
            records=sum(each.kind != "rule" for each in records),
            rule_files=len(rules),
            commits=index.count(),
            unread_commits=len(index.unread()),
            ask=_why(project, commits) or next((_command("search", each) for each in titles), None),
        )
    return Known()


def _why(project: Project, commits: list[Document]) -> str | None:
    """Of a file whose recent commit gives its reasons."""

    def worth(commit: Document) -> tuple[bool, int]:
        return bool(_REASON.search(commit.text)), min(len(commit.text), _EXPLANATION_CHARACTERS)

    explained = (each for each in commits if each.text and "[bot]" not in each.claims.author)
    for commit in sorted(explained, key=worth, reverse=True)[:_TRIED_COMMITS]:
        files = files_of(project.root, commit.id)
        if 0 < len(files) <= _MOST_FILES and (project.root / files[0]).is_file():
            return _command("why", files[0])
    return None


def _command(name: str, argument: str) -> str:
    return shlex.join(["knowq", name, *["--"] * argument.startswith("-"), argument])
