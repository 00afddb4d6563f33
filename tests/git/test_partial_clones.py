import pytest

from tests.support.agents import context_in, event
from tests.support.aging import Team, code

RENAMES = 6


@pytest.fixture
def team(knowq, git):
    """Each file was renamed with a change, which git can tell only from its contents."""
    team = Team(knowq, git)
    git("config", "uploadpack.allowFilter", "true")
    team.add("exact.py", *(f"old{n}.py" for n in range(RENAMES)))
    team.note("About exact", "--file", "exact.py")
    for number in range(RENAMES):
        team.note(f"About {number}", "--file", f"old{number}.py")
        team.knowq("digest", "--trigger", "post-commit")
        git.commit("Decide")
    git("mv", "exact.py", "moved.py")
    for number in range(RENAMES):
        git("rm", f"old{number}.py")
        git.commit("Rename", {f"new{number}.py": code(f"old{number}.py", version=1)})
    return team


def clone_of(team, filter):
    """With a function that counts its fetches."""
    clone = team.clone(f"--filter={filter}")
    log = clone.git.folder / ".git" / "fetches"
    log.touch()
    clone.git("config", "remote.origin.uploadpack", f"echo >> '{log}'; git upload-pack")
    return clone, lambda: len(log.read_text())


def hook(clone, name, **fields):
    return context_in(clone.knowq.process("hook", name, stdin=event(**fields)).stdout)


@pytest.mark.parametrize("filter", ["blob:none", "tree:0"])
def test_a_hook_fetches_nothing_and_a_command_fetches_in_batches(team, filter):
    clone, fetches = clone_of(team, filter)

    assert "is partial" in hook(clone, "session-start")
    assert fetches() == 0

    assert clone.check() == ([], [])
    assert clone.on("new3.py") == ["About 3"]
    assert 0 < fetches() <= 3
    brief = hook(clone, "session-start")
    assert "About 3" in brief and "is partial" not in brief


def test_without_its_remote_it_follows_the_renames_that_need_no_contents(team):
    clone, _ = clone_of(team, "blob:none")
    clone.git("config", "remote.origin.uploadpack", "false")

    assert clone.on("moved.py") == ["About exact"]
    assert "partial clone lacks" in clone.knowq("check").stderr

    clone.git("config", "--unset", "remote.origin.uploadpack")
    assert clone.on("new0.py") == ["About 0"]
