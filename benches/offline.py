"""What the commands that read runs cost, at a usual size and at ten times that."""

import contextlib
import json
import os
import shutil
import subprocess
import time

from lab import BINARY, Lab, Server, answer, call, heading, row


def record(lab: Lab, run: str, calls: int) -> None:
    """Ten calls at a time."""
    command = (BINARY, "mcp", "--run", run, "--", "echo-server", answer('{"id": 1, "name": "a widget"}'))
    proxy = lab.start(None, *command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert proxy.stdin and proxy.stdout
    requests = f"{call('get_widget')}\n".encode() * 10
    for _ in range(calls // 10):
        os.write(proxy.stdin.fileno(), requests)
        for _ in range(10):
            proxy.stdout.readline()
    proxy.communicate()


def copy_runs(lab: Lab, run: str, numbers: range) -> None:
    """Each is a minute older than the one before."""
    for number in numbers:
        copy = shutil.copytree(lab.home / "runs" / run, lab.home / "runs" / f"{run}-{number}")
        os.utime(copy / "1.jsonl", (time.time() - 60 * number,) * 2)


def measure(lab: Lab, command: str, size: str) -> None:
    start, peak = time.perf_counter(), 0.0
    process = lab.start(None, BINARY, *command.split())
    while process.poll() is None:
        # A process that has just ended has no memory to read.
        with contextlib.suppress(IndexError):
            peak = Server(0, process.pid).megabytes("VmHWM")
        time.sleep(0.002)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    row(f"`{command}`", size, f"{time.perf_counter() - start:.2f} s", f"{peak:.0f} MB")


def tool(number: int) -> dict[str, object]:
    field = {"type": "string", "description": "The name of the thing, as the list shows it."}
    schema = {"type": "object", "properties": {f"field_{number}_{at}": field for at in range(8)}}
    return {
        "name": f"get_thing_{number}",
        "description": "Gets one thing by its name.",
        "inputSchema": schema,
    }


def reading(lab: Lab) -> None:
    heading("Command", "Input", "Time", "Peak memory")
    lab.write("tools.json", json.dumps([tool(number) for number in range(1_000)]))
    measure(lab, "lint tools.json", "1,000 tools")
    for calls in (100_000, 1_000_000):
        record(lab, "RUN", calls)
        for command in ("calls RUN", "lint --run RUN", "export RUN --format parquet -o out"):
            measure(lab, command, f"{calls:,} calls")
        shutil.rmtree(lab.home / "runs")
    record(lab, "small", 10)
    for numbers in (range(1, 1_000), range(1_000, 10_000)):
        copy_runs(lab, "small", numbers)
        for command in ("runs", "calls"):
            measure(lab, command, f"{numbers.stop:,} runs")
