"""Running the official clients."""

import json
from pathlib import Path

HERE = Path(__file__).parent
CLIENTS = {
    "typescript": ("node", str(HERE / "clients/typescript.js")),
    "python": ("python", str(HERE / "clients/python.py")),
}
ECHO = ("python", str(HERE / "servers/echo.py"))


def converse(lab, client: str, server: str | list[str], mode: str, calls: list, **options) -> list[dict]:
    script = json.dumps({"server": server, "mode": mode, "calls": calls})
    return json.loads(lab.run(*CLIENTS[client], script, **options).stdout)
