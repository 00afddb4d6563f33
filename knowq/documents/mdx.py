"""MDX as Markdown: components are dropped, and the text between their tags is kept."""

import re
from itertools import groupby

from knowq.documents.markdown import fenced_lines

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


def without_components(body: str) -> str:
    # To Markdown, a fence right below a tag would be part of a block of HTML.
    code = fenced_lines(re.sub(r"^([ \t]*+)<", r"\1", body, flags=re.MULTILINE))
    runs = groupby(enumerate(body.split("\n")), lambda line: line[0] in code)
    parts = ((is_code, "".join(f"{line}\n" for _, line in run)) for is_code, run in runs)
    text = "".join(part if is_code else _without_script(part) for is_code, part in parts)
    return re.sub(r"\n(?:[ \t]*+\n){2,}+", "\n\n", text).strip() + "\n"


def _without_script(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        caption = _CAPTION.search(found["attributes"] or "")
        return found["code"] or (f"{caption[1]}\n\n" if caption else "")

    text = _SCRIPT.sub(lambda found: "" if _SCRIPT_START.match(found[0]) else found[0], text)
    return _JSX.sub(kept, text)
