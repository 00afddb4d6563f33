"""Serve the tools on stdio."""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from knowq import __version__
from knowq.project.root import Project
from knowq.system import logs
from knowq.system.errors import KnowqError
from knowq.text.credentials import redact
from producers.install.guidance import GUIDANCE
from producers.mcp_server.tools import Tools
from producers.mcp_server.wording import explain

_READS = ToolAnnotations(read_only_hint=True)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False)


def serve(project: Callable[[], Project]) -> None:
    server = MCPServer("knowq", version=__version__, instructions=GUIDANCE)
    logs.configure(logging.StreamHandler(), redact)
    tools = Tools(project)
    reading = (tools.search, tools.list, tools.show, tools.brief, tools.check, tools.job_result)
    adding = (tools.save, tools.amend, tools.note, tools.verify)
    for tool in (*reading, *adding, tools.flush, tools.digest, tools.curate):
        server.add_tool(
            _explaining(tool),
            description=inspect.getdoc(tool),
            annotations=_READS if tool in reading else _ADDS,
        )
    server.run("stdio")


def _explaining(tool: Callable[..., Any]) -> Callable[..., Any]:
    """The SDK hides an error's text from the agent unless it is a ToolError."""

    @wraps(tool)
    def call(**arguments: Any) -> Any:
        try:
            return tool(**arguments)
        except KnowqError as error:
            raise ToolError(explain(error, inspect.signature(tool).parameters)) from None

    return call
