"""A loopback HTTP server that records its requests, for stand-ins to build on."""

import json
import ssl
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit


class Request(NamedTuple):
    method: str
    host: str
    path: str
    query: dict
    headers: dict
    body: bytes


class Answer(NamedTuple):
    body: bytes | str | dict | list = b""
    status: int = 200
    headers: dict = {}


class Server:
    """Subclasses give `answer(request)`. Every request is kept in `requests`."""

    def __init__(self, certificate=None):
        self.requests, self.sent = [], Counter()
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_CONNECT(self):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                self.request = tls.wrap_socket(self.connection, server_side=True)
                self.setup()
                self.close_connection = False

            def do_GET(self):
                parts = urlsplit(self.path)
                headers = {name.lower(): value for name, value in self.headers.items()}
                body = self.rfile.read(int(headers.get("content-length", 0)))
                request = Request(
                    self.command, headers["host"], parts.path, dict(parse_qsl(parts.query)), headers, body
                )
                owner.requests.append(request)
                content, status, extra = owner.answer(request)
                kind = "application/json" if isinstance(content, dict | list) else "text/html; charset=utf-8"
                content = json.dumps(content) if isinstance(content, dict | list) else content
                content = content.encode() if isinstance(content, str) else content
                self.send_response(status)
                for name, value in ({"Content-Type": kind, "Content-Length": len(content)} | extra).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.close_connection = "Content-Length" in extra  # it is meant to break off
                if self.command != "HEAD":
                    owner.sent[request.path] += len(content)
                    self.wfile.write(content)

            do_POST = do_HEAD = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            certificate.configure_cert(tls)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._http.handle_error = lambda *_: None  # clients hang up in mid-answer on purpose
        self._http.block_on_close = False
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()

    def asked(self, path):
        return [request for request in self.requests if path in request.path]
