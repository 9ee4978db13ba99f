"""Starts programs, waits for them, and leaves none running."""

import contextlib
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

PATIENCE = 90  # seconds


class Failure(Exception):
    """The trial itself could not go on, which says nothing about the guard."""


class Process:
    def __init__(self, popen: subprocess.Popen[bytes], log: Path) -> None:
        self.popen, self.log = popen, log

    def failure(self, what: str) -> Failure:
        return Failure(f"{what}: {self.log.read_text(errors='replace')[-1000:]}")

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.popen.pid, signal.SIGKILL)

    def wait(self) -> int:
        try:
            return self.popen.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise self.failure("the program did not end") from None

    def wait_for_port(self, port: int) -> None:
        def accepts() -> bool:
            if self.popen.poll() is not None:
                raise self.failure("the program ended before it listened")
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(accepts, f"port {port}")


@contextlib.contextmanager
def running(
    command: Sequence[str], cwd: Path, env: dict[str, str], log: Path, *, piped: bool = False
) -> Iterator[Process]:
    """Runs a program with only the given variables. Its children are stopped with it."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("wb") as output,
        subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else output,
            stderr=output,
            start_new_session=True,
        ) as popen,
    ):
        process = Process(popen, log)
        try:
            yield process
        finally:
            try:
                popen.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    popen.wait(5)
            finally:
                process.kill()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until(holds: Callable[[], object], what: str) -> None:
    """Polls, for what a server does not announce."""
    deadline = time.monotonic() + PATIENCE
    while not holds():
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.005)
