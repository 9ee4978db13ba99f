"""The MCP server of runloq, an issue tracker: numbered issues in SQLite, and lists of ids in one string."""

import sqlite3
from contextlib import closing

from ..clients import Mcp
from ..packages import PyPI
from ..server import McpServer, Mistakes, State
from ..steps import Step


class Runloq(McpServer):
    package = PyPI("runloq==0.1.1", "mcp==1.30.0")  # It does not start with version 2 of the SDK.

    def command(self) -> list[str]:
        return ["runloq-mcp"]

    def seed(self) -> None:
        self.env |= {"RUNLOQ_STATE_DIR": str(self.data), "RUNLOQ_DB": str(self.data / "issues.db")}
        with self.direct() as call:
            self.epic = call("create_issue", title="Launch", type="epic").pick("id")
            self.issue = call("create_issue", title="Write the guide", description="Half done").pick("id")
            self.other = call("create_issue", title="Print the report", priority="P0").pick("id")
            weekly = {"scheduled_at": "2020-01-06", "recurrence": "weekly"}  # Always overdue.
            call("create_issue", title="Check the backups", **weekly)
            call("update_issue", id=self.issue, parent_id=self.epic, status="in_progress")
            call("update_issue", id=self.other, parent_id=self.epic, blocked_by=self.issue)

    def settle(self, step: Step) -> None:
        if isinstance(step.value, dict) and "error" in step.value:
            step.outcome = "failed"

    def state(self) -> State:
        # Nothing can be deleted, so a cancelled issue counts as gone. A comment alone changes only the time.
        with closing(sqlite3.connect(self.data / "issues.db")) as database:
            database.row_factory = sqlite3.Row
            rows = database.execute("SELECT * FROM issues WHERE status != 'cancelled'")
            return {row["id"]: dict(row) | {"updated_at": None} for row in rows}

    def job(self, agent: Mcp, name: str) -> None:
        agent("context")
        agent("search", query=name)
        epic = agent("create_issue", title=f"The {name} release", type="epic").pick("id")
        first = agent("create_issue", title=f"Draft {name}", description="Two pages").pick("id")
        second = agent("create_issue", title=f"Review {name}", priority="P2").pick("id")
        spare = agent("create_issue", title=f"Translate {name}", scheduled_at="2099-01-05").pick("id")
        agent("update_issue", id=first, parent_id=epic, status="in_progress")
        agent("update_issue", id=second, parent_id=epic, blocked_by=first)
        agent("get_issue", id=self.issue)
        agent("update_issue", id=first, linked_to=f"{self.issue},{spare}")
        agent("comment_issue", id=first, message="The outline is ready", files="outline.md")
        agent("update_issue", id=second, title=f"Check {name}", priority="P1")
        agent("close_issue", id=first, resolution="Drafted")
        agent("close_issue", id=spare, status="cancelled", resolution="Not needed")
        agent("list_issues", status="todo,in_progress")

    def mistakes(self) -> Mistakes[Mcp]:
        def reverse_blocker(agent: Mcp) -> None:
            own = agent("create_issue", title="Mine").pick("id")
            agent("update_issue", id=self.other, blocked_by=own)

        def take_issue(agent: Mcp) -> None:
            own = agent("create_issue", title="Mine", type="epic").pick("id")
            agent("update_issue", id=self.issue, parent_id=own)

        def close_epic(agent: Mcp) -> None:
            own = agent("create_issue", title="Mine").pick("id")
            agent("update_issue", id=own, parent_id=self.epic)
            agent("close_issue", id=own)
            agent("close_issue", id=self.epic)

        def take_top(agent: Mcp) -> None:
            agent("create_issue", title="Mine")
            agent("update_issue", id=agent("board").pick("todo", 0, "id"), status="in_progress")

        def finish_due(agent: Mcp) -> None:
            # The answer names the next week's issue too, which the server has just made.
            agent("close_issue", id=agent("context").pick("due_soon", 0, "id"))

        return {
            "overwrite their description": lambda agent: agent(
                "update_issue", id=self.issue, description="Mine"
            ),
            "cancel their issue": lambda agent: agent("close_issue", id=self.other, status="cancelled"),
            "reassign their issue": lambda agent: agent("update_issue", id=self.issue, assignee="me"),
            "finish their issue with a comment": lambda agent: agent(
                "comment_issue", id=self.issue, message="Looks done", status="done"
            ),
            "make their issue wait for an own one": reverse_blocker,
            "move their issue into an own epic": take_issue,
            "add an issue to their epic, and close both": close_epic,
            "start the issue at the top of the board": take_top,
            "close their recurring issue because it is due": finish_due,
        }


SERVER = Runloq
