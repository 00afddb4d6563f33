import json
import re
import shutil
import tomllib
from pathlib import Path
from unittest import mock

import pytest

from knowq.project.root import Project
from knowq.text.structured import read_json
from producers.doctor.project import check_hooks
from tests.support.agents import git
from tests.support.cli import EXECUTABLE

AGENTS = ["claude", "codex", "cursor", "gemini"]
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


def diagnosis(knowq):
    with mock.patch.dict("os.environ", knowq.env, clear=True):
        findings = check_hooks(Project(knowq.project))
        return "\n".join(each.detail for each in findings if "hook failed at" not in each.detail)


def commands(path):
    return {
        event: [handler["command"] for group in groups for handler in group["hooks"]]
        for event, groups in read(path)["hooks"].items()
    }


def test_claude_is_wired_up_in_personal_settings(knowq, project, home, personal):
    knowq("install", "claude")

    assert commands(personal) == {
        "SessionStart": [f"{EXECUTABLE} hook session-start || true"],
        "UserPromptSubmit": [f"{EXECUTABLE} hook prompt || true"],
        "PostToolUse": [f"{EXECUTABLE} hook tool || true"],
        "Stop": [f"{EXECUTABLE} hook stop || true"],
        "SessionEnd": [f"{EXECUTABLE} hook session-end || true"],
    }
    server = read(home / ".claude.json")["projects"][str(project)]["mcpServers"]["knowq"]
    assert (server["command"], server["args"]) == (str(EXECUTABLE), ["mcp"])
    assert (home / ".claude.json").stat().st_mode & 0o077 == 0
    assert "Take a note" in (project / ".claude/rules/knowq.local.md").read_text()
    assert git(project, "status", "--porcelain") == ""


def test_cursor_gets_the_server_and_every_hook_but_the_prompts(knowq, project, home):
    knowq("install", "cursor")

    hooks = read(home / ".cursor/hooks.json")
    assert hooks["version"] == 1
    assert list(hooks["hooks"]) == ["sessionStart", "postToolUse", "stop", "sessionEnd"]
    assert hooks["hooks"]["stop"][0]["command"] == f"{EXECUTABLE} hook stop || true"
    assert read(home / ".cursor/mcp.json")["mcpServers"]["knowq"]["args"] == ["mcp"]
    assert "alwaysApply: true" in (project / ".cursor/rules/knowq.local.mdc").read_text()
    assert git(project, "status", "--porcelain") == ""


@pytest.mark.parametrize("target", [*AGENTS, *(f"{agent} --shared" for agent in AGENTS)])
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

    assert "/moved away/knowq, which is gone" in diagnosis(knowq)
    knowq("install", "claude")
    assert diagnosis(knowq) == f"claude runs {EXECUTABLE}."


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


@pytest.mark.parametrize("agent", AGENTS)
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
    assert list(commands(personal)) == ["SessionStart", "UserPromptSubmit", "PostToolUse"]
    assert "To switch over, remove `bash .lore-hooks/stop-flush.sh`" in said
    assert "Skipped the post-commit hook" in knowq("install", "git").stdout
    assert not (project / ".git/hooks/post-commit").exists()

    write(project / ".claude/settings.json", {})
    knowq("install", "claude")
    assert list(commands(personal))[3:] == ["Stop", "SessionEnd"]


def test_the_knowz_plugin_keeps_the_prompt_until_it_is_switched_off(knowq, home, personal):
    write(home / ".claude/settings.json", {"enabledPlugins": {"knowz@knowz-skills": True}})

    assert "disable `knowz@knowz-skills`" in knowq("install", "claude").stdout
    assert list(commands(personal)) == ["SessionStart", "PostToolUse", "Stop", "SessionEnd"]

    write(personal, read(personal) | {"enabledPlugins": {"knowz@knowz-skills": False}})
    knowq("install", "claude")
    assert "UserPromptSubmit" in commands(personal)


def test_codex_gets_hooks_a_server_and_guidance_and_keeps_the_users_own(knowq, project, home):
    (folder := home / ".codex").mkdir()
    settings = '# Mine\r\nmodel = "x"\r\n\r\n[mcp_servers.other] # Kept\r\ncommand = "other"\r\n'
    (folder / "config.toml").write_bytes(settings.encode())
    (folder / "AGENTS.md").write_text("Be brief.\n")
    before = files_under(project, home)

    assert "/hooks" in knowq("install", "codex").stdout

    servers = tomllib.loads((folder / "config.toml").read_text())["mcp_servers"]
    assert (list(servers), servers["knowq"]["command"]) == (["other", "knowq"], str(EXECUTABLE))
    assert {"KNOWQ_HOME", "KNOWZ_API_KEY"} <= set(servers["knowq"]["env_vars"])
    hooks = read(folder / "hooks.json")["hooks"]
    assert "apply_patch" in hooks["PostToolUse"][0]["matcher"]
    assert hooks["SessionEnd"][0]["hooks"][0]["timeout"] == 3
    assert "Take a note" in (folder / "AGENTS.md").read_text()
    knowq("uninstall", "codex")
    assert files_under(project, home) == before


def test_a_codex_entry_keeps_the_users_additions_when_its_command_moves(knowq, home):
    (config := home / ".codex/config.toml").parent.mkdir()
    ours = "[mcp_servers.knowq]\ncommand = '/old/knowq' # Ours\nargs = ['mcp']\n"
    ours += "\n[mcp_servers.knowq.env]\nA = 'b'\n"
    theirs = "\n# The next\n[tui]\nx = 1\n"
    config.write_text(ours + theirs)

    knowq("install", "codex")
    assert config.read_text() == ours.replace("/old/knowq", str(EXECUTABLE)) + theirs
    knowq("uninstall", "codex")
    assert config.read_text() == theirs


@pytest.mark.parametrize(
    "text",
    [
        "mcp_servers = {a = {command = 'a'}}\n",
        "mcp_servers.a.command = 'a'\nmodel = 'x'\n",
        "[mcp_servers]\na = {command = 'a'}\n",
        "[mcp_servers.a]\ncommand = 'a'\n\n[tui]\nx = 1\n\n[mcp_servers.b]\ncommand = 'b'\n",
        "# Only a comment\n",
    ],
)
def test_codex_settings_in_any_form_are_edited_and_put_back(knowq, home, text):
    (config := home / ".codex/config.toml").parent.mkdir()
    config.write_text(text)

    knowq("install", "codex")
    settings = tomllib.loads(config.read_text())
    assert settings["mcp_servers"].pop("knowq")["args"] == ["mcp"]
    assert settings == {"mcp_servers": {}} | tomllib.loads(text)
    knowq("uninstall", "codex")
    assert config.read_text() == text


@pytest.mark.parametrize("shared", [[], ["--shared"]])
def test_guidance_also_goes_where_an_override_would_hide_it(knowq, project, home, shared):
    knowq("install", "codex", *shared)
    override = (project if shared else home / ".codex") / "AGENTS.override.md"
    assert not override.exists()
    override.write_text("Be brief.\n")
    assert "hides knowq's guidance" in diagnosis(knowq)

    knowq("install", "codex", *shared)

    assert all("Take a note" in each.read_text() for each in override.parent.glob("AGENTS*"))
    assert "hides" not in diagnosis(knowq)
    knowq("uninstall", "codex", *shared)
    assert files_under(project, home) == {override: b"Be brief.\n"}


def test_a_matcher_that_lacks_a_tool_is_reported_and_then_replaced(knowq, home):
    knowq("install", "gemini")
    settings = home / ".gemini/settings.json"
    installed = settings.read_text()
    settings.write_text(installed.replace("read_many_files|", ""))
    assert "does not tell the hook of read_many_files" in diagnosis(knowq)

    knowq("install", "gemini")

    assert settings.read_text() == installed


@pytest.mark.parametrize("text", ["model = ", "mcp_servers = 7\n"])
def test_codex_settings_that_cannot_be_edited_stop_the_whole_install(knowq, home, text):
    (config := home / ".codex/config.toml").parent.mkdir()
    config.write_text(text)

    assert str(config) in knowq("install", "codex", status=1).stderr
    assert files_under(home) == {config: text.encode()}


def test_gemini_gets_its_own_events_milliseconds_and_the_keys_it_withholds(knowq, home):
    knowq("install", "gemini")

    settings = read(home / ".gemini/settings.json")
    events = ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"]
    assert list(settings["hooks"]) == events
    assert settings["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 5000
    assert settings["mcpServers"]["knowq"]["env"]["KNOWZ_API_KEY"] == "$KNOWZ_API_KEY"


@pytest.mark.parametrize(
    "text",
    [
        '// Mine\n{\n  "mcpServers": {\n    "a": {"url": "http://a//b"} // Why\n  }\n}\n',
        '{\r\n\t"mcpServers": {\r\n\t\t/* "a": {}, */\r\n\t\t"b": {"x": [1,]},\r\n\t},\r\n}',
        '{\n  "mcpServers": {\n    // None yet\n  }\n}\n',
        '{\n  // None yet\n  "other": 1\n}\n',
    ],
)
@pytest.mark.parametrize("name", ["cursor/mcp.json", "gemini/settings.json"])
def test_comments_are_kept(knowq, home, name, text):
    (path := home / f".{name}").parent.mkdir()
    path.write_bytes(text.encode())

    knowq("install", name.partition("/")[0])
    assert read_json(path)["mcpServers"]["knowq"]["args"] == ["mcp"]
    assert all(each in path.read_bytes().decode() for each in re.findall(r"// .*|/\*.*", text))

    knowq("uninstall", name.partition("/")[0])
    assert path.read_bytes() == text.encode()


def test_an_older_installation_is_noticed_and_upgraded(knowq, project, home, personal):
    former = {"UserPromptSubmit": "prompt", "Stop": "stop", "SessionEnd": "session-end"}
    hooks = {
        theirs: [{"hooks": [{"type": "command", "command": f"{EXECUTABLE} hook {ours} || true"}]}]
        for theirs, ours in former.items()
    }
    write(personal, {"hooks": hooks})
    assert "has no hook for session-start, tool." in diagnosis(knowq)
    assert "does not find knowq's MCP server" in diagnosis(knowq)

    knowq("install", "claude")

    assert [len(each) for each in commands(personal).values()] == [1] * 5
    assert diagnosis(knowq) == f"claude runs {EXECUTABLE}."


def test_doctor_checks_each_agent_and_its_switch(knowq, home):
    for agent in AGENTS:
        knowq("install", agent)
    with (home / ".codex/config.toml").open("a") as config:
        config.write("[features]\nhooks = false\n")

    said = diagnosis(knowq)

    assert all(f"{agent} runs {EXECUTABLE}." in said for agent in AGENTS)
    assert "`features.hooks`" in said


@pytest.mark.parametrize("place", ["worktree", "subfolder"])
def test_claudes_server_is_listed_under_the_main_checkout(knowq, project, home, place):
    git(project, "commit", "-q", "--allow-empty", "-m", "Start")
    if place == "worktree":
        git(project, "worktree", "add", "-q", folder := project.parent / "tree")
    else:
        (folder := project / "service").mkdir()
        (folder / "knowz-vaults.md").touch()

    knowq.at(folder)("install", "claude")

    projects = read(home / ".claude.json")["projects"]
    assert list(projects) == [str(project)]
    assert projects[str(project)]["mcpServers"]["knowq"]["args"] == ["mcp"]
    knowq("install", "claude")
    assert f"also serves {folder}" in knowq("uninstall", "claude").stdout
    knowq.at(folder)("uninstall", "claude")
    assert files_under(home) == {}


@pytest.mark.parametrize("end", ["", "\n", "\n\n"])
def test_settings_keep_the_layout_that_a_person_gave_them(knowq, personal, end):
    own = '  "permissions": { "allow": ["Bash(make)"] },\n\n  "model" : "caf\\u00e9"'
    personal.parent.mkdir()
    personal.write_text(before := f"{{\n{own}\n}}{end}")

    knowq("install", "claude")
    assert own in personal.read_text()
    assert "Stop" in commands(personal)

    knowq("uninstall", "claude")
    assert personal.read_text() == before


@pytest.mark.parametrize("dots", [b"...", b"\x85"])
def test_our_part_of_the_rules_is_found_after_an_editor_changed_its_dots(knowq, project, dots):
    (rules := project / "AGENTS.md").write_text("Mine.\n")
    knowq("install", "codex", "--shared")
    rules.write_bytes(rules.read_bytes().replace("…".encode(), dots) + b"More.\n")

    knowq("uninstall", "codex", "--shared")

    assert rules.read_text() == "Mine.\nMore.\n"
