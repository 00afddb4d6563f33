"""Set a project up: an empty one with `init`, or a copy of the example for `demo`."""

import shutil
import tempfile
from pathlib import Path

from knowq.project.gitignore import ignore_for_team
from knowq.project.root import Project
from knowq.restore.watch import watch
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically

_EXAMPLE = Path(__file__).with_name("example")

_VAULTS = """\
# Knowz Vaults

## Vaults

### Team Knowledge
- **ID**: local:default
- **Description**: The team's decisions, conventions, patterns and lessons.
- **When to query**:
  - Any question about the team's past decisions, conventions or work
- **When to save**:
  - Anything worth remembering: decisions, conventions, workarounds, lessons
- **Content template**:
  ```
  [CONTEXT] {what led to this}
  [INSIGHT] {what the team should know}
  [RATIONALE] {why}
  [TAGS] {keywords, with commas between them}
  ```

## Defaults

- **Default vault**: Team Knowledge
"""


def initialise(project: Project) -> dict[str, list[Path]]:
    """Create what is missing and keep what exists.

    Returns the `created` and `kept` paths, and git's rule files that were `updated`.
    """
    outcome: dict[str, list[Path]] = {"created": [], "kept": []}
    is_new = ensure_vaults_file(project)
    outcome["created" if is_new else "kept"] += filter(None, [project.find_vaults_file()])
    outcome["kept" if project.context_dir.is_dir() else "created"].append(project.context_dir)
    project.context_dir.mkdir(exist_ok=True)
    outcome["updated"] = ignore_for_team(project)
    watch(project)
    return outcome


def ensure_vaults_file(project: Project) -> bool:
    """Whether it had to be created."""
    if is_new := project.find_vaults_file() is None:
        write_atomically(project.vaults_file, _VAULTS.encode())
    return is_new


def copy_example(folder: Path | None) -> Project:
    """Into `folder`, which must be new or empty; by default into a new temporary one."""
    if folder is None:
        folder = Path(tempfile.mkdtemp(prefix="knowq-demo-"))
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise KnowqError(f"{folder} already exists and is not empty.", "Name a new folder.")
    # File by file: the installed copy may be read-only, and its permissions must not carry over.
    for source in sorted(_EXAMPLE.rglob("*")):
        if source.is_file():
            target = folder / source.relative_to(_EXAMPLE)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
    return Project.at(folder)
