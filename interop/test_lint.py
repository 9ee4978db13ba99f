"""Lint on what the official SDKs send for a crash, an empty answer, a lost field, and their sound twins."""

import collections
import json
import re

import pytest

from peers import Mcp
from sdk import HERE

# For each server: its command, and how many of its faults lint must report.
SERVERS = {
    "python": (("python", str(HERE / "servers/faulty.py")), {"crash": 37, "empty": 14, "loss": 11}),
    "typescript": (("node", str(HERE / "servers/faulty.js"), "high"), {"crash": 30, "empty": 7}),
}
RULES = {
    "server-crash": ("crash", "rejection"),
    "empty-result": ("empty", "answer"),
    "update-lost-field": ("loss", "kept"),
}


@pytest.mark.parametrize("sdk", SERVERS)
def test_faults_are_found_and_their_twins_are_spared(lab, sdk):
    command, expected = SERVERS[sdk]
    client = Mcp(lab, lab.binary, "mcp", "--run", "r", "--", *command)
    names = [tool["name"] for tool in client.request("tools/list", {})["tools"]]
    for name in filter(re.compile(r"\d$").search, names):
        client.call(name, name="tea")
    nouns = [name.removeprefix("create_") for name in names if name.startswith("create_")]
    for number, noun in enumerate(nouns, 1):
        client.call(f"create_{noun}", title="Returns", source="https://example.com/returns")
        client.call(f"update_{noun}", id=f"r{number}", title="Refunds")
        client.call(f"get_{noun}", id=f"r{number}")
    client.process.stdin.close()
    client.process.wait()

    report = json.loads(lab.onrecord("lint", "--run", "r", "--format", "json", check=False).stdout)
    found = collections.Counter(
        kind
        for finding in report["findings"]
        for kind in RULES.get(finding["rule"], ())
        if finding["severity"] != "note" and f"_{kind}" in finding["tool"]
    )
    assert found == expected
