"""Which project an agent's hooks and MCP server serve."""

import pytest

from knowq.project.root import Project
from tests.support.agents import (
    DECISION,
    connected,
    context_in,
    event,
    git,
    increments,
    wait_for_submitters,
)
from tests.support.waiting import wait_until


@pytest.fixture
def knowq(knowq):
    git(knowq.project, "init", "-q")
    knowq("init")
    git(knowq.project, "add", "-A")
    git(knowq.project, "commit", "-qm", "Start")
    return knowq


def notes_in(folder):
    buffer = folder / ".ai-context/buffer.md"
    return buffer.read_text() if buffer.exists() else ""


def test_a_submodule_belongs_to_its_parent_until_it_has_knowqs_files(knowq, project, tmp_path):
    git(tmp_path, "init", "-q", "library")
    git(tmp_path / "library", "commit", "-q", "--allow-empty", "-m", "Start")
    allowed = ("-c", "protocol.file.allow=always")
    git(project, *allowed, "submodule", "add", "-q", tmp_path / "library", "vendor/a library")
    git(project, "clone", "-q", tmp_path / "library", "stray")
    inside = project / "vendor/a library"

    knowq.at(inside)("note", "decision", "From within")

    assert "From within" in notes_in(project)
    assert not (inside / ".ai-context").exists()
    assert Project.find(project / "stray").root == project / "stray"
    knowq("-C", inside, "init")
    assert Project.find(inside).root == inside


def test_the_mcp_server_follows_its_agent_into_a_worktree_and_back(knowq, project):
    git(project, "worktree", "add", "-q", tree := project / ".claude/worktrees/fix")
    knowq = knowq.with_env(CLAUDE_PROJECT_DIR=project)

    with connected(knowq) as agent:
        for folder, summary in ((tree, "There"), (project, "Back")):
            move = event(session_id="one", cwd=str(folder), tool_name="EnterWorktree")
            knowq.process("hook", "tool", stdin=move)
            knowq.process("hook", "tool", stdin=event(cwd=str(project), agent_id="subagent"))
            agent.call("note", type="decision", summary=summary)

    assert ("There" in notes_in(tree), "Back" in notes_in(tree)) == (True, False)
    assert ("There" in notes_in(project), "Back" in notes_in(project)) == (False, True)


def test_every_root_of_a_window_is_served(knowq, project, tmp_path):
    (second := tmp_path / "second").mkdir()
    knowq("-C", second, "init")
    for folder in (project, second):
        knowq.at(folder)("note", "decision", "Waiting")

    roots = [str(project), str(second)]
    knowq.at(tmp_path).process("hook", "session-end", stdin=event(workspace_roots=roots))

    for folder in (project, second):
        wait_for_submitters(folder)
        wait_until(lambda folder=folder: "Waiting" in increments(folder), "the increment")


def test_a_prompt_that_nobody_typed_is_ignored(knowq):
    def answer(source):
        stdin = event(prompt=DECISION, source=source)
        return context_in(knowq.process("hook", "prompt", stdin=stdin).stdout)

    assert not any(map(answer, ["system", "loop_wakeup", "schedule_wakeup", "poll_event"]))
    assert answer("user")
