"""Check that each of the project's vaults can be reached."""

from collections.abc import Container, Iterator
from contextlib import closing

from knowq.capture.queue.outboxes import has_waiting_blocks
from knowq.project.links import links_of
from knowq.project.root import Project
from knowq.project.settings import ProjectOptions, Settings, config_file
from knowq.search.collections import NOTES, Collection
from knowq.setup.vaults import listed_link
from knowq.text.decoding import counted
from knowq.vaults.knowz.client import KnowzClient
from knowq.vaults.knowz.endpoint import Endpoint
from knowq.vaults.knowz.replies import KnowzError
from knowq.vaults.knowz.vault import KnowzVault
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultEntry, resolve_target
from producers.doctor.findings import Finding, failed, guarded, ok, skipped, warning


def check_vaults(
    project: Project,
    settings: Settings,
    options: ProjectOptions,
    workers_accounts: Container[str] | None,
) -> Iterator[Finding]:
    library = Library(project, settings)
    table = library.table
    if absence := NOTES.absence(project):
        yield failed(absence.cause, absence.fix)
    for link in map(listed_link, links_of(project)):
        said = f"The linked project {link.name}"
        yield from (warning(f"{said}: {each}", "") for each in link.problems)
        if not link.problems:
            yield ok(f"{said} shares {counted(link.records or 0, 'record')}.")
    if not table.vaults:
        grade = failed if has_waiting_blocks(project) else warning
        yield grade("This project has no vault to save to.", "`knowq init` sets up a local one.")
        return
    for entry in table.vaults:
        if entry.id is None:
            grade = warning if table.usable else failed
            fix = f"Give it one in {project.vaults_file.name}: a Knowz ID, or local:NAME."
            yield grade(f"{entry.name} has no ID.", fix)
        elif not entry.is_remote:
            yield from guarded(_own(library, entry))
    if remote := [entry for entry in table.usable if entry.is_remote]:
        yield from guarded(_knowz(remote, settings, workers_accounts))
    if table.usable and table.default_name and not table.default:
        yield failed(
            f"The default vault {table.default_name!r} is no vault with an ID.",
            f"Name one of these: {', '.join(entry.name for entry in table.usable)}.",
        )
    for token in options.routing:
        if isinstance(problem := resolve_target(token, table, options.routing), str):
            yield failed(problem, "Correct [routing] in knowq.toml.")


def _own(library: Library, entry: VaultEntry) -> Iterator[Finding]:
    if absence := Collection("item", entry).absence(library.project):
        raise absence
    with library.opened(entry) as vault:
        if vault is None:
            yield ok(f"{entry.name} is a {entry.storage} vault, still empty.")
            return
        vault.check()
        count, problems = vault.count(), vault.problems()
        yield ok(f"{entry.name} is a {entry.storage} vault{'' if problems else ', and undamaged'}.")
        yield from (failed(each, "Until then it is left out.") for each in problems)
        yield from (warning(each, "") for each in vault.remarks())
    if entry.is_private:
        items = counted(count, "item")
        yield warning(f"Only this clone has its {items}.", "`knowq init --shared` publishes them.")


def _knowz(
    entries: list[VaultEntry], settings: Settings, workers_accounts: Container[str] | None
) -> Iterator[Finding]:
    endpoint = Endpoint.configured(settings)
    names = ", ".join(entry.name for entry in entries)
    if workers_accounts is not None and "knowz" not in workers_accounts:
        yield failed(
            f"A capture worker has no Knowz key, so saves to {names} would wait.",
            "Start each one with KNOWZ_API_KEY, and KNOWZ_MCP_URL for a server of your own.",
        )
    if endpoint.api_key:
        yield from _on_server(entries, endpoint)
    elif settings.redis_url:
        yield skipped(f"There is no Knowz key here to check {names} with.")
    else:
        yield failed(
            f"There is no Knowz key, so saves to {names} would wait.",
            f"Set KNOWZ_API_KEY in the environment or in {config_file()}.",
        )


def _on_server(entries: list[VaultEntry], endpoint: Endpoint) -> Iterator[Finding]:
    try:
        with closing(KnowzClient(endpoint, patient=False)) as client:
            client.require("create_knowledge")
            for entry in entries:
                if KnowzVault(client, entry.id or "").exists():
                    yield ok(f"{entry.name} is on {endpoint.address}.")
                else:
                    yield failed(
                        f"{endpoint.address} has no vault {entry.id} ({entry.name}) for this key.",
                        "Correct the ID in knowz-vaults.md, or use a key that has access to it.",
                    )
    except KnowzError as error:
        cause = error.cause.replace(endpoint.api_key, "…")
        yield failed(cause, error.fix or "Check KNOWZ_MCP_URL and KNOWZ_API_KEY.")
