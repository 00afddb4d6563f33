"""Record a team's repository: `python -m tests.upgrade.record_team PATH/TO/knowq COMMIT`.

Names that start with `.git` are stored as `_git…`, since git would obey them or leave them out.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support import cli
from tests.support.git import Git
from tests.upgrade.record import RELEASES, Installed

DETAILS = ("--file", "fares.py", "--detail", "Same words", "--source", "user dialogue")
_PASSING = ("*.lock", "*-journal", "*.sample", "*.seen", "retired", "catalog-*", "logs", "*_HEAD")


def use(knowq):
    git = Git.init(knowq)
    knowq("init", "--shared")
    for name in ("api", "web"):
        git.write({f"services/{name}/main.py": f"print({name!r})\n"})
        service = knowq.at(git.folder / "services" / name)
        service("-C", ".", "init")
        service("save", f"Private to {name}", "--body", f"Only {name} knows.")
    saved = knowq.json("save", "Fares are whole cents", "--body", "Round once.")
    knowq("note", "decision", "Digested and committed", *DETAILS)
    knowq("digest")
    git.commit("Set up")
    for branch in ("older", "oldest"):
        git("switch", "-c", branch, "main")
        knowq("note", "decision", f"Waits on {branch}", *DETAILS)
        git.commit("Note")
    git("switch", "main")
    knowq("note", "decision", "Committed in the buffer", *DETAILS)
    git.commit("Note")

    knowq("save", "Cleaned away", "--body", "Its copy is all there is.")
    git("clean", "-fd", "knowledge")
    knowq("save", "Not committed", "--body", "It is only here.")
    knowq("amend", saved["applied"][0]["id"], "--body", "At display.")
    knowq("digest")
    knowq("note", "constraint", "Still in the buffer", *DETAILS)
    git("gc", "--quiet")


def copy_renaming(source, target, old, new):
    shutil.copytree(source, target, dirs_exist_ok=True, copy_function=shutil.copy)
    for path in sorted(target.rglob(f"{old}*"), reverse=True):
        path.rename(path.with_name(path.name.replace(old, new, 1)))


def main(executable, commit):
    cli.EXECUTABLE = Path(executable)
    with tempfile.TemporaryDirectory() as scratch:
        (project := Path(scratch, "team")).mkdir()
        knowq = Installed(project, cli.isolated_environment(Path(scratch)))
        try:
            use(knowq)
        finally:
            knowq("down")
        for path in [each for pattern in _PASSING for each in project.rglob(pattern)]:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        for folder in project.rglob("*knowq/index"):
            shutil.rmtree(folder)
        for path in (project / ".git/config", *project.rglob("*.json")):
            text = path.read_text().replace(str(cli.EXECUTABLE.parent), "/recorded/bin")
            path.write_text(text.replace(scratch, "/recorded"))
        copy_renaming(project, RELEASES / commit / "team", ".git", "_git")


if __name__ == "__main__":
    main(*sys.argv[1:])
