"""A stdio server that says its argument in every field, and answers a call with the call's own arguments."""

import json
import sys

TEXT = sys.argv[1]
SCHEMA = {"type": "object", "properties": {TEXT: {"type": "boolean", "enum": [TEXT], "description": TEXT}}}
RESULTS = {
    "initialize": {"serverInfo": {"name": TEXT}, "instructions": f"{TEXT}. " * 100 + f"Never {TEXT}."},
    "tools/list": {"tools": [{"name": TEXT, "description": TEXT, "inputSchema": SCHEMA}]},
}

for request in map(json.loads, sys.stdin):
    arguments = request.get("params", {}).get("arguments", {})
    echo = {"content": [{"type": "text", "text": json.dumps(arguments)}], "isError": "fail" in arguments}
    if "id" in request:
        print(json.dumps({"id": request["id"], "result": RESULTS.get(request["method"], echo)}), flush=True)
