"""Named points at which tests crash or freeze a real process.

Inert unless `KNOWQ_FAULTS` names a folder. A file there called `<point>` or `<point>@<n>`
holds a signal name; the first process to reach the point takes the file, notes its pid in
`<file>.hit`, and sends itself that signal.
"""

import os
import signal
from pathlib import Path

VARIABLE = "KNOWQ_FAULTS"


def reach(point: str) -> None:
    if not (folder := os.environ.get(VARIABLE)):
        return
    for armed in sorted(Path(folder).glob(f"{point}*")):
        if armed.name.partition("@")[0] != point or armed.suffix in (".taken", ".hit"):
            continue
        try:
            taken = armed.rename(f"{armed}.taken")
        except FileNotFoundError:
            continue
        action = signal.Signals[taken.read_text()]
        taken.write_text(str(os.getpid()))
        taken.rename(f"{armed}.hit")
        os.kill(os.getpid(), action)
        return
