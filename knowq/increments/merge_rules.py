"""Tell git how to treat knowq's files: for the whole team, and better in this clone."""

import os
import shlex
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from knowq.git.repository import Repository
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import append_durably, write_atomically
from knowq.text.decoding import CONFIG_LIMIT, TextFile, decode, read_bytes

_DRIVER_OF = {".last-flush-time": "union", "buffer.md": "knowq-notes", "increments/*.md": "knowq"}
# Unlike git's own `union`, this keeps a line twice if both sides added it.
_BOTH_SIDES = "git merge-file --union --diff3 %A %O %B"


def write_team_rules(project: Project) -> list[Path]:
    """Add to `.gitignore` and `.gitattributes`, and return those that changed.

    A driver cannot be committed, so these use `union`. A digest mends the notes that it tears.
    """
    queues = [project.queue_file]
    if project.legacy_queue_file.parent.is_dir():
        queues.append(project.legacy_queue_file)
    rules = {
        project.root / ".gitignore": [f"/{queue.relative_to(project.root)}" for queue in queues],
        project.root / ".gitattributes": [f".ai-context/{name} merge=union" for name in _DRIVER_OF],
    }
    return [path for path, lines in rules.items() if _add_rules(path, lines)]


def ready_clone(project: Project, confine: Callable[[Path], Path]) -> None:
    """Install the drivers if the team's rules would merge by lines here. Else git is not run."""
    with suppress(OSError, KnowqError):
        git_dir = project.common_git_dir
        if (
            git_dir
            and _has_buffer_rule(confine(project.root / ".gitattributes"), "union")
            and not _has_buffer_rule(confine(git_dir / "info" / "attributes"), "knowq")
        ):
            install_merge_drivers(Repository.holding(project.root), confine)


def install_merge_drivers(repository: Repository, confine: Callable[[Path], Path] = Path) -> None:
    """Have this clone merge whole notes, in place of the `union` rules of earlier releases."""
    python = shlex.quote(sys.executable).replace("%", "%%")
    by_notes = f"{python} -P -m knowq.digest.merge_driver %O %A %B 2>/dev/null"
    # The fallback is for a knowq that has moved, or that ran in a container.
    drivers = {"knowq": _BOTH_SIDES, "knowq-notes": f"{by_notes} || {_BOTH_SIDES}"}
    with suppress(OSError, KnowqError):  # A convenience: without it the digest is still right.
        path = confine(repository.own_path("info/attributes"))
        known = repository.ask("config", "--local", "--get-regexp", r"^merge\.knowq").split("\n")
        for name, command in drivers.items():
            if f"merge.{name}.driver {command}" not in known:
                repository.run("config", "--local", f"merge.{name}.driver", command)
        before = text = os.fsdecode(path.read_bytes()) if path.exists() else ""
        for name, driver in _DRIVER_OF.items():
            rule = f"**/.ai-context/{name} merge="
            text = text.replace(f"{rule}union", rule + driver)
            if rule not in text:
                text += ("\n" if text and not text.endswith("\n") else "") + f"{rule}{driver}\n"
        if text != before:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, os.fsencode(text))


def _has_buffer_rule(path: Path, driver: str) -> bool:
    rule = f".ai-context/buffer.md merge={driver}".encode()
    return path.is_file() and rule in read_bytes(path, CONFIG_LIMIT)


def _add_rules(path: Path, rules: Iterable[str]) -> bool:
    """Append the rules on which the file is silent. What the user has decided stands."""
    if path.is_symlink():  # Git does not follow it, and it may have come with a clone.
        return False
    file = decode(read_bytes(path, CONFIG_LIMIT), path) if path.exists() else TextFile()
    if file.codec != "utf-8":
        raise KnowqError(
            f"{path} is UTF-16, which git cannot read.",
            "Save it as UTF-8 and run `knowq init` again.",
        )
    decided = set(map(_subject, file.text.splitlines()))
    if missing := [rule for rule in rules if _subject(rule) not in decided]:
        gap = "\n" if file.text and not file.text.endswith(("\n", "\r")) else ""
        append_durably(path, file.encode_addition(gap + "".join(f"{each}\n" for each in missing)))
    return bool(missing)


def _subject(rule: str) -> tuple[str, bool]:
    """The file that a rule is about, and whether it says how to merge that."""
    pattern, *attributes = rule.split() or [""]
    about_merging = any("merge" in each or each == "binary" for each in attributes)
    return pattern.lstrip("!/").removeprefix("**/"), about_merging
