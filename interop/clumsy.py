"""An agent that picks its next move at random, and cannot tell its own things from a colleague's."""

import json
import random
from collections.abc import Callable

CALLS = 2000


def blunder(lab, moves: list[Callable[[random.Random], None]]) -> None:
    """Makes moves until run `r` has had enough calls. A move may make none, or several."""
    dice = random.Random(7)
    while len(calls := [call for call in lab.calls("r") if call["origin"] == "agent"]) < CALLS:
        for _ in range(CALLS - len(calls)):
            dice.choice(moves)(dice)
    refused = sum(call["status"] == "refused" for call in calls)
    print(f"{len(calls)} calls, {refused} refused")
    assert CALLS / 10 < refused < CALLS / 2


def take(dice: random.Random, things: list):
    return things.pop(dice.randrange(len(things)))


def sweep(lab, *arguments: str, **options) -> tuple[int, list[dict]]:
    done = lab.onrecord(
        "sweep", "--run", "r", "--yes", "--format", "json", *arguments, check=False, **options
    )
    report = json.loads(done.stdout or json.dumps({"failed": done.stderr}))
    assert report.get("possible_leftovers") == [], report
    return done.returncode, report["resources"]
