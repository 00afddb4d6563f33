"""Play the agent's side: send hook events, and call the real MCP server with the SDK's client."""

import json
import subprocess
import uuid
from contextlib import contextmanager, suppress

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.support.cli import EXECUTABLE
from tests.support.waiting import wait_until

QUESTION = "Why did we choose Redis for sessions?"
DECISION = "We decided to keep sessions in Redis because it expires them for us"
TOKEN = "ghp_" + "a1B2" * 9


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


def event(**fields):
    return json.dumps({"session_id": str(uuid.uuid4()), **fields})


def context_in(stdout):
    return json.loads(stdout)["hookSpecificOutput"]["additionalContext"] if stdout else None


def context_of(knowq, hook, **fields):
    return context_in(knowq.process("hook", hook, stdin=event(**fields)).stdout)


def prompt(knowq, text, **fields):
    """The context that the prompt hook adds, if any."""
    return context_of(knowq, "prompt", prompt=text, **fields)


def failures(knowq):
    log = knowq.home / "logs" / "hooks.log"
    return log.read_text() if log.exists() else ""


def increments(project):
    return "".join(path.read_text() for path in project.glob(".ai-context/increments/*.md"))


def submitters(project):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if {"producers.hooks.submitter", str(project)} <= set(process.cmdline()):
                found.append(process)
    return found


def wait_for_submitters(project):
    wait_until(lambda: not submitters(project), "the submitters to end")


class Agent:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert result.is_error
        return result.content[0].text


@contextmanager
def connected(knowq, command=EXECUTABLE, args=("mcp",)):
    server = StdioServerParameters(
        command=str(command), args=list(args), env=knowq.env, cwd=knowq.project
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server)) as c:
        yield Agent(portal, c)
