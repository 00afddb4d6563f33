"""Change the vault file, and no byte of it that need not change."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import locked, write_atomically
from knowq.text.decoding import CONFIG_LIMIT, TextFile, decode, read_bytes, to_lf
from knowq.text.lines import split_field, without_comment
from knowq.vaults.vault_file import FIRST_LOCAL, VaultEntry, VaultTable, parse_vaults


def add_unrouted(project: Project, name: str, vault_id: str) -> None:
    entry = f"### {name}\n- **ID**: {vault_id}\n- **Routing**: none\n"
    wanted = VaultEntry(name, vault_id, is_routed=False)

    def candidates(file: TextFile) -> Iterator[str]:
        text = file.text
        for section in re.finditer(r"(?<![^\r\n])## ", text):
            addition = f"{entry}\n".replace("\n", file.newline)
            yield text[: section.start()] + addition + text[section.start() :]
        for heading in ("", "## Vaults\n\n"):
            gap = "\n" if text.endswith(("\n", "\r")) else "\n\n"
            yield text + f"{gap}{heading}{entry}".replace("\n", file.newline)

    def is_right(before: VaultTable, after: VaultTable) -> bool:
        return after == before._replace(vaults=(*before.vaults, wanted))

    _edit(project, candidates, is_right, f"Add these lines under `## Vaults`:\n{entry}")


def replace_id(project: Project, old: str, new: str) -> None:
    """The file remembers the old ID, since every clone may have items left under it."""
    formerly = "" if old == FIRST_LOCAL else f"- **Formerly**: {old}"

    def candidates(file: TextFile) -> Iterator[str]:
        def edited(found: re.Match[str]) -> str:
            label, value, _ = split_field(line := found[0]) or ("", "", False)
            if label not in ("id", "defaultvault") or without_comment(value.strip("* ")) != old:
                return line
            addition = file.newline + formerly if formerly and label == "id" else ""
            return line.replace(old, new, 1) + addition

        yield re.sub(r"[^\r\n]+", edited, file.text)

    def is_right(before: VaultTable, after: VaultTable) -> bool:
        return after.default is not None and after.default.id == new

    _edit(project, candidates, is_right, f"Change the default vault's ID to {new}.")


def _edit(
    project: Project,
    candidates: Callable[[TextFile], Iterator[str]],
    is_right: Callable[[VaultTable, VaultTable], bool],
    by_hand: str,
) -> None:
    """Write the first candidate that reads as it should."""
    path: Path = project.find_vaults_file() or project.vaults_file
    with locked(project.ensure_state_dir() / "vaults.lock"):
        file = decode(read_bytes(path, CONFIG_LIMIT), path)
        before = parse_vaults(to_lf(file.text))
        for text in candidates(file):
            if is_right(before, parse_vaults(to_lf(text))):
                write_atomically(path, file.encode(text))
                return
    raise KnowqError(f"knowq cannot see how to write that into {path}.", by_hand)
