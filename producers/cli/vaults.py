"""`knowq search`, `list`, `show`, `export` and `forget`. None of them needs Redis."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.api.reading import ShownItem, Warned
from knowq.text.decoding import counted
from producers.cli.columns import columns
from producers.cli.command import Commands, whole_number
from producers.cli.invocation import Invocation

commands = Commands()

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id.")]
OnlyVault = Annotated[str | None, typer.Option("--vault", help="Only this vault.")]


@commands.command("search", 'search "refund policy"', "search 超时 --limit 3 --json")
def search(
    cli: Invocation,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Plain words; all must occur.")
    ],
    limit: Annotated[
        int, typer.Option(metavar="N", parser=whole_number(), help="Show at most this many.")
    ] = 10,
    vault: OnlyVault = None,
) -> None:
    """Search the project's vaults."""
    found = cli.knowq.search(" ".join(query), limit=limit, vault=vault)
    lines = [f"{each.title}\n  {each.snippet}\n  {each.id} in {each.vault}" for each in found.items]
    _emit(cli, found, lines or ["Nothing found."])


@commands.command("list", "list", 'list --vault "Deck Software" --limit 20')
def list_items(
    cli: Invocation,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", parser=whole_number(), help="Only the newest so many."),
    ] = None,
    vault: OnlyVault = None,
) -> None:
    """List the vaults' items, newest first."""
    listed = cli.knowq.list(limit=limit, vault=vault)
    lines = columns([(each.id, each.updated[:10], each.vault, each.title) for each in listed.items])
    _emit(cli, listed, lines or ["No items yet."])


@commands.command("show", "show 7e5f0000-…", "show 7e5f0000-… --versions")
def show(
    cli: Invocation,
    item_id: ItemId,
    versions: Annotated[
        bool, typer.Option("--versions", help="Also show a local item's earlier versions.")
    ] = False,
) -> None:
    """Show one item in full."""
    item = cli.knowq.show(item_id, versions=versions)
    cli.emit(item.model_dump(exclude=None if versions else {"versions"}), _describe(item))


@commands.command("export", "export vault-backup")
def export(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if needed.")],
    vault: OnlyVault = None,
) -> None:
    """Write every item as a Markdown file."""
    done = cli.knowq.export(folder, vault=vault)
    _emit(cli, done, [f"Exported {counted(done.exported, 'item')} to {done.directory}."])


@commands.command("forget", "forget 7e5f0000-…")
def forget(cli: Invocation, item_id: ItemId) -> None:
    """Erase a local item with its versions. A replay does not bring it back."""
    item = cli.knowq.forget(item_id)
    cli.emit(item, [f"Forgot {item.forgotten}: {item.title}"])


def _emit(cli: Invocation, result: Warned, lines: Iterable[str]) -> None:
    for warning in result.warnings:
        cli.notice(warning)
    cli.emit(result, lines, needs_attention=bool(result.warnings))


def _describe(item: ShownItem) -> Iterator[str]:
    yield item.title
    yield ", ".join(filter(None, [item.id, item.vault, item.category, item.updated]))
    yield f"\n{item.content}"
    for number, version in enumerate(item.versions or (), 1):
        yield f"\n--- version {number}, {version.updated} ---\n{version.content}"
