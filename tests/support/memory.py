"""Claude Code's memory of a project, as it writes it."""

import re
from pathlib import Path


class Memory:
    def __init__(self, knowq):
        name = re.sub("[^A-Za-z0-9]", "-", str(knowq.project))
        self.folder = Path(knowq.env["HOME"], ".claude", "projects", name, "memory")
        self.folder.mkdir(parents=True, exist_ok=True)

    def remember(self, name, text, type="project"):
        path = self.folder / f"{name.lower().replace(' ', '_')}.md"
        path.write_text(f"---\nname: {name}\nmetadata:\n  type: {type}\n---\n\n{text}\n")
        return path
