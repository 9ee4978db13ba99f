"""A tool loop at an OpenAI-compatible endpoint. usage: openai_agent.py MODEL, with the turn on stdin."""

import json
import sys
from pathlib import Path

from backends import Json, chat, mcp_servers
from mcp_client import Server

MAX_STEPS = 12

model = sys.argv[1] if len(sys.argv) == 2 else sys.exit(__doc__)
servers = [Server(name, entry) for name, entry in mcp_servers().items()]
offered = {
    f"mcp__{server.name}__{tool['name']}": (server, tool) for server in servers for tool in server.tools()
}
functions = [
    {"name": name, "description": tool.get("description", ""), "parameters": tool["inputSchema"]}
    for name, (_, tool) in offered.items()
]
instructions = "\n\n".join(server.instructions for server in servers).strip()
system = [{"role": "system", "content": instructions}] if instructions else []

# The working directory lasts from turn to turn.
history = Path("history.json")
messages: list[Json] = json.loads(history.read_text()) if history.exists() else []


def add(message: Json) -> None:
    """Prints at once, so that a run that is cut short keeps its transcript."""
    messages.append(message)
    print(json.dumps(message), flush=True)


def use(function: Json) -> str:
    if function["name"] not in offered:
        return f"Error: there is no tool {function['name']}"
    try:
        arguments = json.loads(function["arguments"] or "{}")
    except ValueError as error:
        return f"Error: the arguments are not JSON: {error}"
    server, tool = offered[function["name"]]
    return server.call(tool["name"], arguments)


try:
    add({"role": "user", "content": sys.stdin.read()})
    for _ in range(MAX_STEPS):
        add(chat(model, system + messages, [{"type": "function", "function": one} for one in functions]))
        if not (calls := messages[-1].get("tool_calls")):
            break
        for call in calls:
            add({"role": "tool", "tool_call_id": call["id"], "content": use(call["function"])})
    else:
        sys.exit(f"the model was still calling tools after {MAX_STEPS} steps (MAX_STEPS)")
    history.write_text(json.dumps(messages))
finally:
    for server in servers:
        server.close()
