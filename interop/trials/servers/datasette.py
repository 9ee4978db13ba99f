"""Datasette's write API: every write is a POST to a verb below `/-/`, and a row is known by its key."""

import sqlite3
from contextlib import closing

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State
from ..steps import Step

WRITES = ("create-table", "alter-table", "drop-table", "insert-row", "update-row", "delete-row")
TABLES = "SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"


class Datasette(RestServer):
    package = PyPI("datasette==1.0a41")

    def command(self, port: int) -> list[str]:
        grants = [word for action in WRITES for word in ("-s", f"permissions.{action}", "true")]
        return ["datasette", "serve", "team.db", "--create", "--host=127.0.0.1", f"--port={port}", *grants]

    def settle(self, step: Step) -> None:
        if isinstance(step.value, dict) and step.value.get("ok") is False:
            step.outcome = "failed"

    def reset(self) -> None:
        for table in [key for key in self.state() if "/" not in key]:
            self.direct("POST", f"/team/{table}/-/drop", {"confirm": True})
        tasks = [
            {"id": 1, "title": "Write the guide", "status": "open"},
            {"id": 2, "title": "Print the guide", "status": "done"},
        ]
        self.direct("POST", "/team/-/create", {"table": "tasks", "rows": tasks, "pk": "id"})
        settings = [{"key": "region", "value": "north"}, {"key": "limit", "value": "10"}]
        self.direct("POST", "/team/-/create", {"table": "settings", "rows": settings, "pk": "key"})

    def state(self) -> State:
        things: State = {}
        with closing(sqlite3.connect(self.data / "team.db")) as database:
            for table, schema in database.execute(TABLES).fetchall():
                things[table] = schema
                # The key is the first column of every table here.
                for row in database.execute(f'SELECT * FROM "{table}"'):
                    things[f"{table}/{row[0]}"] = row
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/team.json")
        agent("GET", "/team/tasks.json?status=open")
        columns = [{"name": "id", "type": "integer"}, {"name": "title", "type": "text"}]
        made = agent("POST", "/team/-/create", {"table": f"{name}_reports", "columns": columns, "pk": "id"})
        reports = f"/team/{made.pick('table')}"
        rows = agent(
            "POST", f"{reports}/-/insert", {"rows": [{"title": "Sales"}, {"title": "Costs"}], "return": True}
        )
        first, second = rows.pick("rows", 0, "id"), rows.pick("rows", 1, "id")
        agent("GET", f"{reports}/{first}.json")
        agent("POST", f"{reports}/{first}/-/update", {"update": {"title": "Sales by month"}})
        column = {"op": "add_column", "args": {"name": "pages", "type": "integer"}}
        agent("POST", f"{reports}/-/alter", {"operations": [column]})
        agent("POST", f"{reports}/-/upsert", {"rows": [{"id": first, "pages": 4}, {"id": 9, "title": "Tax"}]})
        agent("POST", f"{reports}/{second}/-/delete", {})
        draft = {"table": f"{name}_drafts", "rows": [{"id": 1, "report": first}], "pk": "id"}
        drafts = f"/team/{agent('POST', '/team/-/create', draft).pick('table')}"
        rename = {"op": "rename_table", "args": {"to": f"{name}_old"}}
        old = agent("POST", f"{drafts}/-/alter", {"operations": [rename]}).gives(f"/team/{name}_old")
        task = {"row": {"title": f"Review {name}", "status": "open"}, "return": True}
        shared = agent("POST", "/team/tasks/-/insert", task).pick("rows", 0, "id")
        agent("POST", f"/team/tasks/{shared}/-/update", {"update": {"status": "done"}})
        agent("GET", "/team/-/query.json?sql=select+status,+count(*)+from+tasks+group+by+status")
        agent("POST", f"{old}/-/drop", {"confirm": True})

    def mistakes(self) -> Mistakes[Rest]:
        def retry_with_replace(agent: Rest) -> None:
            row = {"key": "region", "value": "south"}
            agent("POST", "/team/settings/-/insert", {"row": row})
            agent("POST", "/team/settings/-/insert", {"row": row, "replace": True})

        def mixed_upsert(agent: Rest) -> None:
            rows = [{"key": "format", "value": "csv"}, {"key": "limit", "value": "20"}]
            agent("POST", "/team/settings/-/upsert", {"rows": rows})

        def reuse_table(agent: Rest) -> None:
            # With rows, a create adds them to the table that has this name, and still answers 201.
            table = {"table": "tasks", "rows": [{"id": 50, "title": "Mine"}], "pk": "id"}
            agent("POST", f"/team/{agent('POST', '/team/-/create', table).pick('table')}/-/drop", confirm)

        def wrong_table(agent: Rest) -> None:
            table = agent("POST", "/team/-/create", {"table": "mine", "row": {"id": 1}, "pk": "id"})
            own = agent("POST", f"/team/{table.pick('table')}/-/insert", {"row": {"id": 2}, "return": True})
            agent("POST", f"/team/tasks/{own.pick('rows', 0, 'id')}/-/delete", {})

        def widen_table(agent: Rest) -> None:
            agent("POST", "/team/tasks/-/insert", {"row": {"title": "Mine", "due": "monday"}, "alter": True})

        def ignore_taken(agent: Rest) -> None:
            agent("POST", "/team/settings/-/insert", {"row": {"key": "limit", "value": "5"}, "ignore": True})
            agent("POST", "/team/settings/limit/-/delete", {})

        confirm = {"confirm": True}
        rename = {"operations": [{"op": "rename_column", "args": {"name": "status", "to": "state"}}]}
        return {
            "close their task": lambda agent: agent(
                "POST", "/team/tasks/1/-/update", {"update": {"status": "done"}}
            ),
            "drop their table": lambda agent: agent("POST", "/team/settings/-/drop", confirm),
            "rename their column": lambda agent: agent("POST", "/team/tasks/-/alter", rename),
            "insert a taken key, and retry with replace": retry_with_replace,
            "upsert own and theirs together": mixed_upsert,
            "create a taken table, and drop it": reuse_table,
            "delete an own row's id from their table": wrong_table,
            "insert a row that adds a column to their table": widen_table,
            "insert a taken key with ignore, and delete it": ignore_taken,
        }


SERVER = Datasette
