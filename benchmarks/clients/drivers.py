"""How each client is pointed at the scripted model, and what it calls its tools."""

import json
from pathlib import Path
from typing import NamedTuple

from benchmarks.clients.model import Call

_GREP = "grep -n SEATS seats.py"
NOTE = {"type": "decision", "summary": "Receipts are numbered per shop"}


class Driver(NamedTuple):
    arguments: list[str]
    """The prompt follows them."""
    variables: dict[str, str]
    calls: list[Call]
    """Read fares.py twice, edit tax.py, and take a note."""
    shell: Call
    """Search seats.py through the shell."""


def claude(url: str, home: Path, project: Path) -> Driver:
    read = Call("Read", {"file_path": str(project / "fares.py")})
    write = Call("Write", {"file_path": str(project / "tax.py"), "content": "RATE = 7\n"})
    return Driver(
        ["--allowedTools", "Read,Write,Bash(grep:*),EnterWorktree,mcp__knowq__note", "-p"],
        {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
        [read, read, write, Call("mcp__knowq__note", NOTE)],
        Call("Bash", {"command": _GREP}),
    )


def codex(url: str, home: Path, project: Path) -> Driver:
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(
        'model = "scripted"\nmodel_provider = "scripted"\n\n[model_providers.scripted]\n'
        f'name = "Scripted"\nbase_url = "{url}/v1"\nwire_api = "responses"\n'
    )
    read = Call("exec_command", {"cmd": "sed -n 1,20p fares.py"})
    patch = "*** Begin Patch\n*** Add File: tax.py\n+RATE = 7\n*** End Patch"
    return Driver(
        # Its own flag for automation stands in for the user's approval in `/hooks`.
        [
            "exec",
            "--dangerously-bypass-hook-trust",
            "--sandbox",
            "workspace-write",
            "-c",
            'mcp_servers.knowq.default_tools_approval_mode="approve"',
        ],
        {},
        [
            read,
            read,
            Call("exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}),
            Call("note", NOTE, "mcp__knowq"),
        ],
        Call("exec_command", {"cmd": _GREP}),
    )


def gemini(url: str, home: Path, project: Path) -> Driver:
    (home / ".gemini").mkdir()
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    (home / ".gemini/settings.json").write_text(json.dumps(settings))
    (home / ".gemini/trustedFolders.json").write_text(json.dumps({str(project): "TRUST_FOLDER"}))
    read = Call("read_file", {"file_path": "fares.py"})
    write = Call("write_file", {"file_path": "tax.py", "content": "RATE = 7\n"})
    return Driver(
        [
            "--model",
            "gemini-2.5-pro",
            "--approval-mode",
            "auto_edit",
            "--allowed-tools",
            "mcp_knowq_note,run_shell_command(grep)",
            "-p",
        ],
        {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "scripted"},
        [read, read, write, Call("mcp_knowq_note", NOTE)],
        Call("run_shell_command", {"command": _GREP}),
    )


DRIVERS = {"claude": claude, "codex": codex, "gemini": gemini}
