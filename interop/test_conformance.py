"""The official conformance suite cannot tell the proxy from the server behind it."""

import json
import re
from collections import Counter

import pytest

SERVER = ("python", "-m", "mcp_everything_server", "--log-level", "ERROR", "--port", "{port}")
# Fewer would mean that the fixture or the suite did not run as it should.
LEAST_PASSING = {"2025-11-25": 80, "2026-07-28": 160}
# The bridge to stdio answers in JSON where it can, and has no streams to resume.
OPTIONAL_FOR_A_SERVER = {
    "server-sse-streams-functional",
    "server-sse-priming-event",
    "server-sse-retry-field",
    "server-sse-disconnect-resume",
}


def passing(lab, url: str, revision: str, name: str) -> Counter[tuple[str, str]]:
    results = lab.folder / name
    lab.run(
        "conformance", "server", "--url", url, "--requirements", revision, "-o", str(results), check=False
    )
    return Counter(
        (re.sub(r"-\d{4}-\d\d-\d\dT.*", "", path.parent.name), check["id"])
        for path in results.glob("*/checks.json")
        for check in json.loads(path.read_text())
        if check["status"] == "SUCCESS"
    )


@pytest.mark.parametrize("revision", LEAST_PASSING)
def test_every_check_that_passes_direct_passes_proxied(lab, revision):
    direct = passing(lab, lab.serve(*SERVER) + "/mcp", revision, "direct")
    proxy = lab.listen("mcp", "--run", "r", "--url", lab.serve(*SERVER) + "/mcp")
    proxied = passing(lab, proxy + "/mcp", revision, "proxied")
    print(f"{revision}: {direct.total()} checks pass direct, {proxied.total()} proxied")
    assert direct.total() >= LEAST_PASSING[revision]
    assert not direct - proxied

    calls = lab.calls("r", "tools/call")
    assert {"ok", "error"} <= {call["status"] for call in calls}
    assert not [call for call in calls if call["status"] in ("refused", "unsent")]


@pytest.mark.parametrize("revision", LEAST_PASSING)
def test_every_check_that_passes_direct_passes_through_both_bridges(lab, revision):
    direct = passing(lab, lab.serve(*SERVER) + "/mcp", revision, "direct")
    inner = (lab.binary, "mcp", "--run", "inner", "--url", lab.serve(*SERVER) + "/mcp")
    bridged = passing(lab, lab.listen("mcp", "--run", "outer", "--", *inner) + "/mcp", revision, "bridged")
    print(f"{revision}: {direct.total()} checks pass direct, {bridged.total()} through both bridges")
    assert {check for _, check in direct - bridged} <= OPTIONAL_FOR_A_SERVER
