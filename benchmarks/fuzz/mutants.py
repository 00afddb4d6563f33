"""Damaged copies of sample files."""

import random
from collections.abc import Iterator, Sequence

_TOKENS = [bytes([byte]) for byte in b"\0\r\n \t#*-`~[]():<>{}|/.,_&!\"'\\\xff\xe40a"] + [
    *(b"```", b"\n```\n", b"\n```py\n", b"\n~~~~\n", b"\n---\n", b"\n### ", b"\n<<<<<<< a\n"),
    *(b"\n>>>>>>> b\n", b"\xff\xfe", b"eyJ", b"://a:", b"sk-", "：\u0301".encode(), b"\n  - "),
    *(b"\n```md\n", b"\n- ```\n", b"\n- **Target Vault**: a\n", b"\n## a\n", b"\n<!-- a -->\n"),
    *(b"<!--", b"[a](", b"[[", b"~~", b"**", b"a/", b"aB", b"&a ", b"*a ", b"\\ud800", b"\\u0000"),
    *(
        b"<div>",
        b"<sup>",
        b"<li>",
        b"<td>",
        b"<table>",
        b"<a ",
        b"<p>",
        b"<b>",
        b"::",
        b".. ",
        b"=",
    ),
    *("\n\u3000\n".encode(), b"\n\f\n"),
    *(b"&#0;", b"9999-99-99", b"0000-01-01", b"\nStatus: ", b"\nsupersedes ", "İ中²٣".encode()),
]


def mutants(samples: Sequence[bytes], rng: random.Random) -> Iterator[tuple[bytes, bytes, bytes]]:
    """A damaged sample in three pieces. Repeating the middle one probes for quadratic cost."""

    def piece(data: bytes) -> bytes:
        lines = data.splitlines(keepends=True) or [b""]
        line, start = rng.randrange(len(lines)), rng.randrange(len(data) + 1)
        whole_lines = b"".join(lines[line : line + rng.randint(1, 4)])
        return rng.choice(
            [rng.choice(_TOKENS), data[start : start + rng.randint(1, 12)], whole_lines]
        )

    while True:
        data = rng.choice(samples)
        for _ in range(rng.randint(0, 6)):
            at = rng.randrange(len(data) + 1)
            data = data[:at] + piece(rng.choice(samples)) + data[at + rng.choice([0, 0, 1, 30]) :]
        at = rng.randrange(len(data) + 1)
        at = rng.choice([at, data.find(b"\n", at) + 1])
        yield data[:at], b"".join(piece(data) for _ in range(rng.randint(1, 2))) or b" ", data[at:]
