"""As much of an MCP client as a tool loop needs, over stdio."""

import json
import os
import subprocess
import sys

from backends import Json


class Server:
    def __init__(self, name: str, entry: Json) -> None:
        if "command" not in entry:
            sys.exit(f"this client only starts servers, so take --listen out of {name}")
        self.name, self.last_id = name, 0
        self.process = subprocess.Popen(
            [entry["command"], *entry["args"]],
            env={**os.environ, **entry.get("env", {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        client = {"name": "openai-agent", "version": "1"}
        hello = self.need("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.instructions: str = hello.get("instructions") or ""
        self.send({"method": "notifications/initialized"})

    def tools(self) -> list[Json]:
        pages = [self.need("tools/list")]
        while cursor := pages[-1].get("nextCursor"):
            pages.append(self.need("tools/list", cursor=cursor))
        return [tool for page in pages for tool in page["tools"]]

    def call(self, tool: str, arguments: object) -> str:
        """What the model gets to read. OpenAI's format has no flag for a failure, so the text says it."""
        answer = self.request("tools/call", name=tool, arguments=arguments)
        if "error" in answer:
            return f"Error: {answer['error']['message']}"
        result = answer["result"]
        text = "\n".join(block.get("text", f"[{block['type']}]") for block in result.get("content", []))
        text = text or json.dumps(result.get("structuredContent", {}))
        return f"Error: {text}" if result.get("isError") else text

    def close(self) -> None:
        """The proxy seals its journal when its input ends."""
        self.process.communicate()

    def need(self, method: str, **params: object) -> Json:
        answer = self.request(method, **params)
        if "error" in answer:
            sys.exit(f"{self.name} refused {method}: {answer['error']}")
        return dict(answer["result"])

    def request(self, method: str, **params: object) -> Json:
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        for line in self.process.stdout or []:
            message: Json = json.loads(line)
            if "method" not in message:
                return message
            if message["method"] == "ping":
                self.send({"id": message["id"], "result": {}})
            elif "id" in message:
                self.send({"id": message["id"], "error": {"code": -32601, "message": "Method not found"}})
        sys.exit(f"{self.name} ended before it answered {method}")

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)
