"""`knowq candidates`: a curate's results."""

from pathlib import Path
from typing import Annotated

import typer

from knowq.curate.intake import find_research
from knowq.research.candidates import merge_files, read_candidates
from knowq.research.formats import one_line
from knowq.research.layout import ResearchProject
from knowq.research.merge import Candidate, tier_of
from knowq.system.errors import KnowqError
from knowq.text.decoding import counted
from producers.cli.columns import columns
from producers.cli.command import Commands
from producers.cli.curate import ProjectPath
from producers.cli.invocation import Invocation
from producers.cli.report import report

commands = Commands("candidates", "List and merge the sources that curate found.")


@commands.command("list", "candidates", "candidates list --json", default=True)
def list_candidates(cli: Invocation, project_path: ProjectPath = None) -> None:
    """List a project's candidates, best first."""
    research = _research(cli, project_path)
    if (candidates := read_candidates(research)) is None:
        raise KnowqError(f"{research.path} has not been curated.", "Run `knowq curate` first.")
    ranked = sorted(candidates, key=lambda entry: -entry["score"])
    header, *rows = columns([("SCORE", "TIER", "FOR", "FETCH", "SOURCE"), *map(_row, ranked)])
    indent = " " * header.index("SOURCE")
    lines = [f"{row}\n{indent}{one_line(e['url'])}" for row, e in zip(rows, ranked, strict=True)]
    shown = {"project_path": research.path, "candidates": candidates}
    cli.emit(shown, [header, *lines] if lines else ["No candidates."])


@commands.command("merge", "candidates merge batch-1.json batch-2.json")
def merge(
    cli: Invocation,
    files: Annotated[
        list[Path], typer.Argument(metavar="BATCH...", help="JSON arrays of candidates.")
    ],
    project_path: ProjectPath = None,
) -> None:
    """Merge batches that were written elsewhere, in the order given."""
    research = _research(cli, project_path)
    added, merged, total, rejected = merge_files(research, [cli.here / file for file in files])
    size = counted(total, "candidate")
    cli.emit(
        {"added": added, "merged": merged, "candidates": total, "rejected": rejected},
        [
            f"Added {added} and merged {merged}; {research.candidates} has {size}.",
            *(f"Rejected: {each['error']}" for each in rejected),
        ],
        needs_attention=bool(rejected),
    )


commands.command("report", "candidates report", "candidates report -o sources.html")(report)


def _research(cli: Invocation, project_path: Path | None) -> ResearchProject:
    research = find_research(cli.project, cli.here, project_path)
    if not research.path.is_dir():
        raise KnowqError(f"{research.path} is not a folder.", "Correct --project-path.")
    return research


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
