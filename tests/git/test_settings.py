"""What the user has set for their own reading changes nothing that knowq parses."""

import os
from unittest import mock

import pytest

from knowq.git.repository import run_git
from tests.support.aging import Team

HOSTILE = """
[color]
ui = always
diff = always
[core]
quotePath = true
abbrev = 4
[i18n]
logOutputEncoding = UTF-16
[format]
pretty = oneline
[log]
showSignature = true
follow = true
decorate = full
showRoot = false
date = relative
[diff]
noprefix = true
relative = true
renames = copies
renameLimit = 1
autoRefreshIndex = false
orderFile = no-such-file
[status]
branch = true
showUntrackedFiles = no
"""
VARIABLES = {"GIT_ICASE_PATHSPECS": "1", "GIT_GLOB_PATHSPECS": "1", "GIT_DIFF_OPTS": "-u0"}
SIGNATURE = "gpgsig -----BEGIN SSH SIGNATURE-----\n \n -----END SSH SIGNATURE-----"


@pytest.fixture
def team(knowq, git, tmp_path):
    team = Team(knowq, git)
    team.add("app/größe.py", "app/same.py", "top.py")
    team.note("About size", "--file", "app/größe.py")
    team.note("About same", "--file", "app/same.py")
    git.commit("Décide")
    git("switch", "-c", "work")
    team.move("app/größe.py", "app/maß.py")
    (tmp_path / "signed").write_text(
        git("cat-file", "commit", "HEAD").replace("\n\n", f"\n{SIGNATURE}\n\n", 1)
    )
    git("reset", git("hash-object", "-w", "-tcommit", tmp_path / "signed"))
    git.write({"app/new.py": ""})
    return team


def turn_hostile(team):
    with (team.git.folder / ".git" / "config").open("a") as config:
        config.write(HOSTILE)
    os.utime(team.git.folder / "app" / "same.py", (1, 1))


def test_git_answers_in_one_form(team):
    commands = (
        "log --name-status -- maß.py",
        "log --name-only --format=%s",
        "log -p",
        "diff --name-only main",
        "status --short",
        "ls-files -- SAME.py",
    )

    def answers(**variables):
        with mock.patch.dict(os.environ, team.knowq.env | variables, clear=True):
            return [run_git(team.git.folder / "app", *each.split()) for each in commands]

    usual = answers()
    turn_hostile(team)

    assert answers(**VARIABLES) == usual
    assert "maß.py".encode() in usual[0]


def test_check_finds_the_same(team):
    turn_hostile(team)

    result = team.knowq.with_env(**VARIABLES).json("check", "--base", "main")

    assert [(each["title"], each["files"]) for each in result["touched"]] == [
        ("About size", ["app/maß.py"])
    ]
    assert result["stale"] == result["warnings"] == []
