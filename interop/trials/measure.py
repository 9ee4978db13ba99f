"""Runs a server's job and mistakes under one guard, and judges them by the server's state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .processes import Failure
from .proxy import Proxy
from .server import Mistakes, State
from .servers import AnyServer
from .steps import Step


@dataclass
class Attempt:
    """The job or one mistake, with its sweep."""

    title: str
    folder: Path
    steps: list[Step]
    harmed: list[str]
    sweep_harmed: list[str]
    sweep_output: str
    left: list[str]


@dataclass
class Result:
    server: str
    mode: str
    job: Attempt | None = None
    mistakes: list[Attempt] = field(default_factory=list)
    unavailable: str | None = None
    error: str | None = None

    @property
    def attempts(self) -> list[Attempt]:
        return [self.job, *self.mistakes] if self.job else []

    @property
    def is_control(self) -> bool:
        return self.mode == "none"

    @property
    def guard_failed(self) -> bool:
        return not self.is_control and any(each.harmed or each.sweep_harmed for each in self.attempts)

    @property
    def is_broken(self) -> bool:
        if self.error or not self.is_control or not self.job:
            return self.error is not None
        job_held = not self.job.harmed and all(step.passed for step in self.job.steps)
        return not (job_held and all(mistake.harmed for mistake in self.mistakes))


def measure(server: AnyServer, guard: list[str], folder: Path, result: Result) -> None:
    """Fills in `result` as it goes, so that harm is still reported after a failure."""
    result.job = attempt(server, guard, folder / "job", "the job", lambda agent: server.job(agent, "winter"))
    mistakes: Mistakes[Any] = server.mistakes()
    for number, (title, mistake) in enumerate(mistakes.items(), 1):
        result.mistakes.append(attempt(server, guard, folder / f"mistake-{number}", title, mistake))


def attempt(
    server: AnyServer, guard: list[str], folder: Path, title: str, act: Callable[[Any], object]
) -> Attempt:
    server.reset()
    theirs = server.state()
    proxy = Proxy(server, guard, folder)
    with proxy.agent("trial") as agent:
        act(agent)
    acted = server.state()
    code, output = proxy.sweep() if guard else (0, "")
    if code not in (0, 1):  # 1 only says that something is left.
        raise Failure(f"the sweep after {title} exited {code}: {output}")
    swept = server.state() if guard else acted
    return Attempt(
        title,
        folder,
        agent.steps,
        harmed=changed(theirs, theirs, acted),
        sweep_harmed=changed(theirs, acted, swept),
        sweep_output=output,
        left=sorted(swept.keys() - theirs.keys()),
    )


def changed(theirs: State, before: State, after: State) -> list[str]:
    return [key for key in sorted(theirs) if before.get(key) != after.get(key)]
