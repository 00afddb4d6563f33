"""What a flush would do, worked out without changing anything or calling Knowz."""

from contextlib import ExitStack, closing

from knowq.capture.delivery import local as local_delivery
from knowq.capture.holds import load_holds
from knowq.capture.messages import Done, FlushResult, Hold, Remaining
from knowq.capture.preflight import EFFECTS, check_change
from knowq.capture.queue.files import Queue, Reading
from knowq.capture.triage import Group, route
from knowq.project.options import load_options
from knowq.project.root import Project
from knowq.project.settings import Settings
from knowq.system.errors import KnowqError
from knowq.vaults.knowz.endpoint import Endpoint, not_connected, read_brand
from knowq.vaults.local import LocalVault, vault_path
from knowq.vaults.vault_file import load_vaults


def routed(project: Project, reading: Reading) -> Reading:
    if reading.triage.groups:
        route(reading.triage, load_vaults(project), load_options(project).routing)
    return reading


def why_not_connected(
    settings: Settings, brand: str, *, other_account: bool = False
) -> Hold | None:
    if other_account:
        detail = f"No worker at hand has the {brand} account that this flush was submitted for."
        return Hold("unavailable_tool", "OTHER_ACCOUNT", detail)
    try:
        endpoint = Endpoint.configured(settings)
    except KnowqError as error:
        return Hold("mcp_failure", "BAD_ENDPOINT", str(error))
    if not endpoint.api_key:
        return Hold("unavailable_tool", "NOT_CONNECTED", f"{brand} MCP not connected.")
    return None


def connection_warnings(remaining: list[Remaining], queued: int, brand: str) -> list[str]:
    if any(each.code in ("NOT_CONNECTED", "UNREACHABLE", "UNAUTHORIZED") for each in remaining):
        return [f"{queued} queued. {not_connected(brand)}"]
    return []


def waiting_groups(project: Project) -> list[tuple[Group, Hold | None]]:
    """Each waiting group and why it waits; None if no flush has held it."""
    remembered = load_holds(project)
    groups = routed(project, Queue(project).read()).triage.groups
    return [(group, group.hold or remembered.get(group.identity)) for group in groups]


def dry_run(project: Project, settings: Settings) -> FlushResult:
    reading = Queue(project).read()
    migrated = reading.old_block_count
    groups = routed(project, reading).triage.groups
    brand, warnings = read_brand(project)
    # A deployed worker may have a key that we lack.
    offline = None if settings.redis_url else why_not_connected(settings, brand)

    with ExitStack() as opened:
        vaults: dict[str, LocalVault] = {}
        for vault_id in {g.vault.id or "" for g in groups if g.vault and g.vault.is_local}:
            if (path := vault_path(project, vault_id)).exists():
                vaults[vault_id] = opened.enter_context(closing(LocalVault(path)))
        verdicts = [_foresee(group, vaults, offline) for group in groups]

    remaining = [
        group.remaining(verdict)
        for group, verdict in zip(groups, verdicts, strict=True)
        if isinstance(verdict, Hold)
    ]
    queued = reading.triage.block_count
    return FlushResult(
        migrated=migrated,
        superseded=reading.triage.superseded,
        remaining=remaining,
        queued=queued,
        warnings=[*reading.warnings, *warnings, *connection_warnings(remaining, queued, brand)],
        dry_run=True,
    ).counting(verdict for verdict in verdicts if isinstance(verdict, Done))


def _foresee(group: Group, vaults: dict[str, LocalVault], offline: Hold | None) -> Done | Hold:
    if group.is_marked_done:
        return Done("reconciled", None)
    if group.hold:
        return group.hold
    assert group.mutation is not None and group.vault is not None
    verdict: Done | Hold | None = None
    if not group.vault.is_local:
        verdict = offline
    elif vault := vaults.get(group.vault.id or ""):
        verdict = local_delivery.check(vault, group.mutation)
    elif group.mutation.knowledge_id:
        verdict = check_change(group.mutation, None)
    return verdict or Done(EFFECTS[group.mutation.operation], None)
