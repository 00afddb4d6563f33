"""A flush's result in words: the counts, then what waits, grouped by reason."""

from collections.abc import Iterator, Sequence

from knowq.capture.messages import FlushResult, Remaining, SaveResult
from knowq.text.decoding import counted

_SHOWN = 10

_HEADINGS = {
    "collision": "Key collision",
    "malformed": "Malformed",
    "ambiguous_target": "Ambiguous target",
    "missing_target": "Missing target",
    "unavailable_tool": "Unavailable tool",
    "mcp_failure": "Vault failure",
    "secret": "Likely credential",
}
# By code, else by reason.
_REMEDIES = {
    "collision": "`knowq pending resolve KEY --rekey` gives each change a key of its own.",
    "malformed": "Correct the block in the file, then `knowq flush`.",
    "ambiguous_target": "`knowq pending resolve KEY` with --send, --done or --discard.",
    "missing_target": "Correct its KnowledgeId, or `knowq pending resolve KEY --discard`.",
    "unavailable_tool": "Enable the tool on the server, then `knowq flush`.",
    "mcp_failure": "Once the cause is gone, `knowq flush` again.",
    "secret": "Take it out of the file or, if it is harmless, `knowq pending resolve KEY --send`.",
    "UNRESOLVED_VAULT": "`knowq pending resolve KEY --vault NAME`, or [routing] in knowq.toml.",
    "UNKNOWN_VAULT": "Correct the vault's ID, or `knowq pending resolve KEY --vault NAME`.",
    "NOT_CONNECTED": "Set KNOWZ_API_KEY, then `knowq flush`.",
    "OTHER_ACCOUNT": "Flush again; with deployed workers, give them that account or unset yours.",
    "OUTCOME_UNKNOWN": (
        "Flush again later, or check the vault and "
        "`knowq pending resolve KEY` with --done or --send."
    ),
    "AMEND_FAILED": "`knowq pending resolve KEY --send` asks the server anew.",
    "BEHIND_HELD_BLOCK": "Settle the earlier block first.",
    "SUPERSEDED_TWIN": "`knowq pending resolve KEY` with --supersede, or with --rekey to send it.",
    "MERGE_CONFLICT": "Resolve the conflict in the file, then `knowq flush`.",
}


def describe(result: FlushResult) -> Iterator[str]:
    counts = {
        "created": result.created,
        "amended": result.amended,
        "updated": result.updated,
        "already applied": result.reconciled,
        "migrated": result.migrated,
        "superseded": result.superseded,
        "held": len(result.remaining),
    }
    summary = ", ".join(f"{count:,} {label}" for label, count in counts.items() if count)
    if not summary:
        yield "Nothing to flush."
    else:
        yield f"{'Dry run, nothing changed' if result.dry_run else 'Flush'}: {summary}."
    if len(result.applied) <= _SHOWN:
        for each in result.applied:
            if each.id:
                yield f"  {each.effect} {each.id} in {each.vault}"
    yield from describe_remaining(result.remaining, _SHOWN)
    yield from (f"\n{warning}" for warning in result.warnings)


def describe_save(result: SaveResult) -> Iterator[str]:
    yield from describe(result)
    if result.similar:
        yield "\nThe vaults already say something like it:"
        yield from (f"  {each.id}  {each.title}" for each in result.similar)
        undo = f", and `knowq forget {result.own_id}`" if result.created and result.own_id else ""
        yield f"To keep one item, `knowq amend ID` that one{undo}."


def describe_remaining(remaining: Sequence[Remaining], limit: int | None = None) -> Iterator[str]:
    for reason, heading in _HEADINGS.items():
        if not (held := [each for each in remaining if each.reason == reason]):
            continue
        yield f"\n{heading} ({len(held):,}):"
        for each in held[:limit]:
            yield f"  {each.handle}  {each.title}".rstrip()
            yield f"    {each.code}: {each.detail}"
        if limit and len(held) > limit:
            yield f"  … and {counted(len(held) - limit, 'other')}; `knowq pending` lists them all."
        for remedy in dict.fromkeys(map(remedy_for, held)):
            yield f"  Fix: {remedy}"


def remedy_for(held: Remaining) -> str:
    return _REMEDIES.get(held.code) or _REMEDIES[held.reason]
