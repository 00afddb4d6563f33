"""Bytes as text: UTF-8, or what a byte-order mark says. No encoding is guessed."""

import os
import re
import stat
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from w3lib.encoding import read_bom

from knowq.system.errors import KnowqError

MB = 1024 * 1024
CONFIG_LIMIT = 10 * MB

_SAVE_AS_UTF8 = "Save the file as UTF-8 and run the command again."
_EIGHT_BIT_LINE = re.compile(rb"(?<=[\0\n])[^\0-\x08\n-\x1f]{12,}+(?=\r?\n(?!\0)|\Z)")


class TextFile(NamedTuple):
    """A file's text, line ends untouched. `encode(text)` gives back the very same bytes."""

    text: str = ""
    codec: str = "utf-8"
    bom: bytes = b""

    @property
    def newline(self) -> str:
        first = re.search(r"\r\n|\r|\n", self.text)
        return first[0] if first else "\n"

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, _lossless(self.codec))

    def encode_addition(self, text: str) -> bytes:
        """New LF text in this file's encoding and line ends."""
        return text.replace("\n", self.newline).encode(self.codec, _lossless(self.codec))


def decode(data: bytes, path: Path | str) -> TextFile:
    """Decode without losing a byte: what is not valid survives as lone surrogates."""
    bom, codec = sniff(data)
    body = data[len(bom) :]
    if codec != "utf-8" and (len(body) % 2 or _has_utf8_line(data)):
        raise KnowqError(
            f"{path} starts as UTF-16, but text in another encoding was added to it.",
            "Convert both parts to UTF-8 and run the command again.",
        )
    return TextFile(body.decode(codec, _lossless(codec)), codec, bom)


def sniff(data: bytes) -> tuple[bytes, str]:
    """The byte-order mark (or b"") and the codec that `data` starts with."""
    codec, bom = read_bom(data)
    return (bom, codec) if bom and codec else (b"", "utf-8")


def read_bytes(path: Path, limit: int) -> bytes:
    """Read a regular file, refusing one over `limit` before reading any of it."""
    # Non-blocking, so that a named pipe in a file's place cannot hang us.
    with FileIO(path, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise KnowqError(f"{path} is not a regular file.", "Replace it with a text file.")
        if status.st_size > limit:
            raise KnowqError(
                f"{path} is {status.st_size / MB:.1f} MB, over the limit of {limit / MB:g} MB.",
                "Nothing was changed. Move part of it to another file and run the command again.",
            )
        return file.readall()


def read_text(path: Path, limit: int = CONFIG_LIMIT) -> str:
    """Text with LF line ends, for files that knowq only reads. A missing file raises OSError."""
    return text_of(read_bytes(path, limit), path)


def text_of(data: bytes, path: Path) -> str:
    """With LF line ends. Bytes that do not decode raise an error that names the file."""
    text = to_lf(decode(data, path).text)
    require_readable(text, path)
    return text


def require_readable(text: str, path: Path | str) -> None:
    if (offset := first_unreadable(text)) is not None:
        line = to_lf(text[:offset]).count("\n") + 1
        cause = "the text is not UTF-8 or UTF-16 with a byte-order mark"
        cause += ", or it holds a NUL character" * (text[offset] == "\0")
        raise KnowqError(f"{path}, line {line}: {cause}.", _SAVE_AS_UTF8)


def first_unreadable(text: str) -> int | None:
    """Where `decode` first met bytes of another encoding, if it did."""
    before_nul = text.partition("\0")[0]
    try:
        before_nul.encode()
    except UnicodeEncodeError as error:
        return error.start
    return len(before_nul) if before_nul != text else None


def to_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def encodable(text: str) -> str:
    """With `?` for each byte that did not decode, since no JSON or database takes those."""
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Make text inert for a terminal: control characters are shown, not obeyed."""
    return re.sub(
        "[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]",
        lambda found: found[0].encode("unicode_escape").decode(),
        text.replace("\r\n", "\n"),
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _lossless(codec: str) -> str:
    return "surrogateescape" if codec == "utf-8" else "surrogatepass"


def _has_utf8_line(utf16: bytes) -> bool:
    """As `echo >>` adds one. It would decode, as Chinese letters, and so be lost in silence."""
    lines = (line.decode(errors="replace") for line in _EIGHT_BIT_LINE.findall(utf16))
    return any(" " in line and "\ufffd" not in line for line in lines)
