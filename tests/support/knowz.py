"""A stand-in Knowz server on the MCP SDK, with the quirks of the real one.

Errors arrive as HTTP 200, writes are never deduplicated, the title search is an unescaped SQL
LIKE across all vaults, and semantic search lags. `writes` is its own log of what it applied.
"""

import asyncio
import json
import logging
import re
import socket
import threading
import uuid
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import uvicorn
from mcp import types
from mcp.server.lowlevel import Server

from tests.support.waiting import wait_until

API_KEY = "ksh_" + "0123456789abcdefghij"

SELF_HOSTED_TOOLS = frozenset(
    {
        *("list_vaults", "search_knowledge", "search_by_title_pattern", "list_knowledge_items"),
        *("get_knowledge_item", "create_knowledge", "update_knowledge", "amend_knowledge"),
    }
)
HOSTED_TOOLS = SELF_HOSTED_TOOLS | {"amend_knowledge_async", "get_amend_request_status"}
NOT_FOUND = {"error": "API returned 404", "details": '{"error":"Knowledge item not found"}'}

logging.getLogger("mcp").setLevel(logging.CRITICAL)


@dataclass
class Mishap:
    """What happens to one call in place of the normal course."""

    applied: bool = False
    """Whether the tool still does its work."""
    reply: object = None
    http_status: int | None = None
    headers: dict = field(default_factory=dict)
    drop: bool = False
    wait_for: threading.Event | None = None


class KnowzServer:
    def __init__(self):
        self.reset()
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        sdk = Server("knowz", on_list_tools=self._list_tools, on_call_tool=self._call_tool)
        self._app = sdk.streamable_http_app(max_request_body_size=16 << 20)
        config = uvicorn.Config(
            self._serve, interface="asgi3", log_level="critical", timeout_graceful_shutdown=0
        )
        self._server = uvicorn.Server(config)
        threading.Thread(target=self._server.run, args=([listener],), daemon=True).start()
        wait_until(lambda: self._server.started, "the stand-in to start")

    def reset(self):
        self.tools = set(SELF_HOSTED_TOOLS)
        # Fresh ids give each test a ledger of its own on the shared Redis.
        self.vault, self.other_vault = str(uuid.uuid4()), str(uuid.uuid4())
        self.items, self.amend_requests = {}, {}
        self.writes, self.calls, self.keys_seen = [], [], set()
        self.mishaps = {}
        self.choose_mishap = lambda tool: (self.mishaps.get(tool) or [None]).pop(0)
        self.amend_status = "completed"
        self.double_wrapped = False
        self.latency = 0
        self.running = self.most_running = 0

    def close(self):
        self._server.should_exit = True

    @property
    def environment(self):
        return {"KNOWZ_MCP_URL": self.url, "KNOWZ_API_KEY": API_KEY}

    def next_call(self, tool, *mishaps):
        self.mishaps.setdefault(tool, []).extend(mishaps)

    def add_item(self, title, content, vault=None):
        item_id = str(uuid.uuid4())
        now = datetime.now(UTC).replace(tzinfo=None).isoformat()
        self.items[item_id] = {
            "id": item_id,
            "title": title,
            "content": content,
            "vaultId": vault or self.vault,
            "createdAt": now,
            "updatedAt": now,
        }
        return item_id

    def call_counts(self):
        return Counter(tool for tool, _ in self.calls)

    # HTTP

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        # Behind a proxy it has any name, which the SDK would take for DNS rebinding.
        scope["headers"] = [
            *(h for h in scope["headers"] if h[0] != b"host"),
            (b"host", b"localhost:1"),
        ]
        key = dict(scope["headers"]).get(b"x-api-key", b"").decode()
        self.keys_seen.add(key)
        if not re.fullmatch(r"(kz_|ukz_|ksh_|sh-).{16,}", key):
            return await _respond(send, 401, {"error": "unauthorized"})
        if scope["method"] == "GET":
            return await _respond(send, 405, {})

        body = b""
        while (event := await receive())["type"] == "http.request":
            body += event["body"]
            if not event.get("more_body"):
                break
        request = json.loads(body or "{}")
        tool = request.get("params", {}).get("name") or request.get("method")
        if (mishap := self.choose_mishap(tool)) is not None:
            return await self._go_wrong(mishap, tool, request, send)

        unread = [{"type": "http.request", "body": body}]

        async def replay():
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _go_wrong(self, mishap, tool, request, send):
        arguments = request.get("params", {}).get("arguments", {})
        self.calls.append((tool, arguments))
        if mishap.wait_for:
            await asyncio.to_thread(mishap.wait_for.wait, 60)
        reply = getattr(self, tool)(**arguments) if mishap.applied else None
        if mishap.drop:
            await send({"type": "http.response.start", "status": 200, "headers": _JSON})
            raise ConnectionAbortedError
        if mishap.http_status:
            return await _respond(send, mishap.http_status, {}, mishap.headers)
        reply = reply if mishap.reply is None else mishap.reply
        text = reply if isinstance(reply, str) else json.dumps(reply)
        result = {"content": [{"type": "text", "text": text}]}
        return await _respond(send, 200, {"jsonrpc": "2.0", "id": request["id"], "result": result})

    # MCP

    async def _list_tools(self, context, params):
        tools = [types.Tool(name=name, input_schema={"type": "object"}) for name in self.tools]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, context, params):
        self.calls.append((params.name, params.arguments))
        self.running += 1
        self.most_running = max(self.most_running, self.running)
        await asyncio.sleep(self.latency)
        self.running -= 1
        text = json.dumps(getattr(self, params.name)(**(params.arguments or {})))
        if self.double_wrapped:
            text = json.dumps({"content": [{"type": "text", "text": text}]})
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)])

    # Tools

    def list_vaults(self):
        return {"vaults": [{"id": each, "name": each} for each in (self.vault, self.other_vault)]}

    def search_knowledge(self, query, limit=10, vaultId=None):
        items = [
            {"knowledgeId": item["id"], "title": item["title"], "content": item["content"][:500]}
            for item in self.items.values()
            if item.get("isIndexed") and query.lower() in item["content"].lower()
        ]
        return {"items": items[:limit], "totalResults": len(items)}

    def search_by_title_pattern(self, pattern, limit=50):
        return self.list_knowledge_items(pageSize=limit, titlePattern=pattern)

    def list_knowledge_items(self, page=1, pageSize=20, titlePattern="*", **sorting):
        like = titlePattern if re.search("[*?]", titlePattern) else f"*{titlePattern}*"
        wildcards = {"*": ".*", "%": ".*", "?": ".", "_": ".", "[": "[", "]": "]"}
        pattern = re.compile("".join(wildcards.get(c) or re.escape(c) for c in like), re.I | re.S)
        found = [item for item in reversed(self.items.values()) if pattern.fullmatch(item["title"])]
        size = min(pageSize, 100)
        rows = [
            {k: v for k, v in item.items() if k != "content"}
            for item in found[(page - 1) * size : page * size]
        ]
        return {"items": rows, "page": page, "totalItems": len(found)}

    def get_knowledge_item(self, id):
        item = self.items.get(id)
        return item | {"vaults": [{"id": item["vaultId"]}]} if item else NOT_FOUND

    def create_knowledge(self, content, title="Untitled", vaultId=None, tags=(), **rest):
        if len({tag.lower() for tag in tags}) < len(tags):
            return {"error": "API returned 500", "details": "duplicate key"}
        vault = vaultId if vaultId in (self.vault, self.other_vault) else self.vault
        is_placeholder = title == "Untitled" or content.startswith(title)
        item_id = self.add_item("A better title" if is_placeholder else title, content, vault)
        self.writes.append(("create", item_id, content))
        return {"id": item_id, "title": title, "created": True}

    def update_knowledge(self, id, content, **changes):
        if id not in self.items:
            return NOT_FOUND
        self.items[id] |= {"content": content, **changes}
        self.writes.append(("update", id, content))
        return {"id": id, "updated": True}

    def amend_knowledge(self, id, instruction):
        if id not in self.items:
            return NOT_FOUND
        # A model rewrites the text, so the instruction cannot be recognised in it.
        self.items[id]["content"] += f" (revised: {instruction[::-1]})"
        self.writes.append(("amend", id, instruction))
        return {"status": "amended", "id": id}

    def amend_knowledge_async(self, id, instruction, amendRequestId):
        own_id = str(uuid.uuid5(uuid.UUID(amendRequestId), "stored apart"))
        self.amend_requests.setdefault(own_id, {"id": id, "instruction": instruction})
        return {"status": "queued", "amendRequestId": own_id, "knowledgeId": id}

    def get_amend_request_status(self, amendRequestId, knowledgeId=None):
        if not (request := self.amend_requests.get(amendRequestId)):
            return {"error": "Tool not found", "statusCode": 404}
        if request.get("status") in (None, "queued", "processing"):
            request["status"] = self.amend_status
            if self.amend_status == "completed":
                self.amend_knowledge(request["id"], request["instruction"])
        return {"status": request["status"]}


_JSON = [(b"content-type", b"application/json")]


async def _respond(send, status, body, headers=None):
    extra = [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
    await send({"type": "http.response.start", "status": status, "headers": _JSON + extra})
    await send({"type": "http.response.body", "body": json.dumps(body).encode()})
