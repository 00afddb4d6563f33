"""`knowq candidates`: a curate's results."""

import shutil
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.capture.messages import describe
from knowq.curate.messages import WHY_APART, ListedQuestion, shown_score
from knowq.research.formats import one_line
from knowq.research.layout import REPORT_NAME
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    NoWait,
    ProjectPath,
    Timeout,
    Vault,
)
from producers.cli.invocation import Invocation

commands = Commands("candidates", "Read, keep and merge the sources that curate found.")

_PASSAGES = 3
_INDENT = " " * 8


@commands.command("list", "candidates", "candidates list --json", default=True)
def list_candidates(cli: Invocation, project_path: ProjectPath = None) -> None:
    """List each question's sources, best first, with the passages of the best."""
    found = cli.knowq.candidates(project_path=project_path)
    blocks = ["\n".join(_describe(each)) for each in found.sub_questions]
    blocks += (f"Left out: {warning}" for warning in found.warnings)
    closing = (
        "`knowq candidates keep URL` saves a source, and `knowq search --kind source WORDS` "
        "finds more passages."
    )
    cli.emit(found, ["\n\n".join([*blocks, closing if found.candidates else "No candidates."])])


@commands.command(
    "keep", "candidates keep https://example.org/grants", "candidates keep docs/a.md docs/b.md"
)
def keep(
    cli: Invocation,
    urls: Annotated[
        list[str], typer.Argument(metavar="URL...", help="Candidates' addresses, or their files.")
    ],
    project_path: ProjectPath = None,
    vault: Vault = None,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Save sources to a vault, each with its address, question and passage."""
    kept = cli.knowq.keep(
        urls, project_path=project_path, vault=vault, no_wait=no_wait, timeout=timeout
    )
    cli.emit_result(kept, describe, fetches_model=True)


@commands.command("merge", "candidates merge batch-1.json batch-2.json")
def merge(
    cli: Invocation,
    files: Annotated[
        list[Path], typer.Argument(metavar="BATCH...", help="JSON arrays of candidates.")
    ],
    project_path: ProjectPath = None,
) -> None:
    """Merge batches that were written elsewhere, in the order given."""
    done = cli.knowq.merge(files, project_path=project_path)
    size = counted(done.candidates, "candidate")
    lines = [f"Added {done.added} and merged {done.merged}; {done.file} has {size}."]
    lines += [f"Rejected: {each['error']}" for each in done.rejected]
    lines += [f"Note: {warning}" for warning in done.warnings]
    cli.emit(done, lines, needs_attention=bool(done.rejected))


@commands.command("report", "candidates report", "candidates report -o sources.html")
def report(
    cli: Invocation,
    project_path: ProjectPath = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Default: {REPORT_NAME} in the research project."),
    ] = None,
) -> None:
    """Write one self-contained HTML page with each sub-question's sources."""
    written = cli.knowq.report(project_path=project_path, output=output)
    lines = [f"Wrote {written.report}, with {counted(written.candidates, 'candidate')}."]
    lines += [f"Note: {note}" for note in written.notes]
    cli.emit(written, [*lines, *(f"Left out: {warning}" for warning in written.warnings)])


def _describe(question: ListedQuestion) -> Iterator[str]:
    yield one_line(f"{question.id} {question.heading}")
    if weakness := question.weakness:
        yield _wrapped(f"Weak: {weakness.problem()} {weakness.advice}", "  ")
    for rank, source in enumerate(each for each in question.sources if not each.set_apart):
        remarks = [source.tier, source.label, question.verdict_on(source) * (not source.answers)]
        if source.fetch != "fetched":
            remarks.append(": ".join(filter(None, [source.fetch, source.fetch_problem])))
        about = one_line(f"{source.title} ({', '.join(filter(None, remarks))})")
        yield f"  {shown_score(source.score)}  {about}"
        yield _INDENT + one_line(source.url)
        if source.passage and (rank < _PASSAGES or (source.answers and source.label)):
            quote = f"{source.heading and f'{source.heading}: '}“{source.passage}”"
            yield from (_wrapped(line, _INDENT) for line in quote.split("\n"))
    for reason, why in WHY_APART.items():
        if sources := [each for each in question.sources if each.set_apart == reason]:
            yield f"  Set apart. {why}:"
            yield from (_INDENT + one_line(f"{each.title}, {each.url}") for each in sources)


def _wrapped(text: str, indent: str) -> str:
    """In a pipe it stays one line, for grep."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    return textwrap.fill(
        one_line(text),
        max(width, 40),
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
