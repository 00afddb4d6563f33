"""Resolve a block's Target Vault: an ID, a name or a routing token."""

import re
from collections.abc import Mapping

from knowq.vaults.vault_file import VaultEntry, VaultTable, fold

_ALIASES = {
    "research": "ecosystem",
    "domain": "ecosystem",
    "platform": "ecosystem",
    "sessions": "finalizations",
}
_DESCRIPTION_WORDS = {
    "code": {"code", "patterns", "technical"},
    "ecosystem": {"ecosystem", "decisions", "conventions"},
    "finalizations": {"finalizations", "completions"},
    "enterprise": {"enterprise"},
}


def resolve_target(target: str, table: VaultTable, mapping: Mapping[str, str]) -> VaultEntry | str:
    """The one vault that `target` means, or why there is none. `mapping` is the user's own."""
    wanted = fold(target)
    mapped = {fold(token): vault for token, vault in mapping.items()}
    token = _ALIASES.get(wanted, wanted)

    if named := _named(wanted, table):
        return _only(named, target, table)
    if explicit := mapped.get(wanted) or mapped.get(token):
        if named := _named(fold(explicit), table):
            return _only(named, explicit, table)
        return f"knowq.toml maps {target!r} to {explicit!r}, which is not in {table.file}."
    table = table.routed
    typed = [v for v in table.vaults if v.type and _ALIASES.get(v.type, v.type) == token]
    if typed and (any(vault.id for vault in typed) or len(table.usable) != 1):
        return _only(typed, target, table)
    if token in _DESCRIPTION_WORDS:
        if len(table.usable) == 1:
            return table.usable[0]
        if described := [v for v in table.vaults if _words(v) & _DESCRIPTION_WORDS[token]]:
            return _only(described, target, table)
    if not table.vaults:
        return f"No vault is configured in {table.file}; `knowq init` sets up a local one."
    return f"No vault in {table.file} matches {target!r}."


def is_token(name: str) -> bool:
    return fold(name) in _ALIASES or fold(name) in _DESCRIPTION_WORDS


def _named(wanted: str, table: VaultTable) -> list[VaultEntry]:
    by_id = [vault for vault in table.usable if fold(vault.id or "") == wanted]
    return by_id or [vault for vault in table.vaults if wanted and fold(vault.name) == wanted]


def _only(matches: list[VaultEntry], target: str, table: VaultTable) -> VaultEntry | str:
    usable = {vault.id: vault for vault in reversed(matches) if vault.id}
    if len(usable) == 1:
        return next(iter(usable.values()))
    if not usable:
        return f"The vault {matches[0].name!r} has no ID in {table.file}."
    return f"{target!r} fits several vaults: {', '.join(vault.name for vault in matches)}."


def _words(vault: VaultEntry) -> set[str]:
    return set(re.findall(r"\w+", vault.description.lower()))
