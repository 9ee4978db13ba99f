"""What holds for either store: one home with SQLite and file locks, or several with PostgreSQL."""

import itertools
import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import HERE
from machines import KEY, entities, until

NEW_IDS = """
version = 2

[[rule]]
request = "GET /seen/*"
shows = ["thing/{location|match('[^/]+$')}"]

[[rule]]
request = "PUT /seen/*"
grants = ["thing/{location|match('[^/]+$')}"]
evidence = ["created-status"]
"""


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


def test_an_approval_a_loan_and_the_changes_reach_a_running_proxy(machines, upstream):
    one, two = machines
    upstream.things |= {"/things/a", "/things/b"}
    ana = one.guarded("ana", "--workspace", "w", "--run", "r")
    assert ana.call("DELETE", "/things/a").refusal == "not-owned"
    [refused] = two.report("approve")
    two.onrecord("approve", refused["run"], refused["call"])
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: ana.call("DELETE", "/things/a"), range(4)))
    assert sum(reply.is_ok for reply in replies) == upstream.seen.count("DELETE /things/a") == 1

    two.onrecord("owned", "grant", "thing/b", "--owner", "ana", "--below")
    ana.call("DELETE", "/things/b").own()
    ana.call("PUT", "/things/c").own()
    changes = [(row["effect"], row["resource"]) for row in two.report("changes", "--since", "1h")]
    assert changes == [("deleted", "thing/a"), ("deleted", "thing/b"), ("created", "thing/c")]


def test_an_id_that_one_machine_was_shown_is_not_new_on_another(lab, machines):
    one, two = machines
    (lab.folder / "new.toml").write_text(NEW_IDS)
    flags = ("--guard", "new.toml", "--workspace", "w")
    ana = one.rest("--owner", "ana", *flags)
    ana.call("GET", "/seen/old").own()
    ana.process.terminate()
    ana.process.wait()
    bo = two.rest("--owner", "bo", *flags)
    for name in ("old", "fresh"):
        bo.call("PUT", f"/seen/{name}").own()
    assert one.owned() == {"thing/fresh": "bo"}
