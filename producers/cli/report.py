"""`knowq candidates report`."""

from pathlib import Path
from typing import Annotated

import typer

from knowq.curate.intake import find_research
from knowq.research.layout import REPORT_NAME
from knowq.system.errors import UsageError
from knowq.system.files import write_atomically
from knowq.text.decoding import counted
from producers.cli.curate import ProjectPath
from producers.cli.invocation import Invocation


def report(
    cli: Invocation,
    project_path: ProjectPath = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Default: {REPORT_NAME} in the research project."),
    ] = None,
) -> None:
    """Write one self-contained HTML page with each sub-question's sources."""
    from knowq.curate.report.contents import gather
    from knowq.curate.report.page import render

    research = find_research(cli.project, cli.here, project_path)
    path = cli.here / output.expanduser() if output else research.path
    path = path / REPORT_NAME if path.is_dir() else path
    if output and path.suffix.lower() not in (".html", ".htm"):  # A slip must not cost a file.
        raise UsageError(f"{path} is no folder and no HTML file.", "End the name with .html.")
    contents = gather(research)
    write_atomically(path, render(contents).encode(), durable=False)
    count = len(contents.candidates)
    cli.emit(
        {"report": path, "candidates": count, "warnings": contents.warnings},
        [
            f"Wrote {path}, with {counted(count, 'candidate')}.",
            *(f"Left out: {warning}" for warning in contents.warnings),
        ],
    )
