"""A mock of Anthropic's, OpenAI's and Google's model APIs, which has an agent call the tools that a test lists.

Usage: model.py ADDRESS DIRECTORY

It serves HTTPS with the rig's certificate. Each line of DIRECTORY/steps is a name, a space and a tool call: a shell
command, or a tool's name with an @ before it and its input in JSON. What the agent reports for the call is written to
DIRECTORY/NAME. DIRECTORY/requests gets everything that the agent sends.
"""

import http.server
import json
import os
import pathlib
import ssl
import sys
import uuid

address, directory = sys.argv[1], pathlib.Path(sys.argv[2])


def next_call(results: list[str], shell: str, field: str) -> tuple[str, dict] | None:
    """Records the latest of the conversation's results, and returns the call that follows it."""
    steps = [line.split(" ", 1) for line in (directory / "steps").read_text().splitlines()]
    if results:
        (directory / steps[len(results) - 1][0]).write_text(results[-1])
    if len(results) == len(steps):
        return None
    call = steps[len(results)][1]
    if not call.startswith("@"):
        return shell, {field: call}
    tool, arguments = call[1:].split(" ", 1)
    return tool, json.loads(arguments)


def plain(content: str | list[dict]) -> str:
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def anthropic(request: dict) -> list[dict]:
    shell = next((tool["name"] for tool in request.get("tools", []) if tool["name"].lower() == "bash"), None)
    parts = [part for message in request["messages"] for part in message["content"] if isinstance(part, dict)]
    results = [plain(part["content"]) for part in parts if part["type"] == "tool_result"]
    call = shell and next_call(results, shell, "command")
    if call:
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "finished"}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "model": request["model"], "content": []}
    return [
        {"type": "message_start", "message": message | {"type": "message", "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(request: dict) -> list[dict]:
    results = [plain(item["output"]) for item in request["input"] if item.get("type", "").endswith("call_output")]
    call = next_call(results, "exec_command", "cmd")
    if call:
        item = {"type": "function_call", "call_id": uuid.uuid4().hex, "name": call[0], "arguments": json.dumps(call[1])}
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "finished"}]}
    response = {"id": f"resp_{uuid.uuid4().hex}"}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response},
    ]


def google(request: dict) -> list[dict]:
    parts = [part for content in request["contents"] for part in content["parts"]]
    responses = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    results = ["\n".join(map(str, response.values())) for response in responses]
    call = request.get("tools") and next_call(results, "run_shell_command", "command")
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "finished"}
    return [{"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}]


def as_event(event: dict) -> str:
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


APIS = {"/v1/messages": anthropic, "/responses": openai, ":streamGenerateContent": google}
SIGNED_IN = {
    "access_token": "made-up-sign-in",
    "id_token": "e30.e30.c2lnbmVk",  # A JSON Web Token with no claims.
    "refresh_token": "made-up-refresh",
    "expires_in": 86400,
    "scope": "user:inference user:profile",
}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with open(directory / "requests", "ab") as log:
            log.write(f"{self.command} {self.headers['Host']}{self.path}\n{self.headers}".encode() + body + b"\n")
        path = self.path.partition("?")[0]
        api = next((api for ending, api in APIS.items() if path.endswith(ending)), None)
        if self.headers["Upgrade"]:
            self.send(426, "text/plain", "")  # Codex then gives up on WebSockets.
        elif api:
            self.send(200, "text/event-stream", "".join(map(as_event, api(json.loads(body)))))
        elif path.endswith("/oauth/token"):
            self.send(200, "application/json", json.dumps(SIGNED_IN))
        else:
            self.send(200 if path.endswith("hello") else 404, "application/json", "{}")

    do_GET = do_HEAD = do_POST = answer

    def send(self, status: int, kind: str, text: str) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(text.encode())


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(os.environ["RIG_CERTIFICATE"], os.environ["RIG_KEY"])
server = http.server.ThreadingHTTPServer((address, 443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
print("listening", flush=True)
server.serve_forever()
