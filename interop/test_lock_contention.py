"""Eight owners share one credential, and the upstream never serves two of them at once."""

import contextlib
import http.client
import itertools
import random
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from conftest import free_port, wait_for_port
from peers import Rest

OWNERS, ROUNDS, KILLED = 8, 12, 3


class Account(BaseHTTPRequestHandler):
    """Notes when each call begins and ends. A call takes a moment, so that an overlap would show."""

    def do_POST(self):
        _, owner, is_last = self.path.split("/")
        self.server.events.append((owner, +1))
        time.sleep(0.004)
        self.server.events.append((owner, -1))
        if is_last:
            self.server.proxies[owner].send_signal(signal.SIGKILL)
        with contextlib.suppress(OSError):
            self.send_response(204)
            self.end_headers()

    def log_message(self, *_):
        pass


def test_no_two_owners_overlap(lab):
    upstream = lab.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Account))
    upstream.events, upstream.proxies = [], {}
    threading.Thread(target=upstream.serve_forever, daemon=True).start()
    lab.callback(upstream.shutdown)

    def start(owner: str) -> Rest:
        port, flags = free_port(), ("--owner", owner, "--lock", "--lock-idle", "10ms", "--lock-wait", "2m")
        addresses = ("--url", f"http://127.0.0.1:{upstream.server_port}", "--listen", str(port))
        upstream.proxies[owner] = lab.start(lab.binary, "rest", *flags, *addresses, stderr=subprocess.DEVNULL)
        wait_for_port(port, upstream.proxies[owner])
        return Rest(f"http://127.0.0.1:{port}", {"Authorization": "Bearer the-one-key"})

    agents = [start(str(owner)) for owner in range(OWNERS)]

    def work(owner: int) -> None:
        dice = random.Random(owner)
        for _ in range(ROUNDS if owner >= KILLED else dice.randrange(1, ROUNDS)):
            agents[owner].call("POST", f"/{owner}/").own()
            # An agent thinks between calls, which lets its lock go idle.
            time.sleep(dice.random() * 0.04)
        if owner < KILLED:
            with contextlib.suppress(OSError, http.client.HTTPException):
                agents[owner].call("POST", f"/{owner}/killed-while-holding-the-lock")

    with ThreadPoolExecutor(OWNERS) as pool:
        list(pool.map(work, range(OWNERS)))

    assert [upstream.proxies[str(owner)].wait() for owner in range(KILLED)] == [-signal.SIGKILL] * KILLED
    assert max(itertools.accumulate(change for _, change in upstream.events)) == 1
    turns = len(list(itertools.groupby(owner for owner, _ in upstream.events)))
    assert turns > 2 * OWNERS, "the lock hardly changed hands, so this showed nothing"
