"""A scratch folder, the processes in it, and what the system says of them."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BINARY = str(Path(os.environ.get("ONRECORD", "../target/dist/onrecord")).resolve())
# The proxy has a core to itself. The load and the upstream share another.
LOAD_CORE, *_, PROXY_CORE = sorted(os.sched_getaffinity(0))


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def call(tool: str) -> str:
    params = {"name": tool, "arguments": {"text": "hello"}}
    return compact({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})


def answer(text: str) -> str:
    return compact({"jsonrpc": "2.0", "id": 1, "result": {"content": [{"type": "text", "text": text}]}})


def heading(*titles: str) -> None:
    row(*titles)
    print("|---" * len(titles) + "|")


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


@dataclass
class Server:
    port: int
    pid: int

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes(self, field: str) -> float:
        return int(Path(f"/proc/{self.pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1000

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.pid}/fd"))


class Lab(contextlib.ExitStack[None]):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self.home = self.folder / "home"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), "ONRECORD_HOME": str(self.home)}

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return str(self.folder / name)

    def start(self, core: int | None, *command: str, **pipes: Any) -> subprocess.Popen[bytes]:
        pinned = () if core is None else ("taskset", "--cpu-list", str(core))
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, **pipes}
        process = subprocess.Popen([*pinned, *command], cwd=self.folder, env=self.env, **pipes)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def serve(self, core: int | None, port: int, *command: str) -> Server:
        process = self.start(core, *command)
        while process.poll() is None:
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                return Server(port, process.pid)
            time.sleep(0.02)
        raise RuntimeError(f"{command} exited")

    def onrecord(self, upstream_port: int, *flags: str, core: int | None = PROXY_CORE) -> Server:
        port, url = free_port(), f"http://127.0.0.1:{upstream_port}/mcp"
        return self.serve(core, port, BINARY, "mcp", "--listen", str(port), "--url", url, *flags)

    def nginx(self, core: int, outside: str, inside: str) -> Server:
        """`outside` and `inside` are directives before its one server, and within it."""
        port = free_port()
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        spools = " ".join(f"{kind}_temp_path {self.folder}/spool;" for kind in kinds)
        config = f"""
            {"user root;" if os.geteuid() == 0 else ""}
            daemon off; master_process off; pid {self.folder}/{port}.pid; events {{}}
            http {{
                {spools} access_log off; keepalive_requests 1000000000; {outside}
                server {{ listen 127.0.0.1:{port}; {inside} }}
            }}"""
        return self.serve(core, port, "nginx", "-e", "stderr", "-c", self.write(f"{port}.conf", config))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
