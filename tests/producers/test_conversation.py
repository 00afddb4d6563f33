"""One whole conversation, through nothing but what `knowq install claude` registered."""

import json
import os
import subprocess

from tests.support.agents import DECISION, QUESTION, connected, context_in, event, git, increments
from tests.support.cli import EXECUTABLE
from tests.support.waiting import wait_until


def test_a_decision_is_offered_saved_found_and_digested(knowq, tmp_path):
    home = tmp_path / 'O\'Brien "张" 三'
    project, program = home / "my $app", home / "bin" / "knowq"
    git(tmp_path, "init", "-q", project)
    program.parent.mkdir()
    program.symlink_to(EXECUTABLE)
    knowq("up")  # The shared stack must not inherit this test's HOME.
    path = f"{program.parent}{os.pathsep}{knowq.env['PATH']}"
    knowq = knowq.at(project).with_env(HOME=home, PATH=path)
    knowq("init")
    knowq("install", "claude")
    hooks = json.loads((project / ".claude/settings.local.json").read_text())["hooks"]
    personal = json.loads((home / ".claude.json").read_text())
    server = personal["projects"][str(project)]["mcpServers"]["knowq"]
    assert server["command"] == str(program)

    def fire(name, **fields):
        run = subprocess.run(
            hooks[name][0]["hooks"][0]["command"],
            shell=True,
            input=event(hook_event_name=name, session_id="one", cwd=str(project), **fields),
            capture_output=True,
            text=True,
            cwd=home,
            env=knowq.env,
        )
        assert (run.returncode, run.stderr) == (0, "")
        return context_in(run.stdout)

    with connected(knowq, server["command"], server["args"]) as agent:
        assert fire("UserPromptSubmit", prompt=QUESTION) is None

        assert 'the vault "Team Knowledge"' in fire("UserPromptSubmit", prompt=DECISION)
        agent.call("note", type="decision", summary="Sessions are in Redis", files=["session.py"])
        assert fire("Stop", stop_hook_active=False) is None
        assert agent.call("search", query="sessions", kind="item")["items"] == []

        assert fire("UserPromptSubmit", prompt="yes please") is None
        saved = agent.call("save", title="Sessions in Redis", body=f"[INSIGHT] {DECISION}")
        assert saved["status"] == "saved"

        findings = fire("UserPromptSubmit", prompt="remind me why our sessions are in redis")
        assert saved["id"] in findings
        assert "because it expires them for us" in findings
        assert increments(project) == ""

    assert fire("SessionEnd", reason="prompt_input_exit") is None
    wait_until(lambda: "Sessions are in Redis" in increments(project), "the digest")
    buffer = project / ".ai-context/buffer.md"
    wait_until(lambda: "Sessions" not in buffer.read_text(), "the buffer to be cleared")
