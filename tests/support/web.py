"""A search engine and a web of many hosts, all on loopback.

    with Web() as web:
        url = web.page("/grants", article("Heat pump grants"))
        web.results("grants", hit(url, "Heat pump grants"))
        knowq.with_env(**web.environment)("curate")

Each host is a port of its own on 127.0.0.1, which works on every platform.
"""

import html
import json
import selectors
import socket
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Reply:
    body: object = b""
    """Bytes, text, a JSON value, or an iterator of chunks."""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Request:
    host: int
    method: str
    path: str
    params: dict
    headers: object
    body: bytes
    at: float = field(default_factory=time.monotonic)

    @property
    def json(self):
        return json.loads(self.body)


def hit(url, title, content="", **more):
    return {"url": url, "title": title, "content": content or title, **more}


def article(title, text=None):
    text = text or f"{title} is the subject of this page, which says so at some length. " * 20
    return (
        f"<!doctype html><html><head><title>{html.escape(title)}</title></head><body>"
        f"<nav><a href='/'>Home</a></nav><article><p>{html.escape(text)}</p></article>"
        "<footer>Imprint</footer></body></html>"
    )


def pdf(*pages):
    """A PDF with a text layer: each page is a list of lines."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", ""]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>>>>>"
    for lines in pages:
        text = (
            "BT /F 10 Tf 12 TL 40 800 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        )
        objects.append(f"<</Length {len(text)}>>\nstream\n{text}\nendstream")
        objects.append(f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects)} 0 R>>")
    kids = " ".join(f"{number} 0 R" for number in range(4, len(objects) + 1, 2))
    objects[1] = f"<</Type/Pages/MediaBox[0 0 595 842]/Count {len(pages)}/Kids[{kids}]>>"
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<</Size {size}/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode("cp1252")


class Web:
    """`/search` on a host of its own answers as SearXNG does; other paths as they were set."""

    ENGINE = -1

    def __init__(self, search_delay=0, tls=None):
        self.requests = []
        self.most_at_once = Counter()
        self._search_delay = search_delay
        self._tls = tls
        self._at_once = Counter()
        self._routes = {(self.ENGINE, "/search"): self._search}
        self._results = {}
        self._servers = {}
        self._lock = threading.Lock()
        self._selector = selectors.DefaultSelector()
        self._stop, self._stopped = socket.socketpair()
        self._selector.register(self._stopped, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.close()
        self._thread.join()
        for server in self._servers.values():
            server.server_close()
        self._selector.close()
        self._stopped.close()

    @property
    def environment(self):
        return {
            "KNOWQ_SEARCH": "searxng",
            "KNOWQ_SEARXNG_URL": self.url("", self.ENGINE),
            "KNOWQ_FETCH_ALLOW_NETWORKS": "127.0.0.1/32",
        }

    def url(self, path, host=0):
        if host not in self._servers:
            server = self._servers[host] = _Server(("127.0.0.1", 0), _Handler)
            server.web, server.host = self, host
            if self._tls:
                server.socket = self._tls.wrap_socket(server.socket, server_side=True)
            self._selector.register(server, selectors.EVENT_READ)
        scheme = "https" if self._tls else "http"
        return f"{scheme}://127.0.0.1:{self._servers[host].server_port}{path}"

    def page(self, path, *replies, host=0):
        """Serve each reply in turn, and the last for good. A callable gets the `Request`."""
        waiting = list(replies)

        def answer(request):
            reply = waiting.pop(0) if len(waiting) > 1 else waiting[0]
            return reply(request) if callable(reply) else reply

        self._routes[host, path] = answer
        return self.url(path, host)

    def results(self, word, *hits):
        """Answer each query that holds `word` with these hits, or with one `Reply`."""
        self._results[word.lower()] = hits

    @property
    def queries(self):
        return [request.params["q"] for request in self.requests if request.host == self.ENGINE]

    @property
    def fetches(self):
        """How often each path was asked for, searches and robots.txt aside."""
        paths = (request.path for request in self.requests if request.host != self.ENGINE)
        return Counter(path for path in paths if path != "/robots.txt")

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            self._at_once[request.host] += 1
            self.most_at_once |= self._at_once
        try:
            route = self._routes.get((request.host, request.path))
            reply = route(request) if route else Reply("No such page", 404)
            reply = reply if isinstance(reply, Reply) else Reply(reply)
            time.sleep(reply.delay)
            return reply
        finally:
            with self._lock:
                self._at_once[request.host] -= 1

    def _search(self, request):
        query = request.params["q"].lower()
        hits = [each for word, listed in self._results.items() if word in query for each in listed]
        if hits and isinstance(hits[0], Reply):
            return hits[0]
        return Reply({"results": hits, "unresponsive_engines": []}, delay=self._search_delay)

    def _accept(self):
        while True:
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._stopped:
                    return
                key.fileobj.handle_request()


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def server_bind(self):  # The inherited one looks the host's name up.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        target = urlsplit(self.path)
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        params = dict(parse_qsl(target.query))
        request = Request(self.server.host, self.command, target.path, params, self.headers, sent)
        reply = self.server.web.answer(request)
        body, headers = reply.body, {"Content-Type": "text/html"}
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        if isinstance(body, str | bytes):
            body = [body.encode() if isinstance(body, str) else body]
            headers["Content-Length"] = len(body[0])
        with suppress(OSError):  # The client has given up.
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in body:
                self.wfile.write(chunk)

    do_POST = do_GET

    def log_message(self, *_):
        pass
