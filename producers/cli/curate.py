"""`knowq plan` and `knowq curate`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from knowq.curate.messages import describe, describe_plan
from producers.cli.command import (
    Commands,
    NoWait,
    ProjectPath,
    Timeout,
)
from producers.cli.invocation import Invocation

commands = Commands()

Slug = Annotated[str | None, typer.Option(metavar="SLUG", help="The knowledge base's slug.")]
Root = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The knowledge base. Default: cogni-knowledge/SLUG."),
]


@commands.command(
    "plan", "plan 'Heat pumps' -q 'Which grants exist?' -q 'How loud are they?' --market uk"
)
def plan(
    cli: Invocation,
    topic: Annotated[str, typer.Argument(metavar="TOPIC", help="What the research is about.")],
    questions: Annotated[
        list[str], typer.Option("--question", "-q", help="A sub-question; give one or more.")
    ],
    market: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Such as dach or us. Default: the base's, else global."),
    ] = None,
    knowledge_slug: Slug = None,
    knowledge_root: Root = None,
) -> None:
    """Start a research project from your own questions."""
    planned = cli.knowq.plan(
        topic,
        questions,
        market=market,
        knowledge_slug=knowledge_slug,
        knowledge_root=knowledge_root,
    )
    cli.emit(planned, describe_plan(planned, len(questions)))


@commands.command(
    "curate",
    "curate --search folder:docs",
    "curate --project-path cogni-knowledge/energy/heat-pumps-2026-03-01 --dry-run",
    "curate --sub-question-ids sq-02,sq-05",
)
def curate(
    cli: Invocation,
    project_path: ProjectPath = None,
    knowledge_slug: Slug = None,
    knowledge_root: Root = None,
    sub_question_ids: Annotated[
        str | None, typer.Option(metavar="IDS", help="Only these, as in sq-01,sq-03.")
    ] = None,
    search: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROVIDERS", help="searxng, tavily, brave, openalex, wikipedia, folder:PATH."
        ),
    ] = None,
    market_config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use this market config, not knowq's.")
    ] = None,
    normalize_pdf_body: Annotated[
        bool, typer.Option("--normalize-pdf-body", help="Unwrap and tidy the text of new PDFs.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Set the earlier candidates aside.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the queries; search and write nothing.")
    ] = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Search, score and fetch sources for a plan, and merge them into candidates.json."""
    curate = partial(
        cli.knowq.curate,
        project_path=project_path,
        knowledge_slug=knowledge_slug,
        knowledge_root=knowledge_root,
        sub_question_ids=() if sub_question_ids is None else sub_question_ids,
        search=search or (),
        market_config=market_config,
        normalize_pdf_body=normalize_pdf_body,
        fresh=fresh,
    )
    if dry_run:
        from knowq.curate import preparation

        planned: Any = curate(dry_run=True)
        cli.emit(planned, preparation.describe_preview(planned))
    else:
        curated: Any = curate(no_wait=no_wait, timeout=timeout)
        cli.emit_result(curated, describe, fetches_model=True)
