"""Installing the post-commit hook, with a recording script in the place of `knowq`."""

import os
import sys

import pytest

from knowq.project.root import Project
from knowq.system.errors import KnowqError
from producers.install import git as hook
from tests.support.git import Git


@pytest.fixture
def repository(git, context, tmp_path, monkeypatch):
    script(tmp_path / "bin" / "knowq", f'#!/bin/sh\necho "$@" >> "{tmp_path}/calls"\nexit 9\n')
    path = f"{tmp_path / 'bin'}{os.pathsep}{git.env['PATH']}"
    monkeypatch.setenv("PATH", path)
    monkeypatch.setenv("HOME", git.env["HOME"])
    (tmp_path / "calls").touch()
    return Git(git.folder, git.env | {"PATH": path})


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


def calls(git):
    return (git.folder.parent / "calls").read_text().splitlines()


def test_installing_twice_changes_nothing_and_uninstalling_leaves_nothing(repository):
    project = Project(repository.folder)
    assert hook.install(project)
    assert hook.is_installed(project)
    assert hook.install(project) == []
    repository.commit("Work", {"a": "x"})
    assert calls(repository) == ["hook post-commit"]
    assert hook.uninstall(project)
    assert hook.uninstall(project) == []
    assert not (repository.folder / ".git/hooks/post-commit").exists()


@pytest.mark.parametrize(
    ("text", "is_link"),
    [
        ("#!/usr/bin/env bash\nset -eu\ntouch theirs\nexit 0", False),
        (f"#!{sys.executable}\nopen('theirs', 'w')\n", False),
        ("touch theirs\n", False),
        ('#!/bin/sh\n[ "$(basename "$0")" = post-commit ] && touch theirs\n', True),
    ],
)
def test_an_existing_hook_still_runs_and_comes_back_unchanged(repository, text, is_link):
    project, path = Project(repository.folder), repository.folder / ".git/hooks/post-commit"
    if is_link:
        script(repository.folder / "dispatch", text)
        path.symlink_to("../../dispatch")
    else:
        script(path, text)
    hook.install(project)
    repository.commit("Work", {"a": "x"})
    assert (repository.folder / "theirs").exists()
    assert calls(repository) == ["hook post-commit"]
    before = set(path.parent.iterdir())
    hook.uninstall(project)
    assert (path.read_text(), path.is_symlink()) == (text, is_link)
    assert not any("knowq" in each.name for each in before & set(path.parent.iterdir()))


def test_a_hook_that_was_switched_off_stays_off(repository):
    path = script(repository.folder / ".git/hooks/post-commit", "#!/bin/sh\ntouch theirs\n")
    path.chmod(0o644)
    hook.install(Project(repository.folder))
    repository.commit("Work", {"a": "x"})
    assert calls(repository) == ["hook post-commit"]
    assert not (repository.folder / "theirs").exists()


def test_a_shared_hooks_path_is_used_and_gets_no_path_of_this_machine(repository):
    repository("config", "core.hooksPath", "team hooks")
    hook.install(Project(repository.folder))
    assert sys.prefix not in (repository.folder / "team hooks/post-commit").read_text()
    repository.commit("Work", {"a": "x"})
    assert calls(repository) == ["hook post-commit"]


def test_under_husky_the_hook_goes_where_it_is_not_regenerated(repository):
    script(repository.folder / ".husky/_/post-commit", "#!/bin/sh\nsh -e .husky/post-commit\n")
    repository.write({".husky/post-commit": "touch theirs\n"})
    repository("config", "core.hooksPath", ".husky/_")
    hook.install(Project(repository.folder))
    repository.commit("Work", {"a": "x"})
    assert calls(repository) == ["hook post-commit"]
    assert (repository.folder / "theirs").exists()
    assert "knowq" not in (repository.folder / ".husky/_/post-commit").read_text()


def test_two_projects_of_one_repository_each_get_their_digest(repository):
    projects = [Project(repository.folder), Project(repository.folder / "it's inner")]
    projects[1].context_dir.mkdir(parents=True)
    for project in projects:
        hook.install(project)
    repository.commit("Work", {"a": "x"})
    assert len(calls(repository)) == 2
    hook.uninstall(projects[0])
    assert list(map(hook.is_installed, projects)) == [False, True]


def test_replayed_commits_ask_for_no_digest(repository):
    repository.commit("Work", {"a": "x"})
    hook.install(Project(repository.folder))
    repository("rebase", "--force-rebase", "HEAD~")
    assert calls(repository) == []


def test_outside_a_repository_the_cause_is_named(project):
    assert not hook.is_installed(Project(project))
    with pytest.raises(KnowqError, match="not in a git repository"):
        hook.install(Project(project))
