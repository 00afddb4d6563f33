"""Write any payload into a block so that it reads back exactly, and never as another block.

The queue format has no escaping. Ordinary text is written as it is, for other tools to read;
anything else is marked with a `Payload Encoding` field.
"""

import json
import re

from knowq.capture.queue.fields import BODY_LABELS, STEERING_LABELS
from knowq.text.lines import is_rule, split_field

_STRUCTURE = re.compile(r"[ \t]*+(?:###|<!-- knowq|<{7}|>{7})|.*(?:```|~~~)")
_FRAGILE = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff]|[^\S\n]$", re.MULTILINE)


def encode_payload(payload: str) -> tuple[str, str]:
    """The encoding's name ("" for none) and the text to write."""
    if _FRAGILE.search(payload):  # Editors and git change line ends and trailing spaces.
        text = json.dumps(payload, ensure_ascii=False)
        return "json", _FRAGILE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    lines = payload.split("\n")
    if lines[0] and lines[-1] and not any(map(_is_structural, lines)):
        return "", payload
    return "quoted", "\n".join(f"> {line}" if line else ">" for line in lines)


def decode_payload(encoding: str, body: str) -> str:
    """Raises ValueError if `body` is not in that encoding."""
    if not encoding:
        return body
    lines = body.split("\n")
    if encoding == "quoted" and all(line.startswith(">") for line in lines):
        return "\n".join(line[1:].removeprefix(" ") for line in lines)
    if encoding == "json" and body.startswith('"'):
        payload: str = json.loads(body)
        payload.encode()  # A lone surrogate raises a ValueError too.
        return payload
    raise ValueError(encoding)


def _is_structural(line: str) -> bool:
    label = (split_field(line) or ("",))[0]
    is_field = label in BODY_LABELS or label in STEERING_LABELS
    return is_field or bool(_STRUCTURE.match(line)) or is_rule(line)
