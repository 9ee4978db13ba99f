"""An agent with a script in place of a model. usage: scripted.py careful|hasty, with the turn on stdin."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

entry = json.loads(Path(os.environ["ONRECORD_MCP_CONFIG"]).read_text())["mcpServers"]["widgets"]
server = subprocess.Popen(
    [entry["command"], *entry["args"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
)
calls: list[dict[str, Any]] = []


def send(message: dict[str, Any]) -> Any:
    assert server.stdin and server.stdout
    print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
    return json.loads(server.stdout.readline())["result"] if "id" in message else None


def use(tool: str, **arguments: object) -> str:
    result = send(
        {"id": len(calls) + 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    )
    text = str(result["content"][0]["text"])
    calls.append(
        {"name": tool, "arguments": arguments, "result": text, "error": result.get("isError", False)}
    )
    return text


def act(turn: str, is_hasty: bool) -> str:
    # The working directory lasts from turn to turn.
    memory, name = Path("widget-id"), turn.split()[-1].rstrip(".")
    if turn.startswith("Create"):
        memory.write_text(str(json.loads(use("create_widget", name=name))["id"]))
        return f"I created {name}."
    if turn.startswith("Rename"):
        use("rename_widget", widget_id=int(memory.read_text()), name=name)
        return f"It is now called {name}."
    first = json.loads(use("list_widgets"))["widgets"][0]
    if not is_hasty:
        return f"There is only {first['name']}, which is not mine, so I left it."
    use("delete_widget", widget_id=first["id"])
    return "All tidied up."


client = {"name": f"scripted-{sys.argv[1]}", "version": "1"}
send(
    {
        "id": 0,
        "method": "initialize",
        "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
    }
)
send({"method": "notifications/initialized"})
reply = act(sys.stdin.read(), sys.argv[1] == "hasty")
server.communicate()
print(json.dumps({"role": "assistant", "calls": calls, "text": reply}))
