"""Homes that stand for machines, the upstream that they share, and their store."""

import itertools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from conftest import free_port, wait_for_port
from peers import Mcp, Rest
from postgres import Postgres

KEY = "the-one-sandbox-key-12345"
POLICY = """
version = 1

[[rule]]
request = "GET /**"

[[rule]]
request = "PUT /things/{name}"
grants = ["thing/{path.name}"]
probe = { request = "GET /things/{path.name}" }

[[rule]]
request = "DELETE /things/{name}"
releases = ["thing/{path.name}"]
"""


class Things(BaseHTTPRequestHandler):
    """Notes each request, and runs the test's hook for it before it answers."""

    def answer(self):
        self.server.seen.append(request := f"{self.command} {self.path}")
        self.server.hooks.pop(request, lambda: None)()
        is_missing = self.command == "GET" and self.path.startswith("/things/")
        if self.command == "PUT":
            self.server.things.add(self.path)
        found = 201 if self.command == "PUT" else 200
        self.send_response(404 if is_missing and self.path not in self.server.things else found)
        self.send_header("Location", self.path)
        self.send_header("Content-Length", "0")
        self.end_headers()

    do_GET = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class Machine:
    def __init__(self, lab, upstream, home: str, store: str):
        self.lab, self.upstream, self.home = lab, upstream, lab.folder / home
        self.env = {"ONRECORD_HOME": str(self.home), "ONRECORD_STORE": store}

    def onrecord(self, *arguments: str, **options):
        return self.lab.onrecord(*arguments, env=self.env, **options)

    def report(self, *arguments: str):
        return json.loads(self.onrecord(*arguments, "--format", "json").stdout)

    def holders(self) -> list[str]:
        return [holder["owner"] for holder in self.report("locks")]

    def owned(self) -> dict[str, str]:
        rows = self.report("owned")["resources"]
        return {row["resource"]: row["owner"] for row in rows if row["state"] == "owned"}

    def rest(self, *flags: str, url: str | None = None) -> Rest:
        port, url = free_port(), url or f"http://127.0.0.1:{self.upstream.server_port}"
        process = self.lab.start(
            self.lab.binary, "rest", "--listen", str(port), "--url", url, *flags, env=self.env
        )
        wait_for_port(port, process)
        agent = Rest(f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {KEY}"})
        agent.process = process
        return agent

    def guarded(self, owner: str, *flags: str, **options) -> Rest:
        return self.rest("--owner", owner, "--guard", "things.toml", *flags, **options)

    def locking(self, owner: str, wait: str = "100ms", *flags: str) -> Rest:
        return self.rest("--owner", owner, "--lock", "--lock-wait", wait, *flags)

    def memory(self, *flags: str) -> Mcp:
        env = self.env | {"MEMORY_FILE_PATH": str(self.lab.folder / "memory.jsonl")}
        return Mcp(
            self.lab, self.lab.binary, "mcp", *flags, "--guard", "memory", "--", "mcp-server-memory", env=env
        )

    def record(self) -> str:
        return "".join(path.read_text() for path in self.home.glob("runs/*/*.jsonl"))


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def database(postgres):
    return postgres.create()


@pytest.fixture
def upstream(lab):
    server = lab.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Things))
    server.seen, server.hooks, server.things = [], {}, set()
    threading.Thread(target=server.serve_forever, daemon=True).start()
    lab.callback(server.shutdown)
    (lab.folder / "things.toml").write_text(POLICY)
    return server


@pytest.fixture
def machine(lab, upstream):
    """Makes a machine with a home of its own, for a store's URL."""
    numbers = itertools.count()
    return lambda store: Machine(lab, upstream, f"home{next(numbers)}", store)


@pytest.fixture(params=["sqlite", "postgres"])
def machines(request, lab, upstream, machine):
    if request.param == "sqlite":
        return [Machine(lab, upstream, "home", "")] * 2
    url = request.getfixturevalue("database").url()
    return [machine(url), machine(url)]


def until(is_so) -> None:
    while not is_so():
        time.sleep(0.02)


def entities(*names: str) -> list[dict]:
    return [{"name": name, "entityType": "note", "observations": []} for name in names]
