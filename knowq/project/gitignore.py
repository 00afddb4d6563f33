"""Keep the queue and the buffer out of git. Hooks import this, so it stays light."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from knowq.git.checkout import Checkout
from knowq.project.root import Project
from knowq.system.errors import KnowqError

WITNESS = ".knowq-seen"

_MERGED_BY_LINES = re.compile(r"^(?:\*\*/)?\.ai-context/\S+ merge=(?:union|knowq\S*)\r?\n?", re.M)
# An older branch's own rules would join two buffers line by line, which tears their notes.
_AS_CONFLICTS = ("**/.ai-context/buffer.md merge=text", "**/.ai-context/increments/*.md merge=text")


def keep_out_of_git(project: Project) -> None:
    if checkout := project.checkout:
        ignore_in_clone(project, checkout)
    else:  # For a `git init` that is still to come.
        ignore_for_team(project)


def ignore_in_clone(project: Project, checkout: Checkout) -> bool:
    """True the first time. It holds on every branch, unless `.gitignore` has a `!` rule."""
    exclude = checkout.common_dir / "info" / "exclude"
    rules = [*_rules(project.scratch_files, checkout.top), f".*{WITNESS}"]
    if set(rules) <= set(_text_of(exclude).splitlines()):
        return False
    _retire_merge_drivers(checkout)
    return add_rules(exclude, rules)


def ignore_for_team(project: Project) -> list[Path]:
    """Bring `.gitignore` and `.gitattributes` up to date, and return those that changed."""
    from knowq.system.files import write_atomically

    files = [path for path in project.scratch_files if path.parent.is_dir()]
    ignore, attributes = project.root / ".gitignore", project.root / ".gitattributes"
    changed = [ignore] if add_rules(ignore, _rules(files, project.root)) else []
    if _MERGED_BY_LINES.search(text := _text_of(attributes)) and not attributes.is_symlink():
        if left := _MERGED_BY_LINES.sub("", text):
            write_atomically(attributes, os.fsencode(left))
        else:
            attributes.unlink()
        changed.append(attributes)
    return changed


def add_rules(path: Path, rules: Sequence[str]) -> bool:
    """Append those on which the file is silent. What the user has decided stands."""
    from knowq.system.files import append_durably

    if path.is_symlink():  # Git does not follow it, and it may have come with a clone.
        return False
    if "\0" in (text := _text_of(path)):
        raise KnowqError(
            f"{path} is UTF-16, which git cannot read.",
            "Save it as UTF-8 and run `knowq init` again.",
        )
    decided = {line.strip().lstrip("\ufeff!/").removeprefix("**/") for line in text.splitlines()}
    if missing := [rule for rule in rules if rule.lstrip("/").removeprefix("**/") not in decided]:
        newline = "\r\n" if "\r\n" in text else "\n"
        gap = newline if text and not text.endswith("\n") else ""
        append_durably(path, os.fsencode(gap + "".join(rule + newline for rule in missing)))
    return bool(missing)


def pattern_for(name: str) -> str:
    """The rule that ignores exactly this path."""
    return "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", name)


def _rules(files: Sequence[Path], top: Path) -> list[str]:
    return [pattern_for(path.relative_to(top).as_posix()) for path in files]


def _retire_merge_drivers(checkout: Checkout) -> None:
    """Earlier releases put them into the clone's settings, for a buffer that git tracked."""
    from knowq.git.repository import remove_settings
    from knowq.system.files import write_atomically

    attributes = checkout.common_dir / "info" / "attributes"
    attributes.parent.mkdir(exist_ok=True)
    own, removed = _MERGED_BY_LINES.subn("", _text_of(attributes))
    if removed:
        write_atomically(attributes, os.fsencode(own))
        for driver in ("knowq", "knowq-notes"):
            remove_settings(checkout, f"merge.{driver}")
    add_rules(attributes, _AS_CONFLICTS)


def _text_of(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
