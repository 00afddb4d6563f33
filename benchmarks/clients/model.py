"""A scripted model on loopback, in the dialects of Anthropic, OpenAI and Google."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_DONE = "Done."
_MOST_REQUESTS = 40


class Call(NamedTuple):
    tool: str
    arguments: dict | str
    """Text for a tool that takes no JSON."""
    namespace: str | None = None


class ScriptedModel(ThreadingHTTPServer):
    """Makes each call in turn, then ends its answer. A request without tools is a side task."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls: list[Call] = []
        self.requests: list[dict] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self, request: dict) -> Call | None:
        if not request.get("tools"):
            return None
        self.requests.append(request)
        # Codex begins before its MCP servers are up, and offers their tools once they are.
        is_missing = self.calls and (self.calls[0].namespace or "") not in str(request["tools"])
        if is_missing and len(self.requests) < _MOST_REQUESTS:
            return Call("exec_command", {"cmd": "sleep 1"})
        return self.calls.pop(0) if self.calls else None


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialects = {"/messages": _anthropic, "/responses": _openai, "GenerateContent": _google}
        if not (dialect := next((d for end, d in dialects.items() if path.endswith(end)), None)):
            self.send_error(404)
            return
        call = self.server.next_call(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(call, f"call_{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def _anthropic(call: Call | None, call_id: str) -> Iterator[dict]:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call_id}", "role": "assistant", "model": "scripted", "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": _DONE}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    yield {"type": "message_start", "message": {"type": "message", **message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if call else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(call: Call | None, call_id: str) -> Iterator[dict]:
    text = [{"type": "output_text", "text": _DONE}]
    item: dict = {"type": "message", "role": "assistant", "content": text}
    if call and isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "input": call.arguments}
    elif call:
        item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"call_id": call_id, "name": call.tool, "namespace": call.namespace}
    yield {"type": "response.created", "response": {"id": call_id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": call_id}}


def _google(call: Call | None, _: str) -> Iterator[dict]:
    part = (
        {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": _DONE}
    )
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
