"""Codex as the agent. usage: codex_agent.py MODEL [FLAG...], with the turn on stdin."""

import json
import os
import subprocess
import sys
from pathlib import Path

from backends import Json, codex, mcp_servers

model, *flags = sys.argv[1:] or sys.exit(__doc__)
command = [*codex(model, Path.cwd()), "--json", *flags]
for name, entry in mcp_servers().items():
    settings: Json = {key: entry[key] for key in ("command", "args", "url") if key in entry}
    settings |= {"required": True, "default_tools_approval_mode": "approve"}
    if variables := entry.get("env"):
        # Only their names go on the command line, since the values may be secret.
        settings["env_vars"] = list(variables)
        os.environ.update(variables)
    for key, value in settings.items():
        command += ["-c", f"mcp_servers.{name}.{key}={json.dumps(value, ensure_ascii=False)}"]

# The working directory lasts from turn to turn.
thread = Path("thread-id")
command += ["resume", thread.read_text(), "-"] if thread.exists() else ["-"]
with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
    for line in process.stdout or []:
        print(line, end="", flush=True)
        if (event := json.loads(line))["type"] == "thread.started":
            thread.write_text(event["thread_id"])
sys.exit(process.returncode)
