"""What goes into git's own folder. Our post-commit hook shares its file with whatever is there."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from knowq.git.repository import GitError, Repository
from knowq.project.gitignore import add_rules, pattern_for
from knowq.project.root import Project
from knowq.system.errors import KnowqError
from knowq.system.files import write_atomically

_SHEBANG = "#!/bin/sh\n"
_SHELL = re.compile(r"#!.*\b(?:ba|da|k|z|a)?sh\b.*\n|(?!#!)(?=[^\0]*\Z)")  # Git's default is sh.
_EARLIER = ".before-knowq"
# A script that serves several hooks goes by its name, so that must stay `post-commit`.
_RUN_EARLIER = f'exec "$(dirname "$0"){_EARLIER}/post-commit" "$@"\n'


def install(project: Project) -> list[str]:
    """Returns a line for each change."""
    repository = _repository(project)
    hook = _hook_file(repository)
    block = _block(repository, hook, project)
    text = _read(hook)
    changes = []
    if (ours := _block_pattern(repository, project)).search(text):
        wanted = ours.sub(lambda _: block, text)
    elif not os.path.lexists(hook):
        wanted = _SHEBANG + block
    elif (shebang := _SHELL.match(text)) and _is_active(hook) and not hook.is_symlink():
        # First, because the rest may end in `exit` or `exec`.
        wanted = shebang[0] + block + text[shebang.end() :]
    else:
        # Another language, a link to a shared script, or a hook that was switched off.
        wanted = _SHEBANG + block + (_RUN_EARLIER if _is_active(hook) else "")
        if os.path.lexists(_earlier(hook)):
            raise KnowqError(
                f"Both {hook} and {_earlier(hook)} exist.", "Remove the one that you do not need."
            )
        _earlier(hook).parent.mkdir(exist_ok=True)
        hook.rename(_earlier(hook))
        changes.append(f"Kept the earlier hook as {_earlier(hook)}.")
    if wanted != text or not _is_active(hook):
        hook.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(hook, os.fsencode(wanted), mode=0o777)
        if not _is_active(hook):
            hook.chmod(hook.stat().st_mode | 0o100)
        changes.append(f"Added a digest after each commit to {hook}.")
    return changes


def uninstall(project: Project) -> list[str]:
    if not is_installed(project):
        return []
    repository = _repository(project)
    hook = _hook_file(repository)
    rest = _block_pattern(repository, project).sub("", _read(hook))
    if rest in (_SHEBANG, _SHEBANG + _RUN_EARLIER) and os.path.lexists(_earlier(hook)):
        _earlier(hook).replace(hook)
        with suppress(OSError):
            _earlier(hook).parent.rmdir()
    elif rest in (_SHEBANG, _SHEBANG + _RUN_EARLIER):
        hook.unlink()
    else:
        write_atomically(hook, os.fsencode(rest))
    return [f"Removed the digest after each commit from {hook}."]


def is_installed(project: Project) -> bool:
    try:
        repository = _repository(project)
        return bool(_block_pattern(repository, project).search(_read(_hook_file(repository))))
    except KnowqError:
        return False


def keep_out(repository: Repository, paths: list[Path]) -> None:
    """List personal files in this clone's own exclude file, and not in the team's `.gitignore`."""
    names = (name for name in map(repository.name_of, paths) if name)
    rules = [pattern_for(name) for name in names if not repository.ignores(name)]
    (exclude := repository.own_path("info/exclude")).parent.mkdir(exist_ok=True)
    add_rules(exclude, rules)


def _block(repository: Repository, hook: Path, project: Project) -> str:
    # Outside git's own folder the hook may be committed or shared: no path of this machine.
    is_private = hook.resolve().is_relative_to(repository.own_path("objects").resolve().parent)
    fallback = _own_command() if is_private else None
    if not fallback and not shutil.which("knowq"):
        raise KnowqError(
            f"The hook in {hook.parent} would run `knowq`, which is not on your PATH.",
            "Add its folder to PATH, then run the command again.",
        )
    otherwise = f" || echo {shlex.quote(str(fallback))}" if fallback else ""
    folder = _folder(repository, project)
    return f"""\
# >>> knowq in {folder} >>>
# Digests the buffered notes. `knowq uninstall git` removes these lines.
(
  [ -d "$(git rev-parse --git-path rebase-merge)" ] && exit
  [ -d "$(git rev-parse --git-path rebase-apply)" ] && exit
  cd {folder} && [ -d .ai-context ] && "$(command -v knowq{otherwise})" hook post-commit
) </dev/null >/dev/null 2>&1 || true
# <<< knowq <<<
"""


def _block_pattern(repository: Repository, project: Project) -> re.Pattern[str]:
    """Each project of a repository has a block of its own."""
    folder = re.escape(_folder(repository, project))
    return re.compile(rf"^# >>> knowq in {folder} >>>\n.*?^# <<< knowq <<<\n", re.M | re.S)


def _folder(repository: Repository, project: Project) -> str:
    name = repository.name_of(project.root) or "."
    if "\n" in name:
        raise KnowqError(f"The name of {project.root} has a line break.", "Rename the folder.")
    return shlex.quote(name if name == "." else f"./{name}")


def _own_command() -> Path | None:
    """For editors and git clients, which commit with a PATH of their own."""
    command = Path(sys.executable).with_name("knowq")
    return command if _is_runnable(command) else None


def _repository(project: Project) -> Repository:
    try:
        return Repository.holding(project.root)
    except GitError as error:
        raise KnowqError(
            f"No git hook can be installed for {project.root}: {error.cause}.",
            "Run the command in a git repository.",
        ) from None


def _hook_file(repository: Repository) -> Path:
    folder = repository.own_path("hooks")
    if folder.exists() and not folder.is_dir():
        raise KnowqError(
            f"Git's hooks are switched off: core.hooksPath is {folder}.",
            "Run `git config --unset core.hooksPath`, then run the command again.",
        )
    if folder.parts[-2:] == (".husky", "_"):  # Husky regenerates `_`, and runs the parent's.
        folder = folder.parent
    return folder / "post-commit"


def _earlier(hook: Path) -> Path:
    """Beside the hooks folder, where a relative link still leads to the same file."""
    return Path(f"{hook.parent}{_EARLIER}", hook.name)


def _is_active(hook: Path) -> bool:
    return _is_runnable(hook) or (hook.parent.name == ".husky" and hook.is_file())


def _is_runnable(path: Path) -> bool:
    return path.is_file() and os.access(path, os.X_OK)


def _read(hook: Path) -> str:
    return os.fsdecode(hook.read_bytes()) if hook.is_file() else ""
