"""`knowq candidates`: a curate's results."""

from pathlib import Path
from typing import Annotated

import typer

from knowq.research.formats import one_line
from knowq.research.layout import REPORT_NAME
from knowq.research.merge import Candidate, tier_of
from knowq.text.decoding import counted
from producers.cli.columns import columns
from producers.cli.command import Commands
from producers.cli.curate import ProjectPath
from producers.cli.invocation import Invocation

commands = Commands("candidates", "List and merge the sources that curate found.")


@commands.command("list", "candidates", "candidates list --json", default=True)
def list_candidates(cli: Invocation, project_path: ProjectPath = None) -> None:
    """List a project's candidates, best first."""
    found = cli.knowq.candidates(project_path=project_path)
    ranked = sorted(found.candidates, key=lambda entry: -entry["score"])
    header, *rows = columns([("SCORE", "TIER", "FOR", "FETCH", "SOURCE"), *map(_row, ranked)])
    indent = " " * header.index("SOURCE")
    lines = [f"{row}\n{indent}{one_line(e['url'])}" for row, e in zip(rows, ranked, strict=True)]
    cli.emit(found, [header, *lines] if lines else ["No candidates."])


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
    cli.emit(written, [*lines, *(f"Left out: {warning}" for warning in written.warnings)])


def _row(entry: Candidate) -> list[str]:
    fetch = entry.get("fetch") or {}
    cells = (
        f"{entry['score']:.2f}",
        tier_of(entry["score"]),
        ",".join(entry.get("sub_question_refs", ())),
        fetch.get("reason") or fetch.get("status") or "unfetched",
        entry.get("title") or "(no title)",
    )
    return [one_line(str(cell)) for cell in cells]
