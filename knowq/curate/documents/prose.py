"""Markdown or plain text without its markup, so that it can be searched and quoted.

A paragraph or an item is one line. A heading starts with `#`, and a line of a table or of code
with `|`: these can be found, but are not quoted while there are sentences.
"""

import html
import re
from collections.abc import Iterator

from knowq.curate.documents.markdown import by_fences
from knowq.text.front_matter import split_front_matter

_LONGEST_WRAPPED_LINE = 200
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"#{1,6}+ ++(.*)")
_RULE = re.compile(r"[-=|:*_~+ ]{3,}+|\[[^\[\]^]{1,100}+\]: *+\S++(?: \".*)?|:::.*")
_MARKER = re.compile(
    r"(?:> ?+)*+(?:\[!\w++\] *+)?(?P<item>(?:[-*+•]|\d{1,3}[.)]) ++(?:\[[ x]\] )?)?"
)
_TAGS = (
    "a|abbr|b|br|center|code|d[dlt]|details|div|em|fig(?:ure|caption)|font|h[1-6r]|i|img|kbd|li"
    "|mark|[ou]l|p|picture|pre|small|source|span|strong|su[bp]|summary|t(?:able|body|head|[dhr])|u"
)
_INLINE = re.compile(
    r"(?P<ticks>``?+)(?P<code>[^`]{1,500}+)(?P=ticks)|\\(?P<escaped>[!-/:-@\[-`{-~])"
    r"|~~[^~]{1,500}+~~|<(?:s|del)>[^<]{0,500}+</(?:s|del)>| ?\[\^[\w.*-]{0,40}+\]:?"
    r"|!\[[^\[\]]{0,300}+\]\([^()]{0,500}+\)| ?\{#[\w-]{1,100}+\}"
    r"|\[(?P<label>(?:[^\[\]]|\[[^\[\]]{0,300}+\]){1,500}+)\]"
    r"(?:\((?:[^()]|\([^()]{0,100}+\)){0,500}+\)|\[(?:\D[^\[\]]{0,100}+)?\])"
    r"|(?<![\w*])(?P<stars>\*{1,3}+)(?P<strong>[^\s*][^*]{0,500}+)(?<!\s)(?P=stars)(?![\w*])"
    r"|(?<!\w)_(?P<emphasis>[^\s_][^_]{0,500}+)_(?!\w)|<(?P<address>https?://[^\s<>]{1,500}+)>"
    rf"|(?P<tag></?(?:{_TAGS})(?:\s[^<>]{{0,500}}+)?/?>)|(?P<entity>&#?\w{{2,8}}+;)"
)
_SIGN = re.compile(r"[`\\~<\[{*_&]")
_FOR_TAGS = {"<sup>": "^", "<sub>": "_", "<br>": " ", "<br/>": " ", "<br />": " ", "<td>": " "}


def prose_of(text: str) -> str:
    front, body = split_front_matter(text.replace("\xa0", " "))
    blocks = [front.text("description", "summary")] if front else []
    for is_code, part in by_fences(body):
        if is_code:
            lines = (" ".join(line.split()) for line in part.split("\n")[1:])
            blocks.append("\n".join(f"| {line}" for line in lines if line.strip("`~")))
        else:
            for block in re.split(r"\n\s*\n", _COMMENT.sub("", part)):
                blocks.append("\n".join(filter(None, _lines(block))))
    return "\n\n".join(filter(None, blocks))


def without_markup(line: str) -> str:
    return " ".join((_INLINE.sub(_plain, line) if _SIGN.search(line) else line).split())


def _lines(block: str) -> Iterator[str]:
    lines = [line.strip() for line in block.split("\n")]
    # Text from a web page has a line for each paragraph, with no blank line between them.
    is_wrapped = all(len(line) <= _LONGEST_WRAPPED_LINE for line in lines)
    sign, words = "", list[str]()
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        marker = _MARKER.match(line)
        if _RULE.fullmatch(line) or not marker:
            continue
        start, line = "- " if marker["item"] else "", line[marker.end() :]
        if heading := _HEADING.match(line):
            start, line = "# ", heading[1].rstrip("# ")
        elif not words and re.fullmatch("={3,}+|-{3,}+", below):
            start = "# "
        elif line.startswith("|"):
            start, line = "| ", line.strip("| ")
        if start or sign in ("# ", "| ") or not (is_wrapped or line[:1].islower()):
            yield _joined(sign, words)
            sign, words = start, []
        words.append(line)
    yield _joined(sign, words)


def _joined(sign: str, lines: list[str]) -> str:
    text = without_markup(" ".join(lines))
    return text and sign + text


def _plain(found: re.Match[str]) -> str:
    if inner := found["label"] or found["strong"] or found["emphasis"]:
        return _INLINE.sub(_plain, inner)
    if found["entity"]:
        return html.unescape(found["entity"])
    return found["code"] or found["escaped"] or found["address"] or _FOR_TAGS.get(found[0], "")
