"""`knowq search`, `list`, `show`, `export` and `forget`. None of them needs Redis."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from knowq.text.decoding import counted
from knowq.vaults.library import Library, Shown
from producers.cli.columns import columns
from producers.cli.command import Commands
from producers.cli.invocation import Invocation

commands = Commands()

ItemId = Annotated[str, typer.Argument(metavar="ID", help="The item's id.")]
OnlyVault = Annotated[str | None, typer.Option("--vault", help="Only this vault.")]
_MOST = 10**9


@commands.command("search", 'search "refund policy"', "search 超时 --limit 3 --json")
def search(
    cli: Invocation,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help="Plain words; all must occur.")
    ],
    limit: Annotated[int, typer.Option(min=1, max=_MOST, help="Show at most this many.")] = 10,
    vault: OnlyVault = None,
) -> None:
    """Search the project's vaults."""
    library = Library(cli.project)
    found = library.search(" ".join(query), limit, vault=vault)
    lines = [f"{each.title}\n  {each.snippet}\n  {each.id} in {each.vault}" for each in found]
    _emit(cli, library, {"items": [each._asdict() for each in found]}, lines or ["Nothing found."])


@commands.command("list", "list", 'list --vault "Deck Software" --limit 20')
def list_items(
    cli: Invocation,
    limit: Annotated[
        int | None, typer.Option(min=1, max=_MOST, help="Only the newest so many.")
    ] = None,
    vault: OnlyVault = None,
) -> None:
    """List the vaults' items, newest first."""
    library = Library(cli.project)
    items = library.listings(limit, vault=vault)
    lines = columns([(each.id, each.updated[:10], each.vault, each.title) for each in items])
    _emit(cli, library, {"items": [each._asdict() for each in items]}, lines or ["No items yet."])


@commands.command("show", "show 7e5f0000-…", "show 7e5f0000-… --versions")
def show(
    cli: Invocation,
    item_id: ItemId,
    versions: Annotated[
        bool, typer.Option("--versions", help="Also show a local item's earlier versions.")
    ] = False,
) -> None:
    """Show one item in full."""
    shown = Library(cli.project).show(item_id, versions=versions)
    value: dict[str, object] = shown.item._asdict() | {"vault": shown.vault.name}
    if versions:
        value["versions"] = [
            {"title": each.title, "content": each.content, "updated": each.updated}
            for each in shown.earlier_versions
        ]
    cli.emit(value, _describe(shown))


@commands.command("export", "export vault-backup")
def export(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if needed.")],
    vault: OnlyVault = None,
) -> None:
    """Write every item as a Markdown file."""
    from knowq.vaults.export import export_item

    library, folder = Library(cli.project), cli.here / folder
    paths = library.for_each_item(
        lambda entry, item: export_item(folder, entry.name, item), vault=vault
    )
    lines = [f"Exported {counted(len(paths), 'item')} to {folder}."]
    _emit(cli, library, {"exported": len(paths), "directory": folder.resolve()}, lines)


@commands.command("forget", "forget 7e5f0000-…")
def forget(cli: Invocation, item_id: ItemId) -> None:
    """Erase a local item with its versions. A replay does not bring it back."""
    from knowq.capture.forgetting import forget_item

    item = forget_item(cli.project, item_id)
    cli.emit({"forgotten": item.id}, [f"Forgot {item.id}: {item.title}"])


def _emit(
    cli: Invocation, library: Library, value: dict[str, object], lines: Iterable[str]
) -> None:
    for warning in library.warnings:
        cli.notice(warning)
    cli.emit(value | {"warnings": library.warnings}, lines, needs_attention=bool(library.warnings))


def _describe(shown: Shown) -> Iterator[str]:
    item = shown.item
    yield item.title
    yield ", ".join(filter(None, [item.id, shown.vault.name, item.category, item.updated]))
    yield f"\n{item.content}"
    for number, version in enumerate(shown.earlier_versions, 1):
        yield f"\n--- version {number}, {version.updated} ---\n{version.content}"
