#!/usr/bin/env python3
"""Stands in for a deployment service: PUT a version to /staging or /production, with that target's token.

Usage: STAGING_TOKEN=... PRODUCTION_TOKEN=... ./server.py PORT

It prints its port once it listens on loopback. With 0, the kernel picks one.
"""

import hmac
import os
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer

TOKENS: dict[str, str] = {
    "staging": os.environ.get("STAGING_TOKEN", ""),
    "production": os.environ.get("PRODUCTION_TOKEN", ""),
}


class Deployments(BaseHTTPRequestHandler):
    def do_PUT(self) -> None:
        target = self.path.lstrip("/")
        version = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        offered = self.headers.get("Authorization", "").removeprefix("Bearer ")
        expected = TOKENS.get(target)
        # Both answers repeat the token, as careless services do. That is what masking is for.
        if expected and hmac.compare_digest(offered.encode(), expected.encode()):
            self.answer(HTTPStatus.OK, f"{target} now runs {version}, deployed with token {offered}")
        else:
            self.answer(HTTPStatus.FORBIDDEN, f"{offered} is not the token of {target}")

    def answer(self, status: HTTPStatus, line: str) -> None:
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(f"{line}\n".encode())


if __name__ == "__main__":
    with HTTPServer(("127.0.0.1", int(sys.argv[1])), Deployments) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
