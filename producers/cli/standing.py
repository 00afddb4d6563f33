"""Word what `show` knows of a record's standing."""

from collections.abc import Iterator

from knowq.aging.messages import ShownItem
from knowq.text.decoding import counted


def describe_standing(item: ShownItem) -> Iterator[str]:
    for other in item.related:
        if other.id in item.supersedes:
            yield f"Supersedes: {other.title} ({other.id})"
        else:
            again = "" if other.status == "current" else f", itself {other.status}"
            yield f"Superseded by: {other.title} ({other.id}){again}"
    if item.author:
        yield f"Recorded by {item.author}"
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
