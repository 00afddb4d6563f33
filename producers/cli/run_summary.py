"""The results of `knowq run` and `knowq demo`, in words."""

import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from knowq.api.sweep import RunResult
from knowq.project.root import Project
from knowq.research.layout import ResearchProject
from knowq.vaults.local import vault_path
from knowq.vaults.vault_file import load_vaults
from producers import summaries


def describe(result: RunResult) -> Iterator[str]:
    sections = [list(summaries.describe(kind, ended)) for kind, ended in result.results]
    sections.append(list(left_undone(result)))
    yield "\n\n".join("\n".join(lines) for lines in sections if lines) or "Nothing is waiting."


def left_undone(result: RunResult) -> Iterator[str]:
    for plan in result.web_plans:
        yield (
            f"{plan.project_path} would search the web for {', '.join(plan.sub_question_ids)}; "
            "`knowq run --web` does that."
        )
    yield from result.errors


def describe_demo(result: RunResult) -> Iterator[str]:
    project = Project(result.project)
    yield f"Copied the example project to {project.root} and ran it.\n"
    yield from describe(result)
    written = {
        "vault": [vault_path(project, vault.id or "") for vault in load_vaults(project).usable],
        "increment": [result.digest.increment] if result.digest.increment else [],
        "candidates": [ResearchProject(each.project_path).candidates for each in result.curate],
    }
    yield f"\nWritten in {project.root}:"
    for label, paths in written.items():
        yield from (f"  {label:<11}{path.relative_to(project.root)}" for path in paths)

    command = "knowq" if shutil.which("knowq") else shlex.quote(str(Path(sys.argv[0]).absolute()))
    yield f"\nTry next:\n  cd {shlex.quote(str(project.root))}"
    for arguments in (
        "search reservation",
        'save "Renewals stop at three" --body "More kept popular titles out for months."',
        "candidates report",
        "run",
        "down",
    ):
        yield f"  {command} {arguments}"
