"""What a person does with a curate's results: list them, merge in others, write the report."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from knowq.curate.intake import find_research
from knowq.curate.messages import Candidates, Merged, WrittenReport
from knowq.curate.review.kept import kept_sources
from knowq.curate.review.project import review
from knowq.curate.review.questions import listed_question
from knowq.project.root import Project
from knowq.research.candidates import KeptSource, merge_batches, read_batch
from knowq.research.discovery import research_projects, root_above
from knowq.research.layout import REPORT_NAME, KnowledgeBase, ResearchProject
from knowq.research.privacy import keep_private
from knowq.research.urls import path_of
from knowq.system.errors import KnowqError, UsageError, explained
from knowq.system.files import locked, write_atomically


def research_meant(project: Project, here: Path, named: Path | None) -> ResearchProject:
    research = find_research(project, here, named)
    if not research.path.is_dir():
        raise KnowqError(f"{research.path} is not a folder.", "Correct --project-path.")
    return research


def sources_to_keep(
    project: Project, here: Path, named: Path | None, addresses: Sequence[str]
) -> list[KeptSource]:
    try:
        reviews = [review(research_meant(project, here, named))]
    except UsageError:  # An address says well enough which of several projects is meant.
        every = map(ResearchProject, research_projects(project.root))
        if not (reviews := [review(each) for each in every if each.candidates.exists()]):
            raise
    return kept_sources(reviews, addresses, here, project.root)


def list_candidates(research: ResearchProject) -> Candidates:
    found = review(research)
    return Candidates(
        project_path=found.path,
        candidates=found.candidates,
        sub_questions=[*map(listed_question, found.sections)],
        warnings=found.warnings,
    )


def merge_files(project: Project, research: ResearchProject, paths: Sequence[Path]) -> Merged:
    """Merge batches that were written elsewhere. A bad one costs only itself."""
    batches, rejected = [], []
    for path in paths:
        try:
            batches.append(read_batch(path))
        except (KnowqError, OSError) as failure:
            rejected.append({"batch": str(path), "error": str(explained(failure))})
    if not batches:
        raise KnowqError("\n".join(each["error"] for each in rejected))
    files = (path_of(entry["url"].strip()) for batch in batches for entry in batch)
    warnings = _keep_private(project, research, {each.parent for each in files if each})
    with locked(research.lock):
        candidates, counts = merge_batches(research, batches)
    added, merged = (sum(column) for column in zip(*counts, strict=True))
    return Merged(
        added=added,
        merged=merged,
        candidates=len(candidates),
        rejected=rejected,
        file=research.candidates,
        warnings=warnings,
    )


def write_report(project: Project, research: ResearchProject, output: Path | None) -> WrittenReport:
    from knowq.curate.report.page import render  # Only this needs Jinja.

    path = output or research.path
    path = path / REPORT_NAME if path.is_dir() else path
    if path.suffix.lower() not in (".html", ".htm"):  # A slip must not cost a file.
        raise UsageError(f"{path} is no folder and no HTML file.", "End the name with .html.")
    contents = review(research)
    notes = _keep_private(project, research)
    write_atomically(path, render(contents).encode(), durable=False)
    count = len(contents.candidates)
    return WrittenReport(report=path, candidates=count, warnings=contents.warnings, notes=notes)


def _keep_private(
    project: Project, research: ResearchProject, origins: Iterable[Path] = ()
) -> list[str]:
    root = root_above(research.path)
    return keep_private(project, KnowledgeBase(root) if root else None, research, origins)
