"""Read `knowz-vaults.md`, or the older `knowzcode_vaults.md`, and resolve a block's target.

Hooks import this: keep it light.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.text.decoding import read_text
from knowq.text.lines import (
    CONFLICT_MARKER,
    bare,
    closes,
    split_fence,
    split_field,
    without_comment,
)

Storage = Literal["local", "folder", "knowz"]

LOCAL_PREFIX = "local:"
FOLDER_PREFIX = "folder:"
FIRST_LOCAL = "local:default"
PRIVATE = " (private)"

_VAULT_SECTIONS = ("vaults", "connected vaults")
_LABELS = frozenset(
    "id name type description whentoquery whentosave writeconditions contentfilter "  # noqa: SIM905
    "contenttemplate defaultvault routing formerly".split()
)
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t\xa0]*+(.*)")
_BULLET = re.compile(r"\s*+(?:[-*+•–]|\d{1,2}[.)])\s++")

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


class VaultEntry(NamedTuple):
    name: str
    id: str | None
    """None while the ID is empty or still a placeholder."""
    type: str | None = None
    description: str = ""
    when_to_query: tuple[str, ...] = ()
    when_to_save: tuple[str, ...] = ()
    template: str = ""
    is_routed: bool = True
    """If not, it is always searched, and is written only by a block that names it."""
    formerly: str = ""
    """The ID of the local vault whose place it has taken."""
    is_private: bool = False
    """Whether it is what this clone has left in such a local vault."""

    @property
    def storage(self) -> Storage:
        return storage_of(self.id or "")

    @property
    def is_local(self) -> bool:
        return self.storage == "local"

    @property
    def is_remote(self) -> bool:
        return self.storage == "knowz"


class VaultTable(NamedTuple):
    vaults: tuple[VaultEntry, ...] = ()
    default_name: str | None = None
    file: str = "knowz-vaults.md"
    """Where it was read from, for messages."""

    @property
    def usable(self) -> list[VaultEntry]:
        return [vault for vault in self.vaults if vault.id]

    @property
    def routed(self) -> "VaultTable":
        """Only the vaults that a token, a default or an offer may choose."""
        return self._replace(vaults=tuple(vault for vault in self.vaults if vault.is_routed))

    @property
    def default(self) -> VaultEntry | None:
        """The named default, else the first `ecosystem` vault, else the only vault."""
        if self.default_name:
            wanted = fold(self.default_name)
            return next(
                (v for v in self.usable if wanted in (fold(v.name), fold(v.id or ""))), None
            )
        routed = self.routed.usable
        typed = [vault for vault in routed if vault.type == "ecosystem"]
        return next(iter(typed or (routed if len(routed) == 1 else ())), None)

    def former_id(self, vault: VaultEntry) -> str | None:
        """The local vault that a folder has replaced, unless that is still listed itself."""
        former = vault.formerly or (FIRST_LOCAL if vault == self.default else "")
        is_listed = any(fold(v.id or "") == fold(former) for v in self.vaults if not v.is_private)
        is_replaced = vault.storage == "folder" and storage_of(former) == "local"
        return former if is_replaced and not is_listed else None


def storage_of(vault_id: str) -> Storage:
    lower = vault_id.lower()
    if lower.startswith(FOLDER_PREFIX):
        return "folder"
    return "local" if lower.startswith(LOCAL_PREFIX) else "knowz"


def load_vaults(project: Project) -> VaultTable:
    """The project's vaults; none if it has no vault file."""
    if (path := project.find_vaults_file()) is None:
        return VaultTable()
    text = read_text(path)
    if marker := CONFLICT_MARKER.search(text):
        line = text.count("\n", 0, marker.start()) + 1
        raise KnowqError(
            f"{path}, line {line}: an unresolved git conflict.",
            "Resolve it and run the command again.",
        )
    table = parse_vaults(text)._replace(file=path.relative_to(project.root).as_posix())
    return table._replace(vaults=(*table.vaults, *_private_vaults(project, table)))


def _private_vaults(project: Project, table: VaultTable) -> Iterator[VaultEntry]:
    """A pull may make a vault shared. What this clone had saved there stays, unpublished."""
    for vault in table.usable:
        if former := table.former_id(vault):
            from knowq.vaults.local import may_hold_items

            if may_hold_items(project, former):
                yield VaultEntry(vault.name + PRIVATE, former, is_routed=False, is_private=True)


def parse_vaults(text: str) -> VaultTable:
    vaults, default_name = [], None
    for section, heading, fields in _parts(text):
        if "defaultvault" in fields:
            default_name = default_name or bare(fields["defaultvault"][0].strip("* "))
        if heading is not None and section in _VAULT_SECTIONS and fields.keys() - {"defaultvault"}:
            vaults.append(_entry(heading, fields))
    return VaultTable(tuple(vaults), default_name or None)


def fold(name: str) -> str:
    """The form in which names and titles are compared."""
    if not name.isascii():
        import unicodedata

        name = unicodedata.normalize("NFC", name).replace("’", "'")
    return " ".join(name.casefold().split())


def _parts(text: str) -> Iterator[tuple[str, str | None, dict[str, list[str]]]]:
    """For each heading: its `##` section, its own text if deeper, and the fields' lines."""
    section, heading, fence = "", None, ""
    fields: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in text.split("\n"):
        if fence:
            fence = "" if closes(fence, line) else fence
            lines.append(line.rstrip())
        elif opening := split_fence(line):
            fence = opening[0]
            lines.append(line.rstrip())
        elif found := _HEADING.match(line):
            yield section, heading, fields
            title = bare(found[2].rstrip("#: \t\xa0").strip("*"))
            section, heading = (fold(title), None) if len(found[1]) < 3 else (section, title)
            fields, lines = {}, []
        elif (field := split_field(line)) and (field[0] in _LABELS or (field[2] and line[0] > " ")):
            lines = fields.setdefault(field[0], [])
            lines.append(field[1].rstrip())
        elif line.strip("- \t"):
            lines.append(line.rstrip())
    yield section, heading, fields


def _entry(heading: str, fields: dict[str, list[str]]) -> VaultEntry:
    def single(label: str) -> str:
        return without_comment(fields.get(label, [""])[0])

    vault_id = single("id")
    is_unset = (
        not re.search(r"\w", vault_id)
        or vault_id[0] in "<{(["
        or vault_id in (LOCAL_PREFIX, FOLDER_PREFIX)
    )
    return VaultEntry(
        name=bare(fields.get("name", [""])[0]) or heading,
        id=None if is_unset or vault_id.lower() in ("none", "n/a", "tbd", "todo") else vault_id,
        type=single("type").lower() or None,
        description=_joined(fields.get("description", [])),
        when_to_query=_rules(fields.get("whentoquery", [])),
        when_to_save=_rules(fields.get("whentosave") or fields.get("writeconditions", [])),
        template=_template(fields.get("contenttemplate", [])),
        is_routed=single("routing").lower() not in ("none", "no", "off"),
        formerly=single("formerly"),
    )


def _joined(lines: list[str]) -> str:
    return " ".join(" ".join(lines).split())


def _rules(lines: list[str]) -> tuple[str, ...]:
    rules: list[list[str]] = [[]]
    for line in lines:
        if bullet := _BULLET.match(line):
            rules.append([line[bullet.end() :]])
        else:
            rules[-1].append(line)
    return tuple(filter(None, map(_joined, rules)))


def _template(lines: list[str]) -> str:
    body = [line for line in lines if not split_fence(line)]
    indent = min((len(line) - len(line.lstrip()) for line in body if line), default=0)
    return "\n".join(line[indent:] for line in body).strip("\n")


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
