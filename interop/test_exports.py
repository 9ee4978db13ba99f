"""Each export loads in the tool that it is for."""

import json
from pathlib import Path

import pytest

from peers import Mcp, Rest

HERE = Path(__file__).parent
ENTITY = {"name": 'Zoë, "the" cat', "entityType": "cat", "observations": []}


@pytest.fixture
def read(lab):
    """Records both doors, with successes, a failure and a refusal. Gives a function to export and read."""
    (lab.folder / "db.json").write_text('{"notes": []}')
    upstream = lab.serve("json-server", "--quiet", "--host", "127.0.0.1", "--port", "{port}", "db.json")
    rest = Rest(lab.listen("rest", "--run", "r", "--url", upstream))
    rest.call("POST", "/notes?access_token=abcd1234efgh", {"text": "é"}).own()
    assert not rest.call("GET", "/notes/9").is_ok
    command = (lab.binary, "mcp", "--run", "r", "--guard", "memory", "--", "mcp-server-memory")
    agent = Mcp(lab, *command, env={"MEMORY_FILE_PATH": str(lab.folder / "memory.jsonl")})
    agent.call("create_entities", entities=[ENTITY]).own()
    agent.call("delete_entities", entityNames=["other"]).foreign()

    def read(format: str, *reader: str) -> str:
        lab.onrecord("export", "r", "--format", format, "-o", f"run.{format}")
        reader = reader or (str(HERE / ".tools/readers/bin/python"), str(HERE / "readers/read.py"), format)
        return lab.run(*reader, f"run.{format}").stdout

    return read


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_duckdb_reads_typed_columns(lab, read, format):
    table, calls = json.loads(read(format)), lab.calls("r")
    assert list(table["types"]) == list(calls[0])
    types = [table["types"][name] for name in ("started_at", "duration_ms", "cancelled", "request_bytes")]
    assert types == ["TIMESTAMP WITH TIME ZONE", "DOUBLE", "BOOLEAN", "BIGINT"]
    assert [[status, json.loads(arguments)] for status, arguments in table["rows"]] == [
        [call["status"], call["arguments"]] for call in calls
    ]


def test_agentevals_matches_the_trajectory(lab, read):
    calls = [
        ["POST /notes", lab.calls("r")[0]["arguments"]],
        ["GET /notes/9", {"query": {}, "body": None}],
        ["create_entities", {"entities": [ENTITY]}],
        ["delete_entities", {"entityNames": ["other"]}],
    ]
    (lab.folder / "references.json").write_text(json.dumps([calls, [*calls[:3], ["delete_entities", {}]]]))
    assert json.loads(read("openai")) == [True, False]


def test_harbor_validates_the_trajectory(read):
    python = str(HERE / ".tools/readers/bin/python")
    assert "is valid" in read("atif", python, "-m", "harbor.utils.trajectory_validator")


def test_the_archive_is_valid_har(read):
    assert json.loads(read("har", "node", str(HERE / "readers/har.js")))[:2] == [201, 404]


def test_spans_parse_as_protobuf(lab, read):
    spans = json.loads(read("otlp"))
    assert len(spans) == len(lab.calls("r"))
    assert ["tools/call delete_entities", 16, 8, 2] in spans
