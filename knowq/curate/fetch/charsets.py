"""Decode a page from its bytes, trusting declarations before guesses."""

import codecs
import re
from contextlib import suppress

import charset_normalizer

from knowq.text.decoding import sniff

_IN_HEADER = re.compile(r"charset\s{0,3}=[\s\"']{0,3}([\w.:-]{1,40})", re.IGNORECASE)
_IN_MARKUP = re.compile(
    rb"<(?:meta\b[^<>]{0,200}?charset|\?xml\b[^<>]{0,60}?encoding)\s{0,3}=[\s\"']{0,3}([\w.:-]+)",
    re.IGNORECASE,
)
# Browsers read these labels as their supersets, and so pages rely on it.
_SUPERSETS = {
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
}
# Python also has codecs such as `unicode_escape` and `zlib`, which no page may choose.
_CHARSETS = re.compile(r"utf-(8|16)|cp\d|iso(8859|2022)|gb|big5|euc|shift|koi8|mac|tis")


def decode_page(data: bytes, content_type: str = "") -> str:
    bom, codec = sniff(data)
    if bom or codec != "utf-8":
        return data[len(bom) :].decode(codec, "replace")
    declared = _declared(data, content_type)
    # Valid UTF-8 beyond ASCII is no accident, whereas a wrong declaration often is.
    attempts = [*declared, "utf-8"] if data.isascii() else ["utf-8", *declared]
    for codec in attempts:
        with suppress(UnicodeError):
            return data.decode(codec)
    return data.decode(declared[0] if declared else _guess(data[:100_000]), "replace")


def _declared(data: bytes, content_type: str) -> list[str]:
    labels = _IN_HEADER.findall(content_type)[:1]
    # Markup that can be read as ASCII is not UTF-16, whatever it says.
    in_markup = [label.decode() for label in _IN_MARKUP.findall(data[:16_384])[:1]]
    labels += [label for label in in_markup if "16" not in label]
    found = []
    for label in labels:
        with suppress(LookupError):
            name = codecs.lookup(label.lower().removeprefix("x-").replace("windows-", "cp")).name
            found.append(_SUPERSETS.get(name, name))
    return [name for name in found if _CHARSETS.match(name)]


def _guess(sample: bytes) -> str:
    # Western text has its accented letters mostly one at a time, and guessers misread it.
    runs = re.findall(rb"[\x80-\xff]+", sample)
    if sum(map(len, runs)) < 1.5 * len(runs):
        return "cp1252"
    best = charset_normalizer.from_bytes(sample).best()
    return best.encoding if best else "utf-8"
