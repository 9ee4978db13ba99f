"""The ledger, locks, seats and fingerprints behave alike in a shared home and in PostgreSQL.

Tests that take `machines` run against both. With PostgreSQL, each machine has a home of its own.
"""

import contextlib
import itertools
import json
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from conftest import HERE, free_port, wait_for_port
from peers import Mcp, Rest
from postgres import PASSWORD, Network, Postgres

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
        self.send_response(404 if is_missing and self.path not in self.server.things else 200)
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


def test_ownership_is_shared_and_swept_from_elsewhere(lab, machines):
    one, two = machines
    # A NUL, a backslash, and more than fits in a page of an index.
    names = ["plain", "nul\0\\0", "é%_", "".join(str(n**7) for n in range(600))]
    one.memory("--owner", "ana", "--tag", "job=1").call("create_entities", entities=entities(*names)).own()
    assert list(two.owned().values()) == ["ana"] * 4

    refused = two.memory("--owner", "bo").call("delete_entities", entityNames=["plain"])
    assert refused.refusal == "not-owned"
    ana = two.memory("--owner", "ana")
    assert "entity/plain" in json.dumps(ana.call("delete_entities", entityNames=["other"]).value)
    ana.call("delete_entities", entityNames=["plain"]).own()
    assert len(one.owned()) == 3

    two.env["MEMORY_FILE_PATH"] = str(lab.folder / "memory.jsonl")
    two.onrecord("sweep", "--tag", "job=1", "--yes", "--guard", "memory", "--", "mcp-server-memory")
    assert one.owned() == {}
    assert ana.call("read_graph").own()["entities"] == []


def test_a_release_takes_what_is_below_and_no_more(machines):
    one, two = machines
    for resource in ("repo/a", "repo/a/issue/1", "repo/ab", "repo/a0"):
        one.onrecord("owned", "grant", resource, "--owner", "ana", "--workspace", "w")
    two.onrecord("owned", "grant", "repo/ab", "--owner", "bo")
    two.onrecord("owned", "release", "repo/a")
    assert one.owned() == {"repo/ab": "bo", "repo/a0": "ana"}


def test_racing_creates_of_one_name_have_one_winner(machines):
    agents = {str(n): machines[n % 2].guarded(str(n)) for n in range(4)}
    winners = {}
    with ThreadPoolExecutor(4) as pool:
        for name in "abcde":
            calls = {
                owner: pool.submit(agent.call, "PUT", f"/things/{name}") for owner, agent in agents.items()
            }
            [winners[f"thing/{name}"]] = [owner for owner, call in calls.items() if call.result().is_ok]
    assert machines[0].owned() == winners


def test_an_unanswered_create_is_a_possible_leftover(machines, upstream):
    one, two = machines
    ana = one.guarded("ana")
    upstream.hooks["PUT /things/a"] = ana.process.kill
    with pytest.raises(OSError):
        ana.call("PUT", "/things/a")
    assert [doubt["owner"] for doubt in two.report("owned")["possible_leftovers"]] == ["ana"]
    two.onrecord("owned", "dismiss", "--owner", "ana")
    assert one.report("owned") == {"resources": [], "possible_leftovers": []}


def test_a_delete_that_was_not_sent_gives_nothing_up(machines):
    one, two = machines
    one.onrecord("owned", "grant", "thing/a", "--owner", "ana", "--workspace", "w")
    ana = two.guarded("ana", "--workspace", "w", "--rate", "1/1h")
    ana.call("GET", "/").own()
    assert [ana.call("DELETE", "/things/a").refusal for _ in range(10)] == ["rate"] * 10
    until(lambda: one.owned() == {"thing/a": "ana"})


def test_a_lock_is_shared_by_one_owner_and_freed_by_its_last_death(machines, upstream):
    one, two = machines
    first, second, bo = one.locking("ana"), two.locking("ana"), two.locking("bo")
    first.call("GET", "/first").own()
    second.call("GET", "/second").own()
    [holder] = two.report("locks")
    assert (holder["owner"], holder["host"], holder["pid"]) == (
        "ana",
        socket.gethostname(),
        first.process.pid,
    )
    assert socket.gethostname() in two.onrecord("locks").stdout

    first.process.kill()
    first.process.wait()
    refused = bo.call("GET", "/bo")
    assert refused.refusal == "locked" and "ana is using" in json.dumps(refused.value)
    second.process.kill()
    one.locking("cy", "2m").call("GET", "/cy").own()
    assert two.holders() == ["cy"]
    assert upstream.seen == ["GET /first", "GET /second", "GET /cy"]


def test_owners_take_turns(machines, upstream):
    agents = [machines[n % 2].locking(str(n), "2m", "--lock-idle", "1ms") for n in range(4)]
    events = []

    def linger():
        events.append(+1)
        time.sleep(0.01)
        events.append(-1)

    def work(n: int):
        for turn in range(10):
            upstream.hooks[f"GET /{n}/{turn}"] = linger
            agents[n].call("GET", f"/{n}/{turn}").own()
            time.sleep(0.02)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert (len(events), max(itertools.accumulate(events))) == (80, 1)
    until(lambda: machines[0].holders() == [])


def test_seats_are_shared(machines):
    one, two = machines
    agent = two.rest("--seats", "--guard", "things.toml")
    agent.headers["Authorization"] = f"Bearer {one.report('seat', 'add', 'ana')['token']}"
    agent.call("PUT", "/things/a").own()
    assert one.owned() == {"thing/a": "ana"}
    assert "already" in two.onrecord("seat", "add", "ana", check=False).stderr
    assert [seat["name"] for seat in two.report("seat", "list")] == ["ana"]
    one.onrecord("seat", "remove", "ana")
    assert not agent.call("GET", "/").is_ok


def test_a_secret_has_one_fingerprint(lab, machines):
    one, two = machines
    one.rest().call("GET", "/").own()
    (lab.folder / "log.txt").write_text(KEY)
    two.env["SANDBOX"] = KEY
    two.onrecord("scrub", "--credential-env", "SANDBOX", "log.txt")
    mark = (lab.folder / "log.txt").read_text()
    assert mark.startswith("[redacted:") and mark in one.record()


def test_the_documented_query_reads_several_machines(lab, machines):
    (lab.folder / "exports").mkdir()
    for n, (owner, path) in enumerate([("ana", "/things/a"), ("bo", "/things/a")]):
        agent = machines[n].guarded(owner, "--run", f"r{n}", "--tag", f"machine=m{n}")
        agent.call("PUT", path)
        agent.call("GET", "/")
        machines[n].onrecord("export", f"r{n}", "--format", "parquet", "-o", f"exports/m{n}.parquet")
    [query] = re.findall(r"```sql\n(.*?)```", (HERE.parent / "docs/machines.md").read_text(), re.DOTALL)
    script = "import duckdb, json, sys; print(json.dumps(duckdb.sql(sys.argv[1]).fetchall()))"
    rows = json.loads(lab.run(str(HERE / ".tools/readers/bin/python"), "-c", script, query).stdout)
    assert rows == [["m0", "ana", 2, 0], ["m1", "bo", 2, 1]]


def test_a_terminated_lock_connection_stops_forwarding(database, machine, upstream):
    one, two = machine(database.url()), machine(database.url())
    ana, bo = one.locking("ana"), two.locking("bo", "2m")
    ana.call("GET", "/before").own()
    assert database.cut_lock_connections() == 1
    bo.call("GET", "/bo").own()
    assert ana.call("GET", "/without").refusal == "locked"
    bo.process.kill()
    until(lambda: one.holders() == [])
    ana.call("GET", "/after").own()
    assert upstream.seen == ["GET /before", "GET /bo", "GET /after"]
    assert "ana lost the lock" in one.record()


def test_a_lock_lost_during_a_create_neither_forwards_nor_grants(database, machine, upstream):
    one = machine(database.url())
    ana = one.guarded("ana")
    upstream.hooks["GET /things/a"] = upstream.hooks["PUT /things/b"] = database.cut_lock_connections
    assert ana.call("PUT", "/things/a").refusal == "unrecorded"
    ana.call("PUT", "/things/b").own()
    assert upstream.things == {"/things/b"}
    assert one.owned() == {}
    assert len(one.report("owned")["possible_leftovers"]) == 1


def test_a_silent_network_stops_the_holder_before_its_lock_is_freed(lab, database, machine, upstream):
    network = lab.enter_context(Network(database.server.port))
    one, two = machine(database.url(port=network.port)), machine(database.url())
    ana, bo = one.locking("ana"), two.locking("bo", "2m")
    ana.call("GET", "/ana").own()
    network.is_silent = True
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(lambda: bo.call("GET", "/bo"))
        until(lambda: ana.call("GET", "/ana").refusal == "unrecorded")
        waiting.result().own()
    assert ana.call("GET", "/ana").refusal == "unrecorded"
    assert upstream.seen[-1] == "GET /bo"
    network.is_silent = False
    assert ana.call("GET", "/ana").refusal == "locked"


def test_a_store_that_hangs_holds_up_no_read(lab, database, machine, upstream):
    network = lab.enter_context(Network(database.server.port))
    ana = machine(database.url(port=network.port)).guarded("ana")
    network.is_silent = True
    with ThreadPoolExecutor(1) as pool:
        write = pool.submit(ana.call, "PUT", "/things/a")
        network.has_swallowed.wait()
        ana.call("GET", "/").own()
        assert not write.done()
        assert write.result().refusal == "unrecorded"
        assert "no answer in 5 s" in json.dumps(write.result().value)
    network.is_silent = False
    ana.call("PUT", "/things/a").own()


def test_proxies_outlast_a_restart_of_the_database(database, machine, upstream):
    one, two = machine(database.url()), machine(database.url())
    ana, bo, cy = one.guarded("ana"), one.locking("bo"), two.locking("cy")
    ana.call("PUT", "/things/a").own()
    bo.call("GET", "/").own()
    with database.server.down():
        refused = ana.call("DELETE", "/things/a")
        assert refused.refusal == "unrecorded"
        assert f"the store at 127.0.0.1:{database.server.port}" in json.dumps(refused.value)
        assert bo.call("GET", "/unlocked").refusal == "unrecorded"
        ana.call("GET", "/").own()
        assert two.onrecord("owned", check=False).returncode == 2
        two.onrecord("runs")
    ana.call("DELETE", "/things/a").own()
    cy.call("GET", "/").own()
    assert bo.call("GET", "/unlocked").refusal == "locked"
    assert "GET /unlocked" not in upstream.seen


def test_a_burst_of_calls_holds_one_connection(database, machine):
    ana = machine(database.url()).locking("ana")
    with ThreadPoolExecutor(5) as pool:
        assert all(reply.is_ok for reply in pool.map(lambda _: ana.call("GET", "/"), range(50)))
    until(lambda: database.sql("SELECT count(*) FROM pg_locks JOIN onrecord.holders ON pid = backend") == "1")


def test_racing_processes_create_one_schema(lab, database, machine):
    machines = [machine(database.url()) for _ in range(12)]
    racers = [lab.start(lab.binary, "seat", "add", str(n), env=one.env) for n, one in enumerate(machines)]
    assert [racer.wait() for racer in racers] == [0] * 12
    assert len(machines[0].report("seat", "list")) == 12
    assert not any(one.home.exists() for one in machines)


def test_a_schema_of_its_own_is_enough(postgres, machine):
    database = postgres.create(owner="admin")
    one = machine(database.url())
    assert "let the user own" in one.onrecord("locks", check=False).stderr
    database.sql("CREATE SCHEMA onrecord AUTHORIZATION ci")
    assert one.holders() == []


def test_format_1_is_read_and_a_newer_one_refused(lab, database, machine):
    sample = HERE.parent / "tests/samples/store-1.sql"
    lab.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", database.url(), "-f", str(sample))
    one = machine(database.url())
    assert one.owned() == {"thing/a": "ana"}
    assert [doubt["owner"] for doubt in one.report("owned")["possible_leftovers"]] == ["ana"]
    assert [seat["name"] for seat in one.report("seat", "list")] == ["ana"]
    assert one.holders() == []
    one.guarded("ana", "--workspace", "sandbox", "--lock").call("DELETE", "/things/a").own()
    assert one.report("locks")[0]["lock"] == "credential 82d1d100a58b"
    # Releases that share a store must number their locks alike.
    assert database.sql("SELECT DISTINCT lock FROM onrecord.holders") == "-2442544293010640152"

    database.sql("UPDATE onrecord.store SET format = 2")
    refused = one.onrecord("owned", check=False)
    assert refused.returncode == 2 and "format 2" in refused.stderr and "upgrade" in refused.stderr


def test_a_replaced_store_is_refused(database, machine):
    one = machine(database.url())
    ana = one.locking("ana")
    database.sql("DROP SCHEMA onrecord CASCADE")
    assert one.holders() == []
    with database.server.down():
        pass
    assert "restart onrecord" in json.dumps(ana.call("GET", "/").value)


@pytest.mark.parametrize(
    ("host", "query", "outcome"),
    [
        ("127.0.0.1", "sslmode=disable", "f"),
        ("127.0.0.1", "", "t"),
        ("127.0.0.1", "sslmode=require&channel_binding=require", "t"),
        ("127.0.0.1", "sslmode=verify-ca&sslrootcert={authority}", "t"),
        ("localhost", "sslmode=verify-full&sslrootcert={authority}", "t"),
        ("127.0.0.1", "sslmode=verify-full&sslrootcert={authority}", "not valid for name"),
        ("localhost", "sslmode=require&sslrootcert={stranger}", "UnknownIssuer"),
        ("localhost", "sslmode=verify-ca&sslrootcert={stranger}", "UnknownIssuer"),
        ("localhost", "sslmode=verify-full&sslrootcert={stranger}", "UnknownIssuer"),
        ("localhost", "sslmode=verify-full", "UnknownIssuer"),
    ],
)
def test_tls(database, machine, host, query, outcome):
    one = machine(database.url("?" + query.format(**vars(database.server)), host))
    if outcome not in ("t", "f"):
        assert outcome in one.onrecord("locks", check=False).stderr
        return
    one.locking("ana").call("GET", "/").own()
    assert database.sql("SELECT ssl FROM pg_stat_ssl JOIN onrecord.holders ON pid = backend") == outcome


def test_required_tls_never_falls_back(database, machine):
    with database.server.down(), contextlib.ExitStack() as plain:
        database.server.start(ssl="off")
        plain.callback(database.server.stop)
        refused = machine(database.url("?sslmode=require")).onrecord("locks", check=False)
        assert "does not support TLS" in refused.stderr
        assert machine(database.url()).holders() == []


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://ci:hunter2@{server}/x", "postgres://USER"),
        ("host=127.0.0.1 password=hunter2", "postgres://USER"),
        ("postgres://ci:hunter2", "postgres://USER"),
        ("postgres://ci:a/hunter2@{server}/x", "percent-encode"),
        ("postgres://{server}/x", "names no user"),
        ("postgres://ci@{server}/x?password=hunter2", "only the parameters"),
        ("postgres://ci:hunter2@{server}/x?sslmode=on", "unknown sslmode"),
        ("postgres://ci:hunter2@{server}/x?sslmode=verify-ca", "add sslrootcert"),
        ("postgres://ci:hunter2@{server}/x?sslrootcert=none.pem", "cannot read the store's sslrootcert"),
        ("postgres://ci:hunter2@{server}/x?sslrootcert=things.toml", "has no certificate"),
        ("postgres://ci:hunter2@{server}/x", "password authentication failed"),
        ("postgres://ci:{password}@{server}/x", 'database "x" does not exist'),
        ("", "postgres://USER"),
    ],
)
def test_a_bad_url_is_explained_and_not_quoted(lab, upstream, postgres, url, cause):
    url = url.format(server=f"127.0.0.1:{postgres.port}", password=quote(PASSWORD, safe=""))
    for command, code in (["locks"], 2), (["mcp", "--", "cat"], 125):
        done = lab.onrecord("--store", url, *command, check=False)
        assert done.returncode == code and cause in done.stderr
        assert "hunter2" not in done.stderr and "7f3a" not in done.stderr


def test_the_password_goes_nowhere(lab, database, machine):
    one = machine(database.url())
    shown = [one.onrecord(*command, "--help").stdout for command in ([], ["mcp"], ["owned"])]
    shown.append(one.onrecord("mcp", "--", "sh", "-c", "env >child.txt", check=False).stderr)
    shown.append((lab.folder / "child.txt").read_text())
    assert "ONRECORD_HOME" in shown[-1]
    one.memory().call("search_nodes", query=f"{PASSWORD} {database.url()}").own()
    assert "search_nodes" in one.record()
    assert "7f3a" not in "".join(shown) + one.record()


def test_demo_and_scratch_clients_need_no_store(machine):
    one = machine(f"postgres://ci@127.0.0.1:{free_port()}/x")
    one.onrecord("demo")
    assert "read_graph" in one.onrecord("policy", "init", "--", "mcp-server-memory").stdout


def test_wrap_and_doctor_keep_the_store(lab, database, machine):
    one, config = machine(database.url()), lab.folder / "mcp.json"
    original = {"mcpServers": {"memory": {"command": "mcp-server-memory"}}}
    config.write_text(json.dumps(original))
    target = ("cursor", "--config", str(config))

    def problems() -> list[str]:
        report = json.loads(one.onrecord("doctor", *target, "--format", "json", check=False).stdout)
        return [problem["code"] for problem in report["files"][0]["servers"][0]["problems"]]

    lab.onrecord("wrap", *target)
    assert problems() == ["other-store"]
    for flags in ["--dry-run"], []:
        done = one.onrecord("wrap", *target, "--lock", *flags)
        assert "7f3a" not in done.stdout + done.stderr
    assert problems() == []
    with database.server.down():
        assert problems() == ["proxy-failed"]

    entry = json.loads(config.read_text())["mcpServers"]["memory"]
    assert "7f3a" not in json.dumps(entry["args"])
    Mcp(lab, entry["command"], *entry["args"], env=entry["env"]).call("read_graph").own()
    assert machine(database.url()).holders() == ["cursor"]
    lab.onrecord("unwrap", *target)
    assert json.loads(config.read_text()) == original
