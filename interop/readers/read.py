"""Loads an export in its real reader, and prints what that saw. usage: read.py FORMAT FILE"""

import base64
import json
import sys
from pathlib import Path


def table(path: str) -> dict:
    import duckdb

    calls = duckdb.read_parquet(path) if path.endswith("parquet") else duckdb.read_csv(path)
    types = dict(zip(calls.columns, map(str, calls.types), strict=True))
    return {"types": types, "rows": calls.select("status", "arguments").fetchall()}


def openai(path: str) -> list[bool]:
    """Whether the export matches each list of calls in references.json."""
    from agentevals.trajectory.match import create_trajectory_match_evaluator

    def message(name: str, arguments: dict) -> dict:
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {"role": "assistant", "content": "", "tool_calls": [{"function": function}]}

    match = create_trajectory_match_evaluator(trajectory_match_mode="unordered")
    outputs = json.loads(Path(path).read_text())
    return [
        match(outputs=outputs, reference_outputs=[message(*call) for call in calls])["score"]
        for calls in json.loads(Path("references.json").read_text())
    ]


def otlp(path: str) -> list[tuple]:
    from google.protobuf.json_format import ParseDict
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    # OTLP writes ids in hex, where protobuf's own JSON has base64.
    def with_base64_ids(members: dict) -> dict:
        ids = members.keys() & {"traceId", "spanId", "parentSpanId"}
        return members | {key: base64.b64encode(bytes.fromhex(members[key])).decode() for key in ids}

    document = json.loads(Path(path).read_text(), object_hook=with_base64_ids)
    spans = ParseDict(document, ExportTraceServiceRequest()).resource_spans[0].scope_spans[0].spans
    return [(span.name, len(span.trace_id), len(span.span_id), span.status.code) for span in spans]


READERS = {"parquet": table, "csv": table, "openai": openai, "otlp": otlp}
print(json.dumps(READERS[sys.argv[1]](sys.argv[2])))
