"""Run every check. None starts the stack or contacts a service that the user did not configure."""

from collections.abc import Iterable, Iterator

from knowq.client.jobs import JobClient
from knowq.jobs.messages import Message
from knowq.project.root import Project
from knowq.project.settings import load_options, load_settings
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from producers.doctor.findings import Finding, Status, guarded, skipped
from producers.doctor.project import check_configuration, check_files, check_git, check_hooks
from producers.doctor.search import check_recall, check_search
from producers.doctor.stack import StackProbe
from producers.doctor.vaults import check_vaults


class Check(Message):
    name: str
    status: Status
    detail: str
    fix: str


def examine(project: Project) -> list[Check]:
    return [
        Check(name=name, status=status, detail=redact(detail), fix=redact(fix))
        for name, findings in _areas(project)
        for status, detail, fix in guarded(findings)
    ]


def _areas(project: Project) -> Iterator[tuple[str, Iterable[Finding]]]:
    yield "config", check_configuration(project)
    try:
        settings, options = load_settings(project.root), load_options(project)
    except (KnowqError, OSError):  # The check above has said why.
        for name in ("redis", "workers", "vaults", "recall", "search"):
            yield name, [skipped("The configuration could not be read.")]
    else:
        stack = StackProbe(JobClient(project.root, settings))
        yield "redis", stack.check_redis()
        yield "workers", stack.check_workers()
        yield "vaults", check_vaults(project, settings, options, stack.accounts_on("capture"))
        yield "recall", check_recall(project, settings)
        yield "search", check_search(project, settings, options)
    yield "files", check_files(project)
    yield "git", check_git(project)
    yield "hooks", check_hooks(project)
