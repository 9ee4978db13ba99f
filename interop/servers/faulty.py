"""A server on the Python SDK whose tools crash, answer with nothing and lose fields, beside sound twins.

usage: faulty.py [MODULE:SERVER_CLASS MODULE_OF_TOOLERROR], where the arguments choose another SDK
"""

import datetime
import decimal
import importlib
import json
import re
import sqlite3
import sys

CLASS, ERRORS = sys.argv[1:] or ("mcp.server.mcpserver:MCPServer", "mcp.server.mcpserver.exceptions")
module, _, name = CLASS.partition(":")
server = getattr(importlib.import_module(module), name)("faulty")
ToolError = importlib.import_module(ERRORS).ToolError
ROW = {"title": "Tea", "tags": None, "size": 3}


def reject(message):
    raise ToolError(message)


def check(condition):
    assert condition


def endless(depth=0):
    return endless(depth + 1)


def resize(items):
    for key in items:
        items[key + "x"] = 1


CASES = {
    "crash": [
        lambda: ROW["owner"],
        lambda: {}[7],
        lambda: ROW["tags"].append(1),
        lambda: [tag for tag in ROW["tags"]],
        lambda: ROW["title"] + ROW["size"],
        lambda: ROW["title"].split()[3],
        lambda: ROW["size"] / 0,
        lambda: int(ROW["title"]),
        lambda: max([]),
        lambda: next(iter([])),
        lambda: [1].remove(2),
        lambda: json.loads(ROW["title"]),
        lambda: json.dumps(datetime.date.min),
        lambda: re.match("x", ROW["title"]).group(1),
        lambda: re.sub("a", "b", ROW["tags"]),
        lambda: "{a} {b}".format(**{"a": 1}),
        lambda: datetime.datetime.now() - datetime.datetime.now(datetime.UTC),
        lambda: sqlite3.connect(":memory:").execute("select title from pages"),
        lambda: sqlite3.connect(":memory:").execute("select ?", [ROW]),
        lambda: decimal.Decimal(ROW["title"]),
        lambda: b"\xff".decode(),
        lambda: check(False),
        endless,
        lambda: resize({"a": 1}),
        lambda: importlib.import_module("pages_extra"),
        lambda: sorted([ROW, ROW]),
        lambda: ROW["title"]["text"],
        lambda: round(ROW["title"]),
        lambda: datetime.date.fromisoformat(ROW["title"]),
        lambda: datetime.datetime.strptime(ROW["title"], "%Y"),
        lambda: format(ROW["title"], ".2f"),
        lambda: dict([ROW["title"]]),
        lambda: float(ROW["tags"]),
        lambda: ROW["title"].index("x"),
        lambda: re.compile("(" + ROW["title"]),
        lambda: 10.0**400,
        lambda: b"a" + ROW["title"],
    ],
    "rejection": [
        lambda message=message: reject(message)
        for message in [
            "name must be one of 'tea', 'coffee'",
            "No page is called 'tea'",
            "The page is locked by another editor",
            "A page may have at most 500 lines, and this has 612",
            "'tea' is not a valid colour",
            "Page 500 does not exist",
            "Quota exceeded: 500",
            "Seite nicht gefunden",
            "The upstream API timed out",
            "Row index 9 is out of range; the sheet has 4 rows",
            "Cannot divide by zero",
            "Cannot set the owner to null",
            "The field 'title' is not defined for this board",
            "Expected a list of tags, and got a string",
            "A page cannot be its own parent",
            "format() is not allowed in a template",
            "The server is read-only",
            "Permission denied: 403",
        ]
    ],
    "empty": [
        lambda value=value: value
        for value in [
            None,
            "",
            {},
            " \n",
            "None",
            {"page": None},
            {"ok": True, "data": {}},
            {"name": "tea", "body": ""},
            "# Tea\n\n",
            "Page tea:\n",
            "| a | b |\n|---|---|\n",
            "```json\n{}\n```",
            "<page></page>",
            "**Tea**\n\n",
            "Title: \nBody: \n",
        ]
    ],
    "answer": [
        lambda value=value: value
        for value in [
            0,
            False,
            "No page is called tea.",
            {"exists": False},
            {"count": 0},
            {"name": "tea", "body": "Green."},
            "# Tea\n\nGreen.",
            "#00ff00",
            {"status": "open", "error": None},
            {"status": "running", "result": None},
            "ok",
            "<p>Green.</p>",
        ]
    ],
}


def add_case(name, case):
    def run(name: str):
        return case()

    server.tool(name=name, description="Gets a page.")(run)


for kind, cases in CASES.items():
    for number, case in enumerate(cases):
        add_case(f"get_{kind}{number}", case)

SHOWN = {
    "json": lambda row: row,
    "wrapped": lambda row: {"success": True, "message": "Done", "data": row, "took_ms": 2},
    "sparse": lambda row: {key: value for key, value in row.items() if value},
    "lines": lambda row: "\n".join(f"{key.title()}: {value}" for key, value in row.items()),
    "markdown": lambda row: (
        f"# {row['title']}\n\n- **Id:** {row['id']}\n"
        + (f"- **Source:** {row['source']}" if row["source"] else "")
    ),
    "sentence": lambda row: f"{row['title']} ({row['id']}) comes from {row['source'] or 'nowhere'}.",
}
CREATED = {"whole": None, "id": lambda row: {"id": row["id"]}, "prose": lambda row: f"Created {row['id']}."}
rows = {}


def add_store(noun, show, created, loses):
    def create(title: str, source: str):
        key = f"r{len(rows) + 1}"
        rows[key] = {"id": key, "title": title, "source": source}
        return (created or show)(rows[key])

    def update(id: str, title: str, source: str | None = None):
        rows[id] |= {"title": title, "source": source if loses else source or rows[id]["source"]}
        return "Saved."

    def get(id: str):
        return show(rows[id])

    for function in create, update, get:
        server.tool(name=f"{function.__name__}_{noun}", description="Pages.")(function)


for shown, show in SHOWN.items():
    for answer, created in CREATED.items():
        for kind in "loss", "kept":
            add_store(f"{kind}{shown}{answer}x", show, created, kind == "loss")

server.run()
