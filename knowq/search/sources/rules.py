"""The project's rule files, of any agent. Each is one record, whose id is its path."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress

from knowq.documents.rules import FILES, FOLDERS, place_of, read_rule, rule_files_in
from knowq.project.root import Project
from knowq.search.documents import Changes, Document, Source
from knowq.search.sources.files import Statuses, file_changes


class Rules(Source):
    def __init__(self, project: Project, paths: Sequence[str]) -> None:
        self._root, self._paths = project.root, paths

    def changes(self, cursor: str) -> Changes | None:
        return file_changes(self._files(), cursor)

    def read(self, origin: str) -> Iterator[Document]:
        from knowq.documents.reader import read_markdown
        from knowq.text.credentials import mask_credentials as safe

        rule = read_rule(self._root, origin)
        if rule.says_something:
            text, description = safe(rule.text), safe(rule.description)
            heading = read_markdown(text).title
            yield Document(
                origin,
                heading if heading and not place_of(heading) else description[:160] or origin,
                text,
                category="Rule",
                source=f"On {rule.scope}" if rule.scope else "",
                path=origin,
                key=hashlib.sha256(text.encode()).hexdigest(),  # Teams copy them for each agent.
                names=(description,) if description else (),
            )

    def _files(self) -> Statuses:
        for path in self._paths:
            with suppress(OSError):
                yield path, (self._root / path).stat()


def rule_files(project: Project) -> tuple[list[str], list[str]]:
    """The shared ones, and the private ones: those that git ignores or that are named local."""
    from knowq.git.repository import GitError
    from knowq.git.tree import files_named, ignored_among

    root = project.root
    try:
        paths = [each for each in files_named(root, [*FILES], [*FOLDERS]) if place_of(each)]
        targets = {each: os.path.relpath(os.path.realpath(root / each), root) for each in paths}
        inside = (each for each in targets.values() if not each.startswith("../"))
        ignored = ignored_among(root, {*paths, *inside})
    except GitError:
        return [*_walked(project)], []
    private = [e for e in paths if ignored & {e, targets[e]} or e.endswith(".local.md")]
    return [each for each in paths if each not in private], private


def _walked(project: Project) -> Iterator[str]:
    """Without git. A folder that is no project may be as large as a home."""
    for folder, inner, _ in os.walk(project.root) if project.has_own_files else ():
        inner[:] = (each for each in inner if each[0] != "." and each != "node_modules")
        yield from rule_files_in(project.root, f"{folder}/".removeprefix(f"{project.root}/"))
