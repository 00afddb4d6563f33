"""A digest's result in words. One that had nothing to do says nothing."""

from collections.abc import Iterator

from knowq.digest.messages import DigestResult, Held
from knowq.text.decoding import counted

_MOST_FILES = 8
_NOUNS = {"ARCHITECTURE": "architecture note", "EXTERNAL": "external dependency"}
_PLURALS = {"EXTERNAL": "external dependencies"}


def describe(result: DigestResult) -> Iterator[str]:
    yield from _increment(result)
    cleared = "would be cleared" if result.dry_run else "cleared"
    if result.repeats:
        yield f"{counted(result.repeats, 'repeated note')} {cleared}, not written twice."
    if result.untracked:
        yield (
            f"Staged the removal of {' and '.join(result.untracked)} from git, where a merge could "
            "tear notes. Commit that; the files stay on disk."
        )
    by_reason: dict[str, list[str]] = {}
    for each in result.not_staged:
        by_reason.setdefault(each.reason, []).append(each.path)
    for reason, paths in by_reason.items():
        yield f"Not staged, because {reason}: {', '.join(paths)}"
    if result.amended:
        yield f"Amended the last commit, which is now {result.amended[:12]}."
    if result.not_amended:
        yield f"Not amended: {result.not_amended}."
    yield from map(_warning, result.held)


def _increment(result: DigestResult) -> Iterator[str]:
    if result.increment is None:
        return
    verb = "extended" if result.appended else "written"
    path = "/".join(result.increment.parts[-3:])
    yield f"+ 1 increment {'would be ' if result.dry_run else ''}{verb} → {path}"
    yield "  - " + ", ".join(
        counted(count, _NOUNS.get(name, name.lower()), _PLURALS.get(name, ""))
        for name, count in result.types.items()
    )
    yield f"  - confidence: {result.confidence}, status: unverified"
    more = " and more" if len(result.affected_files) > _MOST_FILES else ""
    yield f"  - affected files: {', '.join(result.affected_files[:_MOST_FILES])}{more}"


def _warning(held: Held) -> str:
    where = f"Warning: the note at .ai-context/buffer.md, line {held.line}, stays in the buffer"
    if held.reason == "secret":
        return f"{where}: it holds a likely credential ({held.detail}). Remove that, then digest."
    return f"{where}: it is {held.detail}. Save the file as UTF-8, then digest."
