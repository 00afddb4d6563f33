"""`knowq vaults link` and `unlink`."""

import shutil
from pathlib import Path

from knowq.aging.links import LinkedKnowledge
from knowq.project.links import Link, add_link, links_of, remove_link
from knowq.project.root import Project
from knowq.setup.messages import ListedLink
from knowq.system.errors import KnowqError, explained


def link(project: Project, path: Path) -> ListedLink:
    other = Project.find(Project.at(path).root)
    if other in project.in_each_worktree().values():
        raise KnowqError(f"{path} is part of this project.", "Name another repository.")
    if not other.has_own_files:
        raise KnowqError(
            f"{other.root} has no records for knowq.",
            "Run `knowq init --shared` or `knowq vaults add docs/adr` there first.",
        )
    return listed_link(add_link(project, other.root))


def unlink(project: Project, given: str, here: Path) -> ListedLink:
    """By its name or its path, whether or not it is still there."""
    links, path = links_of(project), (here / given).resolve()
    roots = (path, Project.find(path).root if path.is_dir() else path)
    meant = [each for each in links if each.name == given]
    meant += (each for each in links if each.project.root in roots)
    if not meant:
        raise KnowqError(f"{given} is not linked.", "`knowq vaults` lists the links.")
    remove_link(project, meant[0].name)
    shutil.rmtree(meant[0].project.state_dir, ignore_errors=True)  # Our index of it.
    return ListedLink(name=meant[0].name, path=str(meant[0].project.root), records=None)


def listed_link(link: Link) -> ListedLink:
    try:
        with LinkedKnowledge.of(link) as knowledge:
            count, problems = knowledge.records.count(), [*knowledge.unread, *knowledge.absent]
    except (KnowqError, OSError) as error:
        count, problems = None, [str(explained(error))]
    return ListedLink(name=link.name, path=str(link.project.root), records=count, problems=problems)
