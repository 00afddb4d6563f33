"""Settings: the environment, over this project's table in `config.toml`, over that file's top.

A project's own `knowq.toml` travels with the repository, so it is never trusted with endpoints or
keys: anything there but `ProjectOptions` is ignored.

They are a plain model, since importing pydantic-settings would add a third to the time of a save.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, SecretStr, ValidationError

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.home import home_dir
from knowq.text.structured import read_toml, validated


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _switch_as_word(value: object) -> object:
    return ("on" if value else "off") if isinstance(value, bool) else value


CommaList = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]


STACK_SETTINGS = frozenset(
    {"workspaces", "idle_seconds", "pool_idle_seconds", "lease_seconds", "start_method"}
)


class Settings(BaseModel, frozen=True):
    """Every setting. docs/configuration.md explains each."""

    # The stack
    redis_url: str | None = Field(None, repr=False)
    workspaces: CommaList = ()
    idle_seconds: float = Field(600.0, gt=0)
    pool_idle_seconds: float = Field(14.0, ge=1)
    lease_seconds: float = Field(8.0, ge=1)
    start_method: Literal["fork", "spawn"] | None = None

    # Proxies, for Knowz, the search providers and pages
    http_proxy: str | None = Field(None, repr=False)
    https_proxy: str | None = Field(None, repr=False)
    all_proxy: str | None = Field(None, repr=False)
    no_proxy: str | None = None

    # Capture
    knowz_mcp_url: str | None = Field(None, repr=False)
    knowz_api_key: SecretStr | None = None
    knowz_allow_http: bool = False
    knowz_timeout: float = Field(300, gt=0)
    knowz_concurrency: int = Field(2, ge=1)

    # Recall
    embeddings: Annotated[str | None, BeforeValidator(_switch_as_word)] = None
    history: bool = True

    # Digest
    author: str | None = None
    digest_stage: bool | None = None
    digest_amend: bool | None = None

    # Curate
    search: CommaList = ()
    searxng_url: str | None = Field(None, repr=False)
    tavily_api_key: SecretStr | None = None
    brave_api_key: SecretStr | None = None
    openalex_api_key: SecretStr | None = None
    tavily_url: str = "https://api.tavily.com"
    brave_url: str = "https://api.search.brave.com"
    openalex_url: str = "https://api.openalex.org"
    wikipedia_url: str = "https://{language}.wikipedia.org"
    search_concurrency: CommaList = ()
    search_rates: CommaList = ()
    search_timeout: float = Field(10, gt=0)
    contact: str | None = None
    fetch_allow_networks: CommaList = ()
    fetch_timeout: float = Field(20, gt=0)
    fetch_per_host: int = Field(4, ge=1)


def variable_for(name: str) -> str:
    """The environment variable of a setting. Other products' keys keep their usual names."""
    foreign = name.startswith("knowz_") or name.endswith(("_api_key", "_proxy"))
    return name.upper() if foreign else f"KNOWQ_{name.upper()}"


def config_file() -> Path:
    return home_dir() / "config.toml"


def load_settings(project_root: Path | None = None) -> Settings:
    path = config_file()
    stored = read_toml(path)
    _keep_private(path)
    projects = stored.pop("projects", {})
    own = _by_setting(_table_for(project_root, projects), path)
    if shared := sorted(own.keys() & STACK_SETTINGS):
        raise KnowqError(
            f"{path}: {shared[0]} cannot differ between projects, since they share one stack.",
            "Move it to the top of the file.",
        )
    values = _by_setting(stored, path) | own
    from_environment = environment_settings()
    try:
        return Settings.model_validate(values | from_environment)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        where = variable_for(name) if name in from_environment else f"{path}: {name}"
        raise KnowqError(
            f"{where}: {problem['msg'].removeprefix('Value error, ')}.",
            "Correct the setting and run the command again.",
        ) from None


def environment_settings() -> dict[str, str]:
    def read(name: str) -> str:
        in_lower_case = name.endswith("_proxy") and os.environ.get(name)
        return (in_lower_case or os.environ.get(variable_for(name), "")).strip()

    found = {name: read(name) for name in Settings.model_fields}
    return {name: value for name, value in found.items() if value}


def _table_for(project_root: Path | None, projects: object) -> Mapping[str, Any]:
    if not isinstance(projects, dict) or not all(isinstance(t, dict) for t in projects.values()):
        raise KnowqError(
            f"{config_file()}: `projects` must hold one table for each project.",
            'Write [projects."/path/to/project"] above that project\'s settings.',
        )
    for folder, table in projects.items():
        if Path(folder).expanduser().resolve() == project_root:
            return dict(table)
    return {}


def _by_setting(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """Accept a setting under its own name or its variable's, in any case."""
    values = {}
    for written, value in table.items():
        name = written.lower().replace("-", "_").removeprefix("knowq_")
        if name not in Settings.model_fields:
            import difflib

            close = difflib.get_close_matches(name, Settings.model_fields, n=1)
            raise KnowqError(
                f"{path}: there is no setting called {written!r}.",
                f"Did you mean {close[0]!r}?" if close else "Remove it or correct its name.",
            )
        if value != "":
            values[name] = value
    return values


def _keep_private(path: Path) -> None:
    with suppress(OSError):
        if path.stat().st_mode & 0o077:
            path.chmod(0o600)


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
