"""Serve the tools on stdio."""

import inspect
import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, ToolAnnotations
from pydantic import BaseModel

from knowq import __version__
from knowq.project.root import Project
from knowq.system import logs
from knowq.system.errors import KnowqError, explained
from knowq.text.credentials import redact
from knowq.text.quotes import inert
from producers.install.guidance import GUIDANCE
from producers.mcp_server.tools import Tools, explain

_READS = ToolAnnotations(read_only_hint=True)
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False)


def serve(project: Callable[[], Project]) -> None:
    server = _Server("knowq", version=__version__, instructions=GUIDANCE)
    logs.configure(logging.StreamHandler(), redact)
    tools = Tools(project)
    recall = (tools.search, tools.why, tools.list, tools.show, tools.brief, tools.check)
    reading = (*recall, tools.job_result)
    adding = (tools.save, tools.amend, tools.note, tools.verify)
    for tool in (*reading, *adding, tools.flush, tools.digest, tools.curate):
        server.add_tool(
            _for_an_agent(tool),
            description=inspect.getdoc(tool),
            annotations=_READS if tool in reading else _ADDS,
        )
    server.run("stdio")


class _Server(MCPServer):
    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Any = None
    ) -> CallToolResult | InputRequiredResult:
        """Clients and models fill in every argument, and send a blank for one that they skip."""
        tools = {tool.name: tool for tool in await self.list_tools()}
        required = tools[name].input_schema.get("required", ()) if name in tools else ()
        given = {
            key: [e for e in value if not _is_blank(e)] if isinstance(value, list) else value
            for key, value in arguments.items()
            if key in required or not (_is_blank(value) or (key == "limit" and value in (0, "0")))
        }
        return await super().call_tool(name, given, context)


def _is_blank(value: object) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _for_an_agent(tool: Callable[..., BaseModel]) -> Callable[..., BaseModel]:
    """Any result may quote stored text. The SDK hides an error's text unless it is a ToolError."""

    @wraps(tool)
    def call(**arguments: Any) -> BaseModel:
        try:
            result: BaseModel = _inert(tool(**arguments))
        except (KnowqError, OSError) as error:
            raise ToolError(explain(explained(error))) from None
        return result

    return call


def _inert(value: Any) -> Any:
    match value:
        case BaseModel():
            return value.model_copy(update=_inert(dict(value)))
        case dict():
            return {key: _inert(each) for key, each in value.items()}
        case list() | tuple():
            return type(value)(map(_inert, value))
    return inert(value) if type(value) is str else value
