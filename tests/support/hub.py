"""A stand-in for the Hugging Face hub on loopback, which serves one folder as every embedder."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from knowq.search.embeddings.model import JUDGE


class Hub:
    def __init__(self, embedder):
        judge = Path(try_to_load_from_cache(JUDGE, "model.safetensors")).parent
        self.requests = []
        self.logins = set()
        self.is_down = False
        self.replaced = {}
        hub = self

        class Handler(BaseHTTPRequestHandler):
            def do_HEAD(self):
                hub.requests.append(self.path)
                hub.logins.add(self.headers["Authorization"])
                name = self.path.partition("/resolve/")[2].partition("/")[2]
                folder = judge if JUDGE in self.path else embedder
                is_there = (folder / name).is_file() and not hub.is_down
                data = hub.replaced.get(name) or (folder / name).read_bytes() if is_there else b""
                self.send_response(200 if is_there else 403 if hub.is_down else 404)
                if not (is_there or hub.is_down):
                    self.send_header("X-Error-Code", "EntryNotFound")
                self.send_header("X-Repo-Commit", str(len(hub.replaced)) * 40)
                self.send_header("ETag", f'"{hashlib.sha256(data).hexdigest()}"')
                self.send_header("Content-Length", str(len(data)))
                self.end_headers()
                return data

            def do_GET(self):
                self.wfile.write(self.do_HEAD())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
