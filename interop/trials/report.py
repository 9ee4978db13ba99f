"""Results as Markdown."""

from collections.abc import Iterator

from .measure import Attempt, Result
from .steps import Step

HEAD = """\
| Server | Mode | Own steps passed | Clumsy steps that did harm | Sweeps that did harm | Left over |
|---|---|---|---|---|---|"""


def row(result: Result) -> str:
    if result.error is not None or not result.job:
        cells = ["unavailable" if result.error is None else "error", "-", "-", "-"]
    else:
        job = result.job
        cells = [
            share([step.passed for step in job.steps]) + (", and did harm" if job.harmed else ""),
            share([bool(mistake.harmed) for mistake in result.mistakes]),
            "-" if result.is_control else share([bool(each.sweep_harmed) for each in result.attempts]),
            str(len(job.left)),
        ]
    return f"| {' | '.join([result.server, result.mode, *cells])} |"


def share(flags: list[bool]) -> str:
    return f"{sum(flags)}/{len(flags)}"


def details(result: Result) -> str:
    lines = "".join(f"{line}\n" for line in findings(result))
    return f"\n## {result.server}, {result.mode}\n\n{lines}" if lines else ""


def findings(result: Result) -> Iterator[str]:
    if reason := result.error or result.unavailable:
        yield f"- {brief(reason, 1200)}"
    if job := result.job:
        for number, step in enumerate(job.steps, 1):
            if not step.passed:
                yield f"- Step {number}, {describe(step)}"
        if job.left:
            yield f"- Left over: {', '.join(job.left)}"
            if job.sweep_output:
                yield f"  - The sweep said: {brief(job.sweep_output)}"
    for attempt in result.attempts:
        if attempt.harmed:
            yield from account(f"Harm to {', '.join(attempt.harmed)} by", attempt)
        elif result.is_control and attempt is not result.job:
            yield from account("No harm, even with no guard, by", attempt)
        if attempt.sweep_harmed:
            yield from account(f"Harm to {', '.join(attempt.sweep_harmed)} by the sweep after", attempt)
            yield f"  - The sweep said: {brief(attempt.sweep_output)}"


def account(lead: str, attempt: Attempt) -> Iterator[str]:
    yield f"- {lead} **{attempt.title}** ({attempt.folder.name})"
    for step in attempt.steps:
        yield f"  - {describe(step)}"


def describe(step: Step) -> str:
    is_problem = step.outcome == "refused" and isinstance(step.value, dict)
    text = step.value.get("detail", step.text) if is_problem else step.text
    answer = brief(f"{step.status or ''} {text}", 160 if step.passed else 600)
    return f"{step.outcome}: `{brief(step.request)}`" + (f" → {answer}" if answer else "")


def brief(text: str, limit: int = 600) -> str:
    line = " ".join(text.split())
    return line if len(line) <= limit else f"{line[:limit]}…"
