"""The result of `knowq run`, in words."""

from collections.abc import Iterator

from knowq.api.sweep import RunResult
from producers import summaries
from producers.cli.invocation import NEEDS_ATTENTION, Invocation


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


def emit_submitted_run(cli: Invocation, result: RunResult) -> None:
    """For `--no-wait`."""
    for line in left_undone(result):
        cli.notice(line)
    cli.emit_submitted(*result.job_ids)
    cli.exit_status = NEEDS_ATTENTION if result.errors else 0
