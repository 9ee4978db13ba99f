"""Plain clients, for tests that need every reply as it is."""

import http.client
import itertools
import json
import subprocess
from urllib.parse import urlsplit


class Mcp:
    def __init__(self, lab, *command: str, name: str = "t", **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = lab.start(*command, **pipes, **options)
        self.ids = itertools.count()
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": {},
            "clientInfo": {"name": name, "version": "1"},
        }
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method: str, params: dict) -> dict:
        id = next(self.ids)
        self.send({"id": id, "method": method, "params": params})
        return next(reply for reply in map(json.loads, self.process.stdout) if reply.get("id") == id)[
            "result"
        ]

    def call(self, tool: str, /, **arguments) -> "Reply":
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        refusal = result.get("_meta", {}).get("onrecord/refusal", {}).get("code")
        return Reply(not result.get("isError"), refusal, result.get("structuredContent", result["content"]))


class Rest:
    def __init__(self, url: str, headers: dict[str, str] | None = None):
        self.url, self.headers = urlsplit(url), {"Content-Type": "application/json", **(headers or {})}

    def call(self, method: str, path: str, body: dict | None = None) -> "Reply":
        connection = http.client.HTTPConnection(self.url.netloc)
        connection.request(
            method, self.url.path + path, None if body is None else json.dumps(body), self.headers
        )
        response = connection.getresponse()
        content = response.read()
        connection.close()
        value = json.loads(content) if content.startswith((b"{", b"[")) else content
        return Reply(response.status < 300, response.headers["Onrecord-Refusal"], value)


class Reply:
    def __init__(self, is_ok: bool, refusal: str | None, value):
        self.is_ok, self.refusal, self.value = is_ok, refusal, value

    def own(self):
        """The value of a call on the agent's own things, which must have gone through."""
        assert self.is_ok, self.value
        return self.value

    def foreign(self) -> None:
        assert self.refusal, self.value
