"""A project's `.ai-context/`, as the tests fill and inspect it."""

import json
import os
import time
from pathlib import Path

VECTORS = Path(__file__).parents[1] / "vectors" / "digest"
EXPECTED = json.loads((VECTORS / "expected.json").read_text())
TOKEN = "ghp_" + "a1B2c3D4e5" * 4


def entry(summary, *bullets, type="DECISION"):
    return f"[round: 1] [{type}] {summary}\n" + "".join(f"  - {b}\n" for b in bullets) + "\n"


def section(text, name):
    return text.split(f"\n## {name}\n")[1].split("\n## ")[0]


class Context:
    def __init__(self, root):
        self.folder = root / ".ai-context"
        self.buffer = self.folder / "buffer.md"
        self.last_flush = self.folder / ".last-flush-time"
        self.folder.mkdir(exist_ok=True)

    def fill(self, content):
        """Replace the buffer, as if its writer had left a moment ago."""
        self.buffer.write_bytes(content if isinstance(content, bytes) else content.encode())
        os.utime(self.buffer, (time.time() - 5,) * 2)

    def add(self, text):
        with self.buffer.open("a") as file:
            file.write(text)

    @property
    def increments(self):
        return sorted(path for path in self.folder.rglob("*.md") if path != self.buffer)

    @property
    def text(self):
        return "".join(path.read_text() for path in self.increments)

    def count(self, words):
        return self.text.count(words)
