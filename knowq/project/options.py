"""A project's own `knowq.toml`. It travels with the repository, so it is never trusted
with endpoints or keys: anything but these fields is ignored."""

from pydantic import BaseModel

from knowq.project.root import Project
from knowq.project.settings import CommaList
from knowq.text.structured import read_toml, validated


class DigestOptions(BaseModel, frozen=True):
    stage: bool | None = None
    amend: bool | None = None


class ProjectOptions(BaseModel, frozen=True):
    routing: dict[str, str] = {}
    """Routing token to vault name or ID."""
    digest: DigestOptions = DigestOptions()
    search: CommaList = ()
    """`folder:` providers inside the project, relative to its root."""


def load_options(project: Project) -> ProjectOptions:
    return validated(ProjectOptions, read_toml(project.options_file), project.options_file)


def ignored_options(project: Project) -> list[str]:
    """Call it once `load_options` has accepted the file."""
    stored = read_toml(project.options_file)
    nested = stored.get("digest", {}).keys() - DigestOptions.model_fields.keys()
    return sorted(
        stored.keys() - ProjectOptions.model_fields.keys() | {f"digest.{k}" for k in nested}
    )
