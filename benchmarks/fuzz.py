"""Fuzz knowq's own parsers under a time and a memory cap: no crash, hang or quadratic input.

python -m benchmarks.fuzz [--seed N] [--seconds N]
"""

import argparse
import random
import resource
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from benchmarks import harness
from knowq.capture.queue.blocks import parse_queue
from knowq.capture.triage import group_blocks, hold_secrets
from knowq.curate.coverage import front_matter
from knowq.curate.coverage.tokens import tokenize
from knowq.increments import buffer
from knowq.increments.mentions import mentioned_files
from knowq.system.errors import KnowqError
from knowq.text.decoding import decode, to_lf
from knowq.vaults.vault_file import parse_vaults

_VECTORS = harness.ROOT / "tests" / "vectors"
_MEMORY_CAP = 2048 * harness.MB
_TIME_CAP_SECONDS = 10
_SMALL, _GROWTH = 20_000, 8
_SUSPECT_RATIO = 3 * _GROWTH  # Linear growth gives 8, quadratic 64.
_TOKENS = [bytes([byte]) for byte in b"\0\r\n \t#*-`~[]:<>\"'\\\xff\xe4"] + [
    *(b"```", b"\n```\n", b"\n```py\n", b"\n~~~~\n", b"\n---\n", b"\n### ", b"\n<<<<<<< a\n"),
    *(b"\n>>>>>>> b\n", b"\xff\xfe", b"eyJ", b"://a:", b"sk-", "：\u0301".encode(), b"\n  - "),
    *(b"\n```md\n", b"\n- ```\n", b"\n- **Target Vault**: a\n", b"\n## a\n", b"\n<!-- a -->\n"),
]


def read_queue(text: str) -> None:
    triage = group_blocks({"queue": parse_queue(text).blocks})
    hold_secrets(triage)
    for group in triage.groups:
        if group.hold:
            group.remaining(group.hold).model_dump_json()


def read_buffer(text: str) -> None:
    for entry in buffer.parse(text).sorted_out()[0]:
        assert entry.id
        mentioned_files(entry.text)


def read_page(text: str) -> None:
    lines = front_matter.front_matter(to_lf(text))
    claims = front_matter.claims(lines, "pre_extracted_claims")
    tokenize(" ".join([front_matter.value(lines, "title"), *front_matter.tags(lines), *claims]))


PARSERS: dict[str, tuple[Callable[[str], object], str]] = {
    "queue": (read_queue, "capture/queues/*.md"),
    "vault file": (lambda text: parse_vaults(to_lf(text)), "capture/vaults/*.md"),
    "buffer": (read_buffer, "digest/*.md"),
    "front matter": (read_page, "curate/coverage/kb/wiki/**/*.md"),
}


def mutants(name: str, rng: random.Random) -> Iterator[tuple[bytes, bytes, bytes]]:
    """A damaged sample in three pieces. Repeating the middle one probes for quadratic cost."""
    samples = [path.read_bytes() for path in sorted(_VECTORS.glob(PARSERS[name][1]))]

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


def feed(name: str, data: bytes) -> float:
    """CPU seconds for one input. A refusal with a clear message is no crash."""
    began = time.process_time()
    with suppress(KnowqError):
        PARSERS[name][0](decode(data, Path(name)).text)
    return time.process_time() - began


def _growth(name: str, head: bytes, middle: bytes, tail: bytes) -> float:
    def cost(size: int) -> float:
        return feed(name, head + middle * (size // len(middle)) + tail)

    def ratio() -> float:
        return cost(_SMALL * _GROWTH) / max(cost(_SMALL), 0.002)

    first = ratio()
    return first if first < _SUSPECT_RATIO else min(first, ratio(), ratio())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=30, help="for each parser")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_CAP, _MEMORY_CAP))
    signal.signal(signal.SIGALRM, signal.default_int_handler)

    failures = 0
    for name in PARSERS:
        deadline, tried, worst = time.monotonic() + options.seconds, 0, 0.0
        for head, middle, tail in mutants(name, random.Random(options.seed)):
            if time.monotonic() > deadline:
                break
            tried += 1
            signal.alarm(_TIME_CAP_SECONDS)
            try:
                feed(name, head + middle + tail)
                growth = _growth(name, head, middle, tail) if tried % 10 == 0 else 0
                worst = max(worst, growth)
                assert growth < _SUSPECT_RATIO, f"{growth:.0f}x the time"
            except (Exception, KeyboardInterrupt) as error:
                failures += 1
                print(f"{name}: {error!r} on {middle!r} after {head[-80:]!r}")
            signal.alarm(0)
        print(f"{name:13}{tried:7,} inputs; {_GROWTH}x the size took at most {worst:.0f}x the time")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
