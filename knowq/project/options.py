"""A project's own `knowq.toml`. It travels with the repository, so it is never trusted
with endpoints or keys: anything but these fields is ignored."""

from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator

from knowq.project.root import Project
from knowq.project.settings import CommaList
from knowq.text.structured import read_toml, validated


def _language(written: object) -> str:
    name = str(written).strip().lower()
    return {"english": "en", "chinese": "zh"}.get(name, name)


class DigestOptions(BaseModel, frozen=True):
    stage: bool | None = None
    amend: bool | None = None
    labels: Annotated[Literal["zh", "en"], BeforeValidator(_language)] = "zh"
    """Of an increment's evidence. Lore's template has Chinese ones."""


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
