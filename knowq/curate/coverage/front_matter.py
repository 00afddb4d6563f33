"""A wiki page's front matter, read line by line as the pipeline reads it: this is not YAML."""

import json
import re
from itertools import islice

_MAX_CLAIMS = 8


def front_matter(page: str) -> list[str]:
    """The lines between the rules. The first rule must open the file, with no BOM before it."""
    lines = page.split("\n")
    if lines[0].rstrip() == "---":
        for end in range(1, len(lines)):
            if lines[end].rstrip() == "---":
                return lines[1:end]
    return []


def value(lines: list[str], key: str) -> str:
    """The first non-empty value of an unindented key."""
    prefix = f"{key}:"
    values = (_scalar(line[len(prefix) :]) for line in lines if line.startswith(prefix))
    return next(filter(None, values), "")


def tags(lines: list[str]) -> list[str]:
    for line in lines:
        if line.startswith("tags:") and (found := re.fullmatch(r"\[(.*)\]", line[5:].strip())):
            return [_unquoted(tag.strip()) for tag in found[1].split(",")]
    return []


def claims(lines: list[str], key: str) -> list[str]:
    """The texts of the first claims. One with no single-line text still takes a place."""
    heading = f"{key}:"
    start = next((n for n, line in enumerate(lines) if line.rstrip() == heading), len(lines))
    texts: list[str] = []
    for line in islice(lines, start + 1, None):
        field = line.strip()
        if field == "-" or field.startswith("- "):
            if len(texts) == _MAX_CLAIMS:
                break
            texts.append("")
            field = field[1:].lstrip()
        elif field and line[0] not in " \t":
            break
        if texts and field.startswith("text:") and not field[5:].lstrip().startswith(("|", ">")):
            texts[-1] = _scalar(field[5:])
    return texts


def _scalar(written: str) -> str:
    written = written.strip()
    if written.startswith(('"', "'")):
        return _unquoted(written)
    return written.partition(" #")[0].rstrip()


def _unquoted(written: str) -> str:
    if len(written) < 2 or written[0] != written[-1] or written[0] not in "\"'":
        return written
    if written[0] == "'":
        return written[1:-1].replace("''", "'")
    try:
        return str(json.loads(written))
    except ValueError:
        return re.sub(r'\\(["\\])', r"\1", written[1:-1])
