"""Whether memory and descriptors stay flat, and what a second thread brings."""

import resource
import socket
import time
from statistics import median

from lab import Lab, Server, heading, row
from over_http import load, small_upstream

STREAMS = 1_000


def stays_flat(lab: Lab) -> None:
    heading("After", "Memory", "Descriptors")
    upstream = small_upstream(lab)
    proxy, calls = lab.onrecord(upstream.port), 0
    for goal in (100_000, 1_000_000):
        while calls < goal:
            calls += load(lab, proxy, "get_widget").calls
        report(f"{goal:,} calls", proxy)

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    listener = lab.enter_context(socket.create_server(("127.0.0.1", 0)))
    proxy = lab.onrecord(listener.getsockname()[1])
    for wave in range(1, 21):
        ends = [end for _ in range(STREAMS) for end in open_stream(proxy, listener)]
        if wave in (1, 10, 20):
            report(f"opening {STREAMS:,} streams, wave {wave}", proxy)
        for end in ends:
            end.close()
    report("closing them", proxy)

    print()
    heading("`--threads`", "Small calls a second, with no process pinned but the load")
    proxies = {threads: lab.onrecord(upstream.port, "--threads", threads, core=None) for threads in "12"}
    for threads, proxy in proxies.items():
        row(threads, f"{median(load(lab, proxy, 'get_widget').rate for _ in range(3)):,.0f}")


def open_stream(proxy: Server, listener: socket.socket) -> tuple[socket.socket, socket.socket]:
    agent = socket.create_connection(("127.0.0.1", proxy.port))
    agent.sendall(b"GET /mcp HTTP/1.1\r\nHost: localhost\r\n\r\n")
    upstream, _ = listener.accept()
    upstream.recv(4096)
    upstream.sendall(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n: open\n\n")
    agent.recv(4096)
    return agent, upstream


def report(moment: str, proxy: Server) -> None:
    # The proxy gives no sign of having closed its ends.
    time.sleep(0.5)
    row(moment, f"{proxy.megabytes('VmRSS'):.0f} MB", f"{proxy.descriptors():,}")
