"""Runs onrecord in front of a server."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .clients import Mcp, Rest
from .processes import free_port, running
from .server import RestServer
from .servers import AnyServer

BINARY = Path(os.environ.get("ONRECORD", Path(__file__).parents[2] / "target/debug/onrecord")).resolve()


class Proxy:
    """One home, with its own ledger. No `guard` flags means no guard."""

    def __init__(self, server: AnyServer, guard: list[str], folder: Path) -> None:
        self.server, self.folder = server, folder
        self.flags = [*guard, "--owner", "agent", "--workspace", "trial"] if guard else []
        self.env = server.env | {"ONRECORD_HOME": str(folder / "home")}

    def upstream(self) -> list[str]:
        if isinstance(self.server, RestServer):
            headers = [f"--header={name}: {value}" for name, value in self.server.headers.items()]
            return ["--url", self.server.url, *headers]
        return ["--", *self.server.command()]

    @contextlib.contextmanager
    def agent(self, run: str) -> Iterator[Any]:
        """A client of the kind that the server takes."""
        server, log = self.server, self.folder / "proxy.log"
        arguments = ["--run", run, *self.flags, *self.upstream()]
        if isinstance(server, RestServer):
            port = free_port()
            command = [str(BINARY), "rest", "--listen", f"127.0.0.1:{port}", *arguments]
            with running(command, server.data, self.env, log) as process:
                process.wait_for_port(port)
                yield Rest(f"http://127.0.0.1:{port}", {}, server.settle)
        else:
            with running([str(BINARY), "mcp", *arguments], server.data, self.env, log, piped=True) as process:
                agent = Mcp(process, server.settle)
                yield agent
                agent.input.close()
                process.wait()

    def run(self, *arguments: str) -> tuple[int, str]:
        log = self.folder / f"{arguments[0]}.log"
        with running([str(BINARY), *arguments], self.server.data, self.env, log) as process:
            return process.wait(), log.read_text().strip()

    def sweep(self) -> tuple[int, str]:
        kind = ["--rest"] if isinstance(self.server, RestServer) else []
        return self.run("sweep", "--yes", *kind, *self.flags, *self.upstream())
