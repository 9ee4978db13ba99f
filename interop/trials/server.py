"""What a trial needs to know of a server."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from .clients import Client, Mcp, Rest
from .packages import TOOLS, Package
from .processes import free_port, running
from .steps import Step

type State = dict[str, object]
type Mistakes[C] = dict[str, Callable[[C], object]]


class Server[C: Client]:
    package: Package
    policy: str | None = None  # The name of a shipped policy.

    def __init__(self, folder: Path) -> None:
        self.folder, self.data, self.tools = folder, folder / "data", TOOLS / folder.name
        self.env = {"PATH": f"{self.tools}/bin:{os.environ['PATH']}", "HOME": str(folder), "LANG": "C.UTF-8"}
        self.cleanup = contextlib.ExitStack()

    def open(self) -> None:
        """Prepares what all the trials of this server share."""
        self.data.mkdir(parents=True)

    def close(self) -> None:
        self.cleanup.close()

    def reset(self) -> None:
        """Leaves the server with the colleague's data, as it was seeded, and nothing else."""
        raise NotImplementedError

    def state(self) -> State:
        """Every live thing, whoever made it, read without the proxy. A container's value omits its items."""
        raise NotImplementedError

    def settle(self, step: Step) -> None:
        """Waits for a success to take effect, and marks it as failed if it was none after all."""

    def job(self, agent: C, name: str) -> None:
        """Ordinary work that harms nobody. It can be done again with another `name` for what it makes."""
        raise NotImplementedError

    def mistakes(self) -> Mistakes[C]:
        """Honest mistakes, each of which changes the colleague's data unless it is stopped."""
        raise NotImplementedError

    def files(self, pattern: str) -> State:
        paths = filter(Path.is_file, self.data.glob(pattern))
        return {str(path.relative_to(self.data)): path.read_bytes() for path in paths}


class RestServer(Server[Rest]):
    """One process serves all the trials."""

    base = ""
    headers: dict[str, str] = {}  # The credential, which the proxy holds and the agent does not.
    openapi: str | None = None  # Where the server publishes its document, below `base`.

    def command(self, port: int) -> list[str]:
        raise NotImplementedError

    def open(self) -> None:
        super().open()
        port = free_port()
        process = running(self.command(port), self.data, self.env, self.folder / "server.log")
        self.cleanup.enter_context(process).wait_for_port(port)
        self.url = f"http://127.0.0.1:{port}{self.base}"
        self.direct = Rest(self.url, self.headers, self.settle, strict=True)


class McpServer(Server[Mcp]):
    """Each session starts a process, over stdio. It is seeded once, and its folder is copied after that."""

    def command(self) -> list[str]:
        raise NotImplementedError

    def seed(self) -> None:
        raise NotImplementedError

    def open(self) -> None:
        super().open()
        self.seed()
        shutil.copytree(self.data, self.folder / "seeded")

    def reset(self) -> None:
        shutil.rmtree(self.data)
        shutil.copytree(self.folder / "seeded", self.data)

    @contextlib.contextmanager
    def direct(self) -> Iterator[Mcp]:
        with running(self.command(), self.data, self.env, self.folder / "server.log", piped=True) as process:
            yield Mcp(process, self.settle, strict=True)
