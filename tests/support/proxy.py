"""A SOCKS proxy on loopback. Whatever host it is asked for, it connects to loopback."""

import select
import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class SocksProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.url = f"socks5://user:proxy-secret@127.0.0.1:{self.server_address[1]}"
        self.hosts = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        client = self.request
        for answer in (b"\5\2", b"\1\0"):  # Log in; welcome.
            client.recv(1024)
            client.sendall(answer)
        target = client.recv(1024)
        self.server.hosts.append(target[5:-2].decode())
        with suppress(OSError), socket.socket() as server:
            server.connect(("127.0.0.1", int.from_bytes(target[-2:])))
            client.sendall(b"\5\0\0\1" + bytes(6))
            other = {client: server, server: client}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)
