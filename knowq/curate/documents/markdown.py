"""Markdown, MDX and plain text. The other readers turn their formats into Markdown too."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from knowq.text.dates import read_date
from knowq.text.front_matter import FrontMatter, split_front_matter
from knowq.text.markdown import closes, split_fence
from knowq.vaults.headers import read_header

DATE_FIELDS = ("updated", "last_updated", "lastupdated", "lastmod", "modified", "revdate", "date")
"""The later ones are used only without the earlier."""

_LONGEST_TITLE = 300
_SCRIPT = re.compile(r"^(?:import|export) (?=[\w{*'\"])(?:.++\n?)++", re.MULTILINE)
_SCRIPT_START = re.compile(
    r"import (?:[{*'\"]|[\w, ]++(?:\{|(?<=from )))|export (?:const|let|var|default|function|\{)"
)
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,2000}+\}){0,2000}+\}){0,2000}+\}"
_JSX = re.compile(
    r"(?P<code>`[^`\n]{1,500}+`)|\{/\*(?:[^*{]|\*(?!/)){0,5000}+\*/\}|\{' '\}|^[ \t]*+:::+\w*+"
    r"|</?(?!su[bp]>|s>|del>)(?:[A-Za-z][\w.-]*+(?=[\s/>]))?(?P<attributes>"
    rf"(?:\s++[\w:-]++(?:=(?:\"[^\"]{{0,2000}}+\"|'[^']{{0,2000}}+'|{_BRACES}))?){{0,50}}+)\s*+/?>",
    re.MULTILINE,
)
_CAPTION = re.compile(r"\s(?:title|label)=[\"']([^\"'\n]++)")


class Converted(NamedTuple):
    text: str
    title: str = ""
    date: str = ""
    """As YYYY-MM-DD."""


def read_markdown(text: str) -> Converted:
    """The text stays as it is. Without a heading, a short first line is its title."""
    front, body = split_front_matter(text)
    front = front or FrontMatter()
    header = read_header(front, body)
    dates = (*map(front.text, (*DATE_FIELDS, "pubdate", "published")), header.date)
    return Converted(text, header.title or opening_line(body), first_date(*dates))


def opening_line(text: str) -> str:
    """If it could be a title."""
    first = text.lstrip().partition("\n")[0].strip("# \t")
    return first if first[:1].isalnum() and len(first) <= _LONGEST_TITLE else ""


def read_mdx(text: str) -> Converted:
    """Components are dropped, and the text between their tags is kept."""
    front, body = split_front_matter(text)
    body = "".join(part if is_code else _without_script(part) for is_code, part in by_fences(body))
    whole = read_markdown(f"---\n{front.lines}---\n{body}" if front else body)
    opening = [f"# {front.text('title')}", front.text("description")] if front else []
    return whole._replace(text=tidy([*(f"{line}\n" for line in opening if line != "# "), body]))


def by_fences(text: str) -> Iterator[tuple[bool, str]]:
    """Runs of whole lines, each with whether it is a fenced block."""
    fence, lines = "", list[str]()
    for line in text.split("\n"):
        found = split_fence(line)
        if found and not fence:
            yield False, "".join(lines)
            fence, lines = found[0], [f"{line}\n"]
            continue
        lines.append(f"{line}\n")
        if found and closes(fence, line):
            yield True, "".join(lines)
            fence, lines = "", []
    yield bool(fence), "".join(lines)


def fenced(lines: list[str]) -> list[str]:
    margin = min((len(line) - len(line.lstrip()) for line in lines if line.strip()), default=0)
    code = "\n".join(line[margin:] for line in lines).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("```+", code))])
    return ["", fence, code, fence, ""] if code else []


def tidy(lines: list[str]) -> str:
    return re.sub(r"\n(?:[ \t]*+\n){2,}+", "\n\n", "\n".join(lines)).strip() + "\n"


def first_date(*texts: str) -> str:
    return next(filter(None, map(read_date, texts)), "")[:10]


def _without_script(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        caption = _CAPTION.search(found["attributes"] or "")
        return found["code"] or (f"{caption[1]}\n\n" if caption else "")

    text = _SCRIPT.sub(lambda found: "" if _SCRIPT_START.match(found[0]) else found[0], text)
    return _JSX.sub(kept, text)
