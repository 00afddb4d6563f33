"""Set a project up: an empty one with `init`, or a copy of the example for `demo`."""

import re
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from knowq.aging.knowledge import Knowledge
from knowq.git.commits import files_of
from knowq.git.repository import GitError
from knowq.git.stage import create_repository
from knowq.index.messages import IndexResult
from knowq.jobs.messages import JobRunner
from knowq.project.gitignore import ignore_for_team
from knowq.project.root import Project
from knowq.restore.watch import watch
from knowq.search.documents import EVERYTHING, Document
from knowq.search.embeddings.model import configured_model
from knowq.search.follow_up import index_request
from knowq.setup.messages import Initialised, Known
from knowq.setup.sharing import share
from knowq.setup.vaults import ensure_vaults_file, unread_decisions
from knowq.system.errors import KnowqError
from knowq.vaults.folder.place import folders_of
from knowq.vaults.library import Library
from knowq.vaults.vault_file import VaultTable, load_vaults

_EXAMPLE = Path(__file__).with_name("example")

_SECONDS, _COMMIT_SECONDS = 8, 2.5
_RECENT_COMMITS, _TRIED_COMMITS, _MOST_FILES = 300, 10, 3
_REASON = re.compile(r"\b(?:because|so that|since|otherwise|instead|avoid|in order to)\b", re.I)
_EXPLANATION_CHARACTERS = 400


def initialise(project: Project, runner: JobRunner, *, shared: bool) -> Initialised:
    """Create what is missing and keep what exists. `runner` starts on the history."""
    created, kept = list[Path](), list[Path]()
    is_new = ensure_vaults_file(project)
    (created if is_new else kept).extend(filter(None, [project.find_vaults_file()]))
    (kept if project.context_dir.is_dir() else created).append(project.context_dir)
    project.context_dir.mkdir(exist_ok=True)
    outcome = Initialised(created=created, kept=kept, updated=ignore_for_team(project))
    watch(project)
    outcome = share(project, outcome) if shared else outcome
    table = VaultTable()
    with suppress(KnowqError, OSError):  # The first save will explain it.
        table = load_vaults(project)
    folders = list(folders_of(project, table))
    known, model = survey(project), configured_model(project.root)
    if known.unread_commits or (known.commits and model and model.is_here):
        with suppress(KnowqError):  # A search reads on, and names `knowq index`.
            runner.run(index_request(project), IndexResult)
    facts = {
        "known": known,
        "documents": unread_decisions(project, [folder.path for _, folder in folders]),
        "shared_folder": next((f.name for entry, f in folders if entry == table.default), None),
        "has_private": any(entry.is_private for entry in table.vaults),
    }
    return outcome.model_copy(update=facts)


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
    with suppress(GitError):  # All but `why` works without git.
        create_repository(folder, _EXAMPLE.with_name("example.history").read_bytes())
    return Project.at(folder)


def survey(project: Project) -> Known:
    with suppress(KnowqError, OSError), Knowledge(Library(project), patience=_SECONDS) as knowledge:
        index = knowledge.history.index
        index.update(_COMMIT_SECONDS)
        own = [each for each in knowledge.select() if not each.is_on_server]
        records = knowledge.newest(own, EVERYTHING, None)
        rules = {each.document.path for each in records if each.kind == "rule"}
        commits = index.newest(EVERYTHING, _RECENT_COMMITS)
        titles = [each.title for each in records] + [each.title for each in commits]
        return Known(
            records=sum(each.kind != "rule" for each in records),
            rule_files=len(rules),
            commits=index.count(),
            unread_commits=len(index.unread()),
            ask=_why(project, commits) or next((_command("search", each) for each in titles), None),
        )
    return Known()


def _why(project: Project, commits: list[Document]) -> str | None:
    """Of a file whose recent commit gives its reasons."""

    def worth(commit: Document) -> tuple[bool, int]:
        return bool(_REASON.search(commit.text)), min(len(commit.text), _EXPLANATION_CHARACTERS)

    explained = (each for each in commits if each.text and "[bot]" not in each.claims.author)
    for commit in sorted(explained, key=worth, reverse=True)[:_TRIED_COMMITS]:
        files = files_of(project.root, commit.id)
        if 0 < len(files) <= _MOST_FILES and (project.root / files[0]).is_file():
            return _command("why", files[0])
    return None


def _command(name: str, argument: str) -> str:
    return shlex.join(["knowq", name, *["--"] * argument.startswith("-"), argument])
