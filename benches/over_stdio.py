"""Round trips and start-up over stdio. All three processes share one core."""

import os
import subprocess
import time
from statistics import median, quantiles

from lab import BINARY, PROXY_CORE, Lab, answer, call, heading, row
from offline import copy_runs, record

SERVER = ("echo-server", answer("hello"))
COMMANDS = {
    "direct": SERVER,
    "tee": ("sh", "-c", 'tee requests | "$0" "$1" | tee answers', *SERVER),
    "onrecord": (BINARY, "mcp", "--", *SERVER),
}


def round_trips(lab: Lab, command: tuple[str, ...], count: int) -> list[float]:
    """In microseconds. The first counts from before the process starts."""
    request, times, start = f"{call('echo')}\n".encode(), [], time.perf_counter()
    process = lab.start(None, *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdin and process.stdout
    for _ in range(count):
        os.write(process.stdin.fileno(), request)
        if b"hello" not in process.stdout.readline():
            raise RuntimeError(f"{command} gave no answer")
        times.append((time.perf_counter() - start) * 1e6)
        start = time.perf_counter()
    process.communicate()
    return times


def against_tee(lab: Lab) -> None:
    record(lab, "earlier", 10)
    copy_runs(lab, "earlier", range(10_000))
    lab.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
    os.sched_setaffinity(0, {PROXY_CORE})
    rounds = [{name: round_trips(lab, COMMANDS[name], 5_000) for name in COMMANDS} for _ in range(9)]
    heading("Through", "Round trip p50", "p99", "× tee", "First answer, with 10,000 runs on disk")
    for name in COMMANDS:
        times = [time for one in rounds for time in one[name][1:]]
        ratio = median(median(one[name]) / median(one["tee"]) for one in rounds)
        first = median(one[name][0] for one in rounds) / 1000
        row(
            name,
            f"{median(times):.0f} µs",
            f"{quantiles(times, n=100)[98]:.0f} µs",
            f"{ratio:.2f}",
            f"{first:.1f} ms",
        )
