"""The state folder is where git cannot destroy it, and only its owner can read it."""

import errno
import shutil
from pathlib import Path

import pytest

from knowq.project import relocation
from knowq.project.root import Project
from tests.capture.support import save, titles
from tests.support.git import Git


def subproject(knowq, path, *saved):
    (folder := knowq.project / path).mkdir(parents=True, exist_ok=True)
    (folder / "main.py").write_text(f"print({path!r})\n")
    knowq.at(folder)("-C", ".", "init")
    for title in saved:
        save(knowq.at(folder), title)
    return knowq.at(folder)


@pytest.fixture
def loose_state(knowq, tmp_path):
    """Makes a `.knowq` with these items, as a project outside git has it."""

    def make(*saved):
        outside = subproject(knowq.at(tmp_path), f"outside-{'-'.join(saved)}", *saved)
        return outside.project / ".knowq"

    return make


def test_git_clean_spares_a_subprojects_vault_and_each_has_its_own(knowq, git):
    api, web = subproject(knowq, "api"), subproject(knowq, "web")
    git.commit("Set up")
    save(api, "Of the API")
    save(web, "Of the site")
    git("clean", "-ffdx")
    assert (titles(api), titles(web)) == (["Of the API"], ["Of the site"])


def test_only_the_owner_can_read_the_state(knowq, git):
    knowq("init")
    save(knowq, "Private")
    knowq("note", "decision", "Noted")
    knowq("search", "private")
    state = git.folder / ".git/knowq"
    texts = [path for path in state.rglob("*") if path.suffix in (".db", ".md")]
    assert len(texts) >= 4
    assert [path for path in (state, *texts) if path.stat().st_mode & 0o077] == []
    for path in (state, *texts):  # As earlier releases left them.
        path.chmod(0o755)
    knowq("list")
    assert [path for path in (state, *texts) if path.stat().st_mode & 0o077] == []


@pytest.mark.parametrize("how", ["git mv", "mv", "a pull"])
def test_the_state_follows_its_subproject(knowq, git, how):
    subproject(knowq, "services/api", "Of the API")
    subproject(knowq, "services/web", "Of the site")
    before = git.commit("Set up")
    if how == "a pull":
        git("clone", ".", "../theirs")
        theirs = Git(git.folder.with_name("theirs"), git.env)
        for old, new in [("services/api", "halfway"), ("halfway", "backend")]:
            theirs("mv", old, new)
            theirs.commit("Move")
        git("pull", theirs.folder, "main")
    elif how == "mv":
        (git.folder / "services/api").rename(git.folder / "backend")
    else:
        git("mv", "services/api", "backend")
    backend = knowq.at(git.folder / "backend")
    assert titles(backend) == ["Of the API"]
    git("add", "--all")
    git("commit", "--allow-empty", "-m", "Moved")
    git("checkout", before)
    assert titles(knowq.at(git.folder / "services/api")) == ["Of the API"]
    git("checkout", "main")
    assert titles(subproject(knowq, "services/api")) == []
    assert titles(backend) == ["Of the API"]


def test_the_state_of_a_removed_subproject_is_kept_and_reported(knowq, git):
    api = subproject(knowq, "api", "Of the API")
    state = Project(api.project).state_dir
    git.commit("Set up")
    shutil.rmtree(api.project)
    git.commit("Remove")
    other = subproject(knowq, "other")
    assert titles(other) == []
    assert str(state) in knowq("doctor", status=None).stdout
    state.rename(other.project / ".knowq")
    assert titles(other) == ["Of the API"]


def test_a_project_keeps_its_vault_when_it_gets_a_repository_of_its_own(knowq):
    outer = subproject(knowq, ".", "Before git")
    Git.init(knowq)
    inner = subproject(knowq, "inner", "As a subproject")
    Git.init(inner)
    assert (titles(outer), titles(inner)) == (["Before git"], ["As a subproject"])
    assert list(knowq.project.rglob(".knowq")) == []


def test_two_states_that_meet_are_merged_with_their_versions_and_receipts(knowq, git, tmp_path):
    api = subproject(knowq, "api", "Here")
    theirs = subproject(knowq.at(tmp_path), "outside")
    item = save(theirs, "There", "First.")
    theirs("update", item, "--body", "Second.", "--key", "update-1")
    (theirs.project / ".knowq").rename(api.project / ".knowq")
    assert titles(api) == ["Here", "There"]
    assert [each["content"] for each in api.json("show", item, "--versions")["versions"]] == [
        "First."
    ]
    assert api.json("update", item, "--body", "Second.", "--key", "update-1")["reconciled"] == 1


def test_two_states_that_disagree_are_both_kept(knowq, git, tmp_path):
    api = subproject(knowq, "api")
    item = save(api, "Fares", "First.")
    shutil.copytree(Project(api.project).state_dir, tmp_path / "backup")
    api("update", item, "--body", "Second.")
    (tmp_path / "backup").rename(api.project / ".knowq")
    assert api.json("show", item)["content"] == "Second."
    [kept] = Project(api.project).state_dir.glob("unmerged/*")
    assert str(kept) in api("doctor", status=None).stdout
    assert (kept / "vaults/default.db").exists()


@pytest.mark.parametrize("killed_in", ["sync_together", "_remove", "make_private"])
def test_a_move_to_another_file_system_can_be_interrupted(
    knowq, git, loose_state, monkeypatch, killed_in
):
    (api := git.folder / "api").mkdir()
    state = loose_state("One", "Two")
    shutil.copy(state.with_name("knowz-vaults.md"), api)
    state.rename(api / ".knowq")
    rename = Path.rename

    def across_file_systems(source, target):
        if source.name == ".knowq":
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        return rename(source, target)

    def die(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", across_file_systems)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(relocation, killed_in, die)
        _ = Project(api).state_dir
    assert titles(knowq.at(api)) == ["One", "Two"]
    assert not (api / ".knowq").exists()
    assert "kept in" not in knowq.at(api)("doctor", status=None).stdout
