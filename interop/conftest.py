"""A scratch home, and the real programs that a test starts in it. All of them stay on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

pytest_plugins = ["machines"]

HERE = Path(__file__).parent
BINARY = str(Path(os.environ.get("ONRECORD", HERE.parent / "target/release/onrecord")).resolve())


class Lab(contextlib.ExitStack):
    binary = BINARY

    def __init__(self, folder: Path):
        super().__init__()
        self.folder = folder
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "ONRECORD_HOME": str(folder / "home")}

    def start(self, *command: str, env: dict[str, str] | None = None, **options) -> subprocess.Popen:
        options = {"cwd": self.folder, "env": self.env | (env or {}), **options}
        process = subprocess.Popen(command, start_new_session=True, **options)
        self.callback(stop, process)
        return process

    def serve(self, *command: str, **options) -> str:
        """Starts a server, with a free port in place of `{port}`, and returns its URL once it accepts."""
        port = free_port()
        process = self.start(*(word.replace("{port}", str(port)) for word in command), **options)
        wait_for_port(port, process)
        return f"http://127.0.0.1:{port}"

    def listen(self, *arguments: str, **options) -> str:
        return self.serve(BINARY, arguments[0], "--listen", "127.0.0.1:{port}", *arguments[1:], **options)

    def run(self, *command: str, check: bool = True, env: dict[str, str] | None = None):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env | (env or {}), capture_output=True, text=True
        )
        assert not check or done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
        return done

    def onrecord(self, *arguments: str, **options):
        return self.run(BINARY, *arguments, **options)

    def calls(self, run: str, method: str | None = None) -> list[dict]:
        lines = self.onrecord("export", run, "--format", "jsonl").stdout.split("\n")
        return [call for call in map(json.loads, filter(None, lines)) if method in (None, call["method"])]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for_port(port: int, process: subprocess.Popen) -> None:
    """Servers announce their readiness in no common way, so this polls."""
    while True:
        assert process.poll() is None, f"{process.args} exited"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.02)


def stop(process: subprocess.Popen) -> None:
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(5)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@pytest.fixture
def lab(tmp_path: Path):
    with Lab(tmp_path) as lab:
        yield lab
