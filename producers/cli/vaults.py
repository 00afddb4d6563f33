"""`knowq vaults`: list them, or add a folder of existing documents."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.setup.messages import ListedVault, Vaults
from knowq.text.decoding import counted
from producers.cli.command import Commands
from producers.cli.invocation import Invocation, columns

commands = Commands("vaults", "List the vaults, or add a folder of Markdown files as one.")


@commands.command("list", "vaults", default=True)
def list_vaults(cli: Invocation) -> None:
    """List the vaults, and what is wrong with any of their files."""
    listed = cli.knowq.vaults()
    lines = [*_describe(listed)] or ["No vault yet. `knowq init` sets one up."]
    lacks_one = any(each.items is None and each.problems for each in listed.vaults)
    cli.emit(listed, lines, needs_attention=lacks_one)


@commands.command("add", "vaults add docs/adr")
def add(
    cli: Invocation,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A folder in the project.")],
) -> None:
    """Search a folder of Markdown files where it is. Its files are not changed."""
    added = cli.knowq.add_vault(path)
    file = cli.project.find_vaults_file() or cli.project.vaults_file
    advice = f"\nCommit {file.name}, and your teammates' knowq searches the folder too."
    cli.emit(added, [*_describe(added), advice])


def _describe(listed: Vaults) -> Iterator[str]:
    rows = [(each.name, each.id or "(no ID)", _size(each)) for each in listed.vaults]
    for line, vault in zip(columns(rows), listed.vaults, strict=True):
        yield line
        yield from (f"  Left out: {problem}" for problem in vault.problems)
        yield from (f"  {remark}" for remark in vault.remarks)
        if vault.private:
            yield "  Only this clone has these. `knowq init --shared` publishes them."


def _size(vault: ListedVault) -> str:
    size = "" if vault.items is None else counted(vault.items, "item")
    return ", ".join(filter(None, [size, "the default" * vault.default]))
