"""Read what people typed out of the chat histories that aider and SpecStory leave in a repository.

They hold names, addresses and tokens. Score on them, but neither commit them nor train on them.
"""

import re
from pathlib import Path

_AIDER_TURN = re.compile(r"(?:^#### .*\n)+", re.MULTILINE)
_SPECSTORY_TURN = re.compile(
    r"^_\*\*User\b[^\n]*\n(.*?)(?=^---\s*^_\*\*|\Z)", re.MULTILINE | re.DOTALL
)


def prompts_in(repository: Path) -> list[str]:
    """Each once, and without slash commands, which a hook never reads."""
    found = []
    for path in sorted(repository.rglob(".aider.chat.history.md")):
        text = path.read_text(errors="replace")
        for turn in _AIDER_TURN.finditer(text):
            # aider ends what was typed with two spaces, and so tells it from a model's heading.
            if turn[0].endswith("  \n"):
                typed = "\n".join(line[5:].rstrip() for line in turn[0].splitlines())
                found.append(re.sub(r"^/(?:ask|code|architect)\s", "", typed))
    for path in sorted(repository.glob("**/.specstory/history/*.md")):
        found += _SPECSTORY_TURN.findall(path.read_text(errors="replace"))
    typed = dict.fromkeys(each.strip() for each in found)
    return [each for each in typed if each not in ("", "<blank>") and not each.startswith("/")]
