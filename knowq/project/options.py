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


class CurateOptions(BaseModel, frozen=True):
    share_text: bool = False
    """Whether git may have fetched pages, their passages and the report."""
    share_folders: CommaList = ()
    """Folders outside the repository whose sources git may have, relative to the project's root."""


class ProjectOptions(BaseModel, frozen=True):
    routing: dict[str, str] = {}
    """Routing token to vault name or ID."""
    digest: DigestOptions = DigestOptions()
    curate: CurateOptions = CurateOptions()
    search: CommaList = ()
    """`folder:` providers inside the project, relative to its root."""


def load_options(project: Project) -> ProjectOptions:
    return validated(ProjectOptions, read_toml(project.options_file), project.options_file)


def ignored_options(project: Project) -> list[str]:
    """Call it once `load_options` has accepted the file."""
    stored = read_toml(project.options_file)
    unknown = stored.keys() - ProjectOptions.model_fields.keys()
    for table, model in (("digest", DigestOptions), ("curate", CurateOptions)):
        unknown |= {
            f"{table}.{k}" for k in stored.get(table, {}).keys() - model.model_fields.keys()
        }
    return sorted(unknown)
