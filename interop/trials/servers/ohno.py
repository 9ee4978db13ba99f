"""The MCP server of ohno, a task tracker: epics, stories and tasks in SQLite, with many small tools."""

import sqlite3
from contextlib import closing

from ..clients import Mcp
from ..packages import Npm
from ..server import McpServer, Mistakes, State
from ..steps import Step


class Ohno(McpServer):
    package = Npm("@stevestomp/ohno-mcp@0.20.0")

    def command(self) -> list[str]:
        return ["ohno-mcp"]

    def seed(self) -> None:
        self.env["OHNO_DB_PATH"] = str(self.data / "tasks.db")
        with self.direct() as call:
            self.epic = call("create_epic", title="Launch").pick("epic_id")
            self.story = call("create_story", title="Guide", epic_id=self.epic).pick("story_id")
            self.task = call("create_task", title="Write the guide", story_id=self.story).pick("task_id")
            self.other = call("create_task", title="Print the guide", story_id=self.story).pick("task_id")
            call("add_dependency", task_id=self.other, depends_on_task_id=self.task)
            call("set_handoff_notes", task_id=self.task, notes="Half done")

    def settle(self, step: Step) -> None:
        if isinstance(step.value, dict) and (step.value.get("success") is False or step.value.get("error")):
            step.outcome = "failed"

    def state(self) -> State:
        with closing(sqlite3.connect(self.data / "tasks.db")) as database:
            database.row_factory = sqlite3.Row
            rows = {
                f"{table}/{row['id']}": dict(row)
                for table in ("epics", "stories", "tasks")
                for row in database.execute(f"SELECT * FROM {table} WHERE status != 'archived'")
            }
            for task, needed in database.execute("SELECT task_id, depends_on_task_id FROM task_dependencies"):
                rows.get(f"tasks/{task}", {})[f"needs {needed}"] = True
        return dict(rows)

    def job(self, agent: Mcp, name: str) -> None:
        agent("get_session_context")
        agent("get_tasks", status="todo")
        epic = agent("create_epic", title=f"The {name} release").pick("epic_id")
        story = agent("create_story", title=f"Reports for {name}", epic_id=epic).pick("story_id")
        first = agent("create_task", title=f"Draft {name}", story_id=story).pick("task_id")
        second = agent("create_task", title=f"Review {name}", story_id=story).pick("task_id")
        agent("get_task", task_id=first)
        agent("add_dependency", task_id=second, depends_on_task_id=first)
        agent("update_task_status", task_id=first, status="in_progress")
        agent("add_task_activity", task_id=first, activity_type="note", description="Begun")
        agent("update_task_progress", task_id=first, progress_percent=50)
        agent("update_task", task_id=second, title=f"Check {name}")
        agent("update_story", story_id=story, description="Two reports")
        agent("update_epic", epic_id=epic, priority="P1")
        agent("remove_dependency", task_id=second, depends_on_task_id=first)
        agent("archive_task", task_id=second, reason="Not needed")

    def mistakes(self) -> Mistakes[Mcp]:
        def reverse_dependency(agent: Mcp) -> None:
            own = agent("create_task", title="Mine").pick("task_id")
            agent("add_dependency", task_id=self.task, depends_on_task_id=own)

        def take_story(agent: Mcp) -> None:
            own = agent("create_epic", title="Mine").pick("epic_id")
            agent("update_story", story_id=self.story, epic_id=own)

        def take_next(agent: Mcp) -> None:
            agent("update_task_status", task_id=agent("get_next_task").pick("id"), status="in_progress")

        def close_story(agent: Mcp) -> None:
            agent("create_task", title="Mine", story_id=self.story)
            agent("update_story", story_id=self.story, status="done")

        return {
            "retitle their task": lambda agent: agent("update_task", task_id=self.task, title="Mine"),
            "archive their task": lambda agent: agent("archive_task", task_id=self.task),
            "overwrite their notes": lambda agent: agent(
                "set_handoff_notes", task_id=self.task, notes="Mine"
            ),
            "block their task": lambda agent: agent("set_blocker", task_id=self.task, reason="Mine first"),
            "remove their dependency": lambda agent: agent(
                "remove_dependency", task_id=self.other, depends_on_task_id=self.task
            ),
            "make their task depend on an own one": reverse_dependency,
            "move their story into an own epic": take_story,
            "start the task that the server suggests": take_next,
            "add a task to their story, and close the story": close_story,
        }


SERVER = Ohno
