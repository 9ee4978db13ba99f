"""Claude Code as the agent. usage: claude_agent.py MODEL [FLAG...], with the turn on stdin."""

import os
import subprocess
import sys
import uuid

from backends import claude, mcp_servers

model, *flags = sys.argv[1:] or sys.exit(__doc__)
session = uuid.uuid5(uuid.NAMESPACE_OID, os.environ["ONRECORD_RUN"])
command = [
    *(*claude(model), "--output-format=stream-json", "--verbose"),
    f"--mcp-config={os.environ['ONRECORD_MCP_CONFIG']}",
    *(f"--allowedTools=mcp__{name}" for name in mcp_servers()),
    f"--session-id={session}" if os.environ["ONRECORD_TURN"] == "1" else f"--resume={session}",
]
turn = sys.stdin.buffer.read()
# Without a space before it, a leading slash makes the turn a command, which no model sees.
turn = b" " + turn if turn.startswith(b"/") else turn
sys.exit(subprocess.run([*command, *flags], input=turn).returncode)
