"""The official clients get the same from a real server with the proxy as without, and the record agrees."""

import pytest

from sdk import CLIENTS, ECHO, converse

MEMORY_CALLS = [
    ("create_entities", {"entities": [{"name": "Zoë 😀", "entityType": "cat", "observations": ["naps"]}]}),
    ("add_observations", {"observations": [{"entityName": "nobody", "contents": ["fails"]}]}),
    ("read_graph", {}),
]


@pytest.mark.parametrize("mode", ["legacy", "auto"])
@pytest.mark.parametrize("client", CLIENTS)
def test_stdio_to_the_memory_server(lab, client, mode):
    def results(server: list[str], file: str) -> list[dict]:
        return converse(
            lab, client, server, mode, MEMORY_CALLS, env={"MEMORY_FILE_PATH": str(lab.folder / file)}
        )

    proxied = results([lab.binary, "mcp", "--run", "r", "--", "mcp-server-memory"], "proxied.jsonl")
    assert proxied == results(["mcp-server-memory"], "direct.jsonl")

    calls = lab.calls("r", "tools/call")
    assert [(call["name"], call["arguments"]) for call in calls] == MEMORY_CALLS
    assert [call["status"] for call in calls] == ["ok", "error", "ok"]
    assert [call["result"]["content"] for call in calls] == [result["content"] for result in proxied]
    lab.onrecord("verify", "r")


@pytest.mark.parametrize("mode", ["legacy", "auto", "sse"])
@pytest.mark.parametrize("client", CLIENTS)
def test_http_in_each_era(lab, client, mode):
    transport, path = ("sse", "/sse") if mode == "sse" else ("streamable-http", "/mcp")
    upstream = lab.serve(*ECHO, transport, "{port}") + path
    proxy = lab.listen("mcp", "--run", "r", "--url", upstream) + "/mcp"
    script = [("echo", {"text": "é" * 20_000})]
    assert converse(lab, client, proxy, mode, script) == converse(lab, client, upstream, mode, script)

    calls = lab.calls("r")
    assert calls[0]["method"] == ("server/discover" if mode == "auto" else "initialize")
    assert [call["status"] for call in calls if call["name"] == "echo"] == ["ok"]
