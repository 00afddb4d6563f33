"""`knowq vaults`: list them, add a folder of documents, or link another repository."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.setup.messages import ListedLink, ListedVault, Vaults
from knowq.text.decoding import counted
from producers.cli.command import Commands
from producers.cli.invocation import Invocation, columns

commands = Commands("vaults", "List the vaults, add a folder as one, or link another repository.")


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
    advice = f"\nCommit {file.name} and the folder, and your teammates' knowq searches it too."
    cli.emit(added, [*_describe(added), advice])


@commands.command("link", "vaults link ../api")
def link(
    cli: Invocation,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A clone on this machine.")],
) -> None:
    """Search another repository's shared records too. The link is yours alone, and only reads."""
    linked = cli.knowq.link(path)
    advice = "Your searches, your agents and the page have them now. Nothing needs committing."
    if not linked.records:
        advice = "Only its folder vaults and its digested notes count, since the rest is private."
    cli.emit(linked, [*_describe_link(linked), advice])


@commands.command("unlink", "vaults unlink ../api")
def unlink(
    cli: Invocation,
    path: Annotated[str, typer.Argument(metavar="PATH", help="Its path, or its name.")],
) -> None:
    """Stop searching a linked repository."""
    unlinked = cli.knowq.unlink(path)
    cli.emit(unlinked, [f"Unlinked {unlinked.name}, at {unlinked.path}."])


def _describe_link(link: ListedLink) -> Iterator[str]:
    size = "" if link.records is None else f": {counted(link.records, 'shared record')}"
    yield f"Linked {link.name}, at {link.path}{size}"
    yield from (f"  {problem}" for problem in link.problems)


def _describe(listed: Vaults) -> Iterator[str]:
    rows = [(each.name, each.id or "(no ID)", _size(each)) for each in listed.vaults]
    for line, vault in zip(columns(rows), listed.vaults, strict=True):
        yield line
        yield from (f"  Left out: {problem}" for problem in vault.problems)
        yield from (f"  {remark}" for remark in vault.remarks)
        if vault.private:
            yield "  Only this clone has these. `knowq init --shared` publishes them."
    for each in listed.links:
        yield from _describe_link(each)


def _size(vault: ListedVault) -> str:
    size = "" if vault.items is None else counted(vault.items, "item")
    return ", ".join(filter(None, [size, "the default" * vault.default]))
