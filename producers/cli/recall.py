"""`knowq search`, `why`, `list`, `index`, `show`, `export` and `serve`."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from knowq.aging.messages import (
    Commit,
    FoundItem,
    MissingVault,
    Record,
    ShownItem,
    Warned,
    WhyResult,
)
from knowq.documents import worded
from knowq.system.errors import UsageError
from knowq.text.decoding import counted
from producers.cli.command import (
    Commands,
    Limit,
    NoWait,
    Port,
    RecordId,
    Timeout,
    whole_number,
)
from producers.cli.invocation import NEEDS_ATTENTION, Invocation, columns

if TYPE_CHECKING:
    from knowq.vaults.export import ExportResult

commands = Commands()

_HASH_DIGITS, _COMMIT_LINES, _NEAREST = 10, 12, 3

OnlyVault = Annotated[str | None, typer.Option("--vault", help="Only this vault.")]
OnlyKind = Annotated[
    str | None, typer.Option("--kind", help="Only item, note, rule, commit or source.")
]
OnlyFile = Annotated[
    str | None,
    typer.Option("--file", metavar="PATH", help="Only what names this file or a folder above it."),
]
OnlyCategory = Annotated[str | None, typer.Option(help="Only the records of this category.")]
OnlyStatus = Annotated[str | None, typer.Option(help="Such as current, superseded or stale.")]
Since = Annotated[
    str | None,
    typer.Option(metavar="DATE", help="Only from this day on: 2026-03-02, or 10d, 2w or 6m ago."),
]


@commands.command(
    "search",
    'search "why do refunds take a week?"',
    "search 超时 --exact --limit 3 --json",
    "search --file billing/refunds.py",
)
def search(
    cli: Invocation,
    query: Annotated[
        list[str] | None, typer.Argument(metavar="QUERY", help="A question, or a few words.")
    ] = None,
    limit: Limit = 10,
    vault: OnlyVault = None,
    kind: OnlyKind = None,
    file: OnlyFile = None,
    category: OnlyCategory = None,
    status: OnlyStatus = None,
    since: Since = None,
    project: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this linked project, or . for none.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Every word must occur.")] = False,
) -> None:
    """Search the project's vaults, notes and commits, by words and by meaning."""
    if not query and file is None:
        raise UsageError("There is nothing to search for.", "Give a QUERY, or --file PATH.")
    words = " ".join(query or ())
    found = cli.knowq.search(
        words,
        limit=limit,
        vault=vault,
        kind=kind,
        file=file,
        category=category,
        status=status,
        since=since,
        project=project,
        exact=exact,
    )
    records = [*map(describe_found, found.items)]
    if found.only_commits_answer and records:  # They must not bury the answer.
        nearest = (f"  {_titled(each)}, {each.id}" for each in found.items[:_NEAREST])
        records = ["No record is likely to answer. The nearest are:", *nearest]
    lines = _below(records, map(describe_found, found.commits))
    doubt = ["These are weak matches: none is likely to answer.\n"] * found.weak
    _emit(cli, found, [*doubt, *lines] if lines else ["Nothing found."])
    if found.awaits_meanings:
        cli.notice("Some texts can be found only by their words so far. Try `knowq index` first.")


@commands.command("why", "why billing/refunds.py:42", "why billing/refunds.py:40-60", "why billing")
def why(
    cli: Invocation,
    path: Annotated[
        str, typer.Argument(metavar="PATH[:LINE[-LINE]]", help="A file, its lines, or a folder.")
    ],
    limit: Limit = 10,
) -> None:
    """Show the records on a file, and the commits that gave its lines their meaning."""
    found = cli.knowq.why(path, limit=limit)
    _emit(cli, found, describe_why(found))


@commands.command(
    "list", "list", 'list --vault "Deck Software" --limit 20', "list --category constraint"
)
def list_items(
    cli: Invocation,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", parser=whole_number(), help="Only the newest so many."),
    ] = None,
    vault: OnlyVault = None,
    kind: OnlyKind = None,
    category: OnlyCategory = None,
    file: OnlyFile = None,
    status: OnlyStatus = None,
    since: Since = None,
) -> None:
    """List the vaults' items, newest first."""
    listed = cli.knowq.list(
        limit=limit,
        vault=vault,
        kind=kind,
        category=category,
        file=file,
        status=status,
        since=since,
    )
    rows = [(each.id, each.updated[:10], each.vault, _titled(each)) for each in listed.items]
    is_plain = not (kind or category or file or status or since)
    nothing = "No items yet." if is_plain else "Nothing found."
    if is_plain and not (rows or vault) and cli.knowq.list(kind="note", limit=1).items:
        nothing += " This project has notes: `knowq list --kind note` lists them."
    _emit(cli, listed, columns(rows) or [nothing])


@commands.command("index", "index", "index --rebuild")
def index(
    cli: Invocation,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Make it anew.")] = False,
    no_wait: NoWait = False,
    timeout: Timeout = None,
) -> None:
    """Bring the search index up to date, fetching the model if need be."""
    from knowq.index.messages import describe

    cli.emit_result(cli.knowq.index(rebuild=rebuild, no_wait=no_wait, timeout=timeout), describe)


@commands.command("show", "show 7e5f", "show 7e5f0000-… --versions")
def show(
    cli: Invocation,
    item_id: RecordId,
    versions: Annotated[
        bool, typer.Option("--versions", help="Also show an item's earlier versions.")
    ] = False,
) -> None:
    """Show a record, a source or a commit in full."""
    try:
        item = cli.knowq.show(item_id, versions=versions)
    except MissingVault as error:
        cli.fail(error, NEEDS_ATTENTION)
        return
    cli.notice(*item.warnings)
    fields = item.model_dump(exclude=None if versions else {"versions"})
    cli.emit(fields, _describe(item), needs_attention=item.lacks_a_vault)


@commands.command("export", "export vault-backup", "export public --html")
def export(
    cli: Invocation,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Created if needed.")],
    vault: OnlyVault = None,
    html: Annotated[
        bool, typer.Option("--html", help="Write the shared records as a static site instead.")
    ] = False,
) -> None:
    """Write every item as a Markdown file, or the shared records as a site."""
    done = cli.knowq.export(folder, vault=vault, html=html)
    what = counted(done.exported, "shared record" if html else "item")
    lines = [f"Exported {what} to {done.directory / 'index.html' if html else done.directory}."]
    _emit(cli, done, [*lines, *(f"Removed the outdated {path}" for path in done.removed)])


@commands.command("serve", "serve", "serve --port 8420 --no-open")
def serve(
    cli: Invocation,
    port: Port = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
) -> None:
    """Search, read and review the team's knowledge in your browser."""
    from producers.web.server import serve

    def announce(url: str) -> None:
        lines = [f"The page is at {url}", "That address logs you in. Ctrl-C stops it."]
        cli.emit_line({"url": url}, lines)

    serve(cli.project.root, port, announce, opens=not no_open)


def _emit(cli: Invocation, result: "Warned | ExportResult", lines: Iterable[str]) -> None:
    cli.notice(*result.warnings)
    cli.emit(result, lines, needs_attention=result.lacks_a_vault)


def describe_why(found: WhyResult) -> list[str]:
    lines = _below(map(describe_found, found.records), map(_describe_commit, found.commits))
    return lines or [f"Nothing is known about {found.path}."]


def _below(records: Iterable[str], commits: Iterable[str]) -> list[str]:
    above, below = list(records), list(commits)
    return [*above, *["\nCommits:" if above else "Commits:"] * bool(below), *below]


def _describe_commit(commit: Commit) -> str:
    text = commit.content.splitlines() if commit.content != commit.title else []
    if len(text) > _COMMIT_LINES:
        text[_COMMIT_LINES:] = [f"… `knowq show {commit.id[:_HASH_DIGITS]}` has the rest."]
    title = commit.title + " (reverted)" * bool(commit.superseded_by)
    lines = [title, *text, f"{commit.id[:_HASH_DIGITS]}, {commit.date}, {commit.author}"]
    lines += (f"Reverted by {each[:_HASH_DIGITS]}" for each in commit.superseded_by)
    return "\n  ".join(filter(str.strip, lines))


def describe_found(found: FoundItem) -> str:
    if found.kind == "commit":
        return _describe_commit(Commit(**dict(found), content=found.snippet))
    place = ", ".join(filter(None, [f"{found.id} in {found.vault}", found.date]))
    lines = [_titled(found), *([found.snippet] if found.snippet != found.title else []), place]
    lines += [found.url] if found.url else []
    lines += [f"Superseded by {', '.join(found.superseded_by)}"] * bool(found.superseded_by)
    is_news = found.status == "current" != found.standing
    return "\n  ".join([*lines, *[found.standing[0].upper() + found.standing[1:]] * is_news])


def _titled(record: Record) -> str:
    words = ["contested"] * bool(record.contested_by) + ["stale"] * record.stale
    words += [worded(record.status, record.status_word)] * (record.status != "current")
    words += [f"from the project {record.project}"] if record.project else []
    return f"{record.title} ({', '.join(words)})" if words else record.title


def _describe(item: ShownItem) -> Iterator[str]:
    yield _titled(item)
    yield ", ".join(filter(None, [item.id, item.vault, item.category, item.updated]))
    yield from filter(None, [item.source if item.kind in ("source", "rule") else item.path])
    yield from _describe_standing(item)
    yield f"\n{item.content}"
    for number, version in enumerate(item.versions or (), 1):
        yield f"\n--- version {number}, {version.updated} ---\n{version.content}"


def _describe_standing(item: ShownItem) -> Iterator[str]:
    for other in item.related:
        if other.id in item.supersedes:
            yield f"Supersedes: {other.title} ({other.id})"
        elif other.id in item.contested_by:
            yield f"Contested by: {other.title} ({other.id})"
        else:
            again = "" if other.status == "current" else f", itself {other.status}"
            verb = "Reverted" if item.kind == "commit" else "Superseded"
            yield f"{verb} by: {other.title} ({other.id}){again}"
    if item.author:
        yield f"{'Written' if item.kind == 'commit' else 'Recorded'} by {item.author}"
    if item.verified:
        yield f"Verified by {item.verified.by} on {item.verified.at[:10]}"
    earlier = {new: f" (was {old})" for old, new in item.renamed.items()}
    files = [path + earlier.get(path, "") + " (gone)" * (path in item.gone) for path in item.files]
    if files:
        yield f"Files: {', '.join(files)}"
    if (count := item.commits_since) is not None:
        commits = f"{counted(count, 'commit')} {'have' if count > 1 else 'has'}"
        since = "verified" if item.verified else "written"
        yield f"{commits if count else 'No commit has'} changed its files since it was {since}."
