"""What the commands that read runs cost, at a usual size and at ten times that."""

import json
import os
import shutil
import subprocess
import time

from lab import BINARY, Lab, answer, call, heading, row


def record(lab: Lab, run: str, calls: int) -> None:
    with open(lab.folder / "requests", "w+") as requests:
        requests.writelines(f"{call('get_widget')}\n" for _ in range(calls))
        requests.seek(0)
        command = (BINARY, "mcp", "--run", run, "--", "echo-server", answer('{"id": 1, "name": "a widget"}'))
        lab.start(None, *command, stdin=requests).wait()


def copy_runs(lab: Lab, run: str, numbers: range) -> None:
    for number in numbers:
        shutil.copytree(lab.home / "runs" / run, lab.home / "runs" / f"{run}-{number}")


def measure(lab: Lab, command: str, size: str) -> None:
    start = time.perf_counter()
    process = lab.start(None, BINARY, *command.split())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, command)
    row(f"`{command}`", size, f"{time.perf_counter() - start:.2f} s", f"{usage.ru_maxrss / 1000:.0f} MB")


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
        os.utime(lab.home / "runs/small/1.jsonl")
        for command in ("runs", "calls"):
            measure(lab, command, f"{numbers.stop:,} runs")
