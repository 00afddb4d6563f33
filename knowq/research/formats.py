"""How the pipeline's other tools spell JSON and one-line text."""

import json
import re
import unicodedata
from pathlib import Path
from typing import Any

from pydantic import model_validator

from knowq.jobs.messages import Message
from knowq.system.files import write_atomically
from knowq.text.decoding import MB

SCHEMA_VERSION = "0.1.0"
DATA_LIMIT = 200 * MB
"""For the files that grow with use: batches, candidates, cache entries and metrics."""

_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ł": "l"})
_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")


class WithFallbacks(Message):
    """For another tool's file, in which null stands for the default."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Any) -> Any:
        if isinstance(fields, dict):
            return {name: value for name, value in fields.items() if value is not None}
        return fields


def as_json(value: object, indent: int | None = 2) -> bytes:
    text = json.dumps(value, indent=indent, ensure_ascii=False) + "\n"
    # A lone surrogate that another tool escaped is written back as that escape.
    return text.encode("utf-8", "backslashreplace")


def write_json(path: Path, value: object, *, durable: bool = True) -> None:
    write_atomically(path, as_json(value), durable=durable)


def one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def transliterate(text: str) -> str:
    """Lower case, with umlauts spelled out and other accents dropped."""
    return without_accents(unicodedata.normalize("NFC", text.lower()).translate(_UMLAUTS))


def without_accents(text: str) -> str:
    if text.isascii():
        return text
    apart = unicodedata.normalize("NFD", text)
    accents = [ord(character) for character in set(apart) if unicodedata.combining(character)]
    return apart.translate(dict.fromkeys(accents)) if accents else apart


def slug(text: str, length: int = 80) -> str:
    return "-".join(re.findall(r"[^\W_]+", transliterate(text)))[:length].strip("-")
