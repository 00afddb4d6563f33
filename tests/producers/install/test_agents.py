import json
import shutil
from pathlib import Path
from unittest import mock

import pytest

from knowq.project.root import Project
from producers.install.installer import installed_agents
from tests.support.agents import git
from tests.support.cli import EXECUTABLE

FORMATTER = {"type": "command", "command": "prettier --write ."}


@pytest.fixture
def home(tmp_path):
    (tmp_path / "user").mkdir()
    return tmp_path / "user"


@pytest.fixture
def knowq(knowq, home):
    git(knowq.project, "init", "-q")
    return knowq.with_env(HOME=home)


@pytest.fixture
def personal(project):
    return project / ".claude" / "settings.local.json"


def write(path, value, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, ensure_ascii=False, **options) + "\n")


def read(path):
    return json.loads(path.read_bytes())


def files_under(*folders):
    found = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if ".git" not in path.parts}


def commands(path):
    return {
        event: [handler["command"] for group in groups for handler in group["hooks"]]
        for event, groups in read(path)["hooks"].items()
    }


def test_claude_is_wired_up_in_personal_settings(knowq, project, home, personal):
    knowq("install", "claude")

    assert commands(personal) == {
        "UserPromptSubmit": [f"{EXECUTABLE} hook prompt || true"],
        "Stop": [f"{EXECUTABLE} hook stop || true"],
        "SessionEnd": [f"{EXECUTABLE} hook session-end || true"],
    }
    server = read(home / ".claude.json")["projects"][str(project)]["mcpServers"]["knowq"]
    assert (server["command"], server["args"]) == (str(EXECUTABLE), ["mcp"])
    assert (home / ".claude.json").stat().st_mode & 0o077 == 0
    assert "Take a note" in (project / ".claude/rules/knowq.local.md").read_text()
    assert git(project, "status", "--porcelain") == ""


def test_cursor_gets_the_server_and_the_closing_hooks(knowq, project, home):
    knowq("install", "cursor")

    hooks = read(home / ".cursor/hooks.json")
    assert (hooks["version"], list(hooks["hooks"])) == (1, ["stop", "sessionEnd"])
    assert hooks["hooks"]["stop"][0]["command"] == f"{EXECUTABLE} hook stop || true"
    assert read(home / ".cursor/mcp.json")["mcpServers"]["knowq"]["args"] == ["mcp"]
    assert "alwaysApply: true" in (project / ".cursor/rules/knowq.local.mdc").read_text()
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("target", ["claude", "cursor", "claude --shared", "cursor --shared"])
def test_twice_changes_nothing_and_uninstall_leaves_nothing(knowq, project, home, target):
    knowq("install", *target.split())
    installed = files_under(project, home)

    assert "Already installed" in knowq("install", *target.split()).stdout
    assert files_under(project, home) == installed

    knowq("uninstall", *target.split())
    assert files_under(project, home) == {}


def test_other_settings_survive_byte_for_byte(knowq, project, home, personal):
    write(personal, {"model": "模型", "hooks": {"Stop": [{"hooks": [FORMATTER]}]}}, indent="\t")
    personal.write_bytes(b"\xef\xbb\xbf" + personal.read_bytes().replace(b"\n", b"\r\n"))
    servers = {"mcpServers": {"other": {"command": "other"}}, "allowedTools": []}
    write(home / ".claude.json", {"numStartups": 3, "projects": {str(project): servers}}, indent=2)
    before = files_under(project, home)

    knowq("install", "claude")
    assert commands(personal)["Stop"] == [FORMATTER["command"], f"{EXECUTABLE} hook stop || true"]

    knowq("uninstall", "claude")
    assert files_under(project, home) == before


def test_uninstall_keeps_what_the_user_added_to_our_group_or_made_their_own(knowq, personal):
    knowq("install", "claude")
    settings = read(personal)
    own = {"type": "command", "command": "knowq hook stop && say done"}
    settings["hooks"]["Stop"][0]["hooks"].append(own)
    write(personal, settings)
    guidance = personal.parent / "rules/knowq.local.md"
    guidance.write_text("My own words.\n")

    knowq("uninstall", "claude")

    assert commands(personal) == {"Stop": [own["command"]]}
    assert guidance.read_text() == "My own words.\n"


def test_a_stale_path_is_reported_and_then_replaced(knowq, project, personal):
    stale = {"type": "command", "command": "'/moved away/knowq' hook stop || true"}
    write(personal, {"hooks": {"Stop": [{"hooks": [stale]}]}})

    with mock.patch.dict("os.environ", knowq.env, clear=True):
        assert installed_agents(Project(project)) == [("claude", False, "/moved away/knowq", False)]
        knowq("install", "claude")
        assert installed_agents(Project(project)) == [("claude", False, str(EXECUTABLE), True)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"hooks": {},}', "line 1"),
        ('// mine\n{"hooks": {}}', "not valid JSON"),
        ("[]", "the top level should be an object"),
        ('{"hooks": []}', "`hooks` should be an object"),
        ('{"hooks": {"SessionEnd": "x"}}', "`hooks.SessionEnd` should be a list"),
        ('{"env": 1, "env": 2}', "`env` stands twice"),
    ],
)
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_unreadable_settings_are_left_alone(knowq, project, home, personal, command, text, cause):
    personal.parent.mkdir()
    personal.write_text(text)

    said = knowq(command, "claude", status=1).stderr

    assert str(personal) in said
    assert cause in said
    assert files_under(project, home) == {personal: text.encode()}


def test_a_foreign_server_of_our_name_stops_the_install(knowq, project, home):
    write(project / ".mcp.json", {"mcpServers": {"knowq": {"command": "docker", "args": ["run"]}}})
    before = files_under(project, home)

    assert "already has an MCP server" in knowq("install", "claude", "--shared", status=1).stderr
    assert files_under(project, home) == before


@pytest.mark.parametrize("agent", ["claude", "cursor"])
def test_shared_files_hold_no_path_of_this_machine(knowq, project, home, agent):
    knowq("install", agent, "--shared")

    written = b"".join(files_under(project).values()).decode()
    assert '"knowq hook stop || true"' in written
    assert str(EXECUTABLE.parent) not in written
    assert str(project) not in written
    assert files_under(home) == {}
    assert "--shared" in knowq("uninstall", agent).stdout


def test_hooks_at_both_levels_are_pointed_out(knowq):
    assert "twice" not in knowq("install", "claude", "--shared").stdout
    assert "twice" in knowq("install", "claude").stdout


def test_the_git_hook_says_when_there_is_nothing_to_do(knowq):
    assert knowq("uninstall", "git").stdout == "Nothing to remove.\n"
    knowq("install", "git")
    assert knowq("install", "git").stdout == "Already installed.\n"


def test_a_personal_file_that_git_tracks_counts_as_shared(knowq, project, personal):
    write(personal, {})
    git(project, "add", "--force", personal)

    knowq("install", "claude")

    assert commands(personal)["Stop"] == ["knowq hook stop || true"]


def test_a_command_that_is_not_found_fails_loudly(knowq, project, home, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "git").symlink_to(Path(shutil.which("git")))

    said = knowq.with_env(PATH=tmp_path / "bin")("install", "claude", "--shared", status=1).stderr

    assert "`knowq` was not found" in said
    assert files_under(project, home) == {}


def test_lores_hooks_are_not_doubled(knowq, project, personal):
    theirs = {"Stop": "stop-flush", "SessionEnd": "end", "PostToolUse": "post-commit-digest"}
    hooks = {
        event: [{"hooks": [{"type": "command", "command": f"bash .lore-hooks/{script}.sh"}]}]
        for event, script in theirs.items()
    }
    write(project / ".claude/settings.json", {"hooks": hooks})

    said = knowq("install", "claude").stdout
    assert list(commands(personal)) == ["UserPromptSubmit"]
    assert "To switch over, remove `bash .lore-hooks/stop-flush.sh`" in said
    assert "Skipped the post-commit hook" in knowq("install", "git").stdout
    assert not (project / ".git/hooks/post-commit").exists()

    write(project / ".claude/settings.json", {})
    knowq("install", "claude")
    assert list(commands(personal)) == ["UserPromptSubmit", "Stop", "SessionEnd"]


def test_the_knowz_plugin_keeps_the_prompt_until_it_is_switched_off(knowq, home, personal):
    write(home / ".claude/settings.json", {"enabledPlugins": {"knowz@knowz-skills": True}})

    assert "disable `knowz@knowz-skills`" in knowq("install", "claude").stdout
    assert list(commands(personal)) == ["Stop", "SessionEnd"]

    write(personal, read(personal) | {"enabledPlugins": {"knowz@knowz-skills": False}})
    knowq("install", "claude")
    assert "UserPromptSubmit" in commands(personal)
