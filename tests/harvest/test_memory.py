"""Where Claude Code's memory is, and what of it may be proposed."""

import json
from pathlib import Path

import pytest

from knowq.harvest.memory import folder_name, memory_folders, read_memories
from knowq.project.root import Project


def read(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.md").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_memories([folder])


def test_a_folder_is_named_as_claude_code_names_it():
    assert folder_name(Path("/work/my_app.é😀")) == "-work-my-app----"
    assert folder_name(Path("/work", "a" * 220))[195:] == "aaaaa-4e5xe9"


def test_worktrees_and_subfolders_share_the_repositorys_memory(git, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(config := project.parent / "config"))
    git.commit("Start", {"api/a.py": ""})
    git("worktree", "add", str(tree := project.parent / "tree"))
    own = config / "projects" / folder_name(project) / "memory"

    assert [memory_folders(Project(each))[0] for each in (tree, tree / "api")] == [own, own]

    config.mkdir()
    (config / "settings.json").write_text(json.dumps({"autoMemoryDirectory": str(tree)}))
    assert memory_folders(Project(project)) == [tree]


@pytest.mark.parametrize(
    "front",
    [
        "---\nname: Ann\ntype: user\n---",
        "---\nmetadata: \n  node_type: memory\n  type: 'User'\n---",
        "---\nmetadata: {type: user}\n---",
        "\ufeff---\r\ndescription: a: [b\r\ntype:\xa0user # who\r\n---",
        "---\nname: Ann\ntype: user",
        "name: Ann\ntype: user\n---",
        "---\ntype: project\nmetadata:\n  type: user\n---",
        "# User preferences",
    ],
)
def test_what_is_about_the_person_is_left_out(tmp_path, front):
    reading = read(tmp_path, ann=f"{front}\n\nShe is new to Go.")
    assert (reading.memories, len(reading.personal)) == ([], 1)


def test_a_slug_and_its_description_make_the_title(tmp_path):
    front = "---\nname: feedback-no-mocks\ndescription: Tests use a real database\ntype: feedback"
    [slug, named, bare] = read(
        tmp_path,
        a=f"{front}\n---\nA mock hid a bug.",
        b="---\nname: User sessions\ndescription: Where they are\ntype: project\n---\nIn Redis.",
        flaky_tests="## Clock\n\nFreeze it.",
    ).memories

    assert slug[1:4] == ("No mocks: Tests use a real database", "A mock hid a bug.", "Convention")
    assert named[1:3] == ("User sessions", "Where they are\n\nIn Redis.")
    assert bare[1:3] == ("flaky tests", "## Clock\n\nFreeze it.")


def test_the_index_gives_only_its_own_facts(tmp_path):
    index = """\
# Memory
An index.
- [Ann](user_ann.md) — new to Go,
  and lives in Oslo
- deploys.md: how we deploy

## Builds
- The cache is in /ci
- User hates emoji

## About the user
### Family
- Two children
"""
    memories = read(tmp_path, MEMORY=index).memories
    assert [each[1:3] for each in memories] == [("Builds", "- The cache is in /ci")]


def test_an_unreadable_file_is_named_and_hides_no_other(tmp_path):
    reading = read(tmp_path, a="Café".encode("cp1252"), b="Tea".encode("utf-16"), c="x" * 2**21)
    assert [each.content for each in reading.memories] == ["Tea"]
    assert "a.md, line 1" in reading.problems[0] and "limit of 1 MB" in reading.problems[1]


@pytest.mark.parametrize("space", ["\t", "\xa0"])
def test_any_space_may_follow_a_facts_bullet(tmp_path, space):
    (memory,) = read(tmp_path, MEMORY=f"## Build\n-{space}Run make first.\n").memories
    assert memory.content == f"-{space}Run make first."
