"""Backlog.md's MCP server: tasks, milestones and documents, with counted ids that come back in prose."""

import subprocess

from ..clients import Mcp
from ..packages import Npm
from ..server import McpServer, Mistakes, State

TASK = r"Task (TASK-[\d.]+)"


class Backlog(McpServer):
    package = Npm("backlog.md@1.52.0")

    def command(self) -> list[str]:
        return ["backlog", "mcp", "start"]

    def seed(self) -> None:
        init = ["backlog", "init", "team", "--defaults", "--no-git", "--integration-mode", "none"]
        subprocess.run(init, cwd=self.data, env=self.env, check=True, capture_output=True)
        with self.direct() as call:
            call("milestone_add", name="Launch")
            call("task_create", title="Write the guide", milestone="Launch")
            call("task_create", title="Fix the login", status="Done")
            call("document_create", title="Handbook", content="How the team works")
            call("definition_of_done_defaults_upsert", items=["Reviewed"])

    def state(self) -> State:
        live = ("config.yml", "tasks/*", "drafts/*", "milestones/*", "docs/**/*")
        return {name: value for each in live for name, value in self.files(f"backlog/{each}").items()}

    def job(self, agent: Mcp, name: str) -> None:
        agent("get_backlog_instructions")
        agent("task_search", query=name)
        agent("task_list")
        milestone = agent("milestone_add", name=name, description="The next release").gives(name)
        task = agent("task_create", title=f"Plan {name}", acceptanceCriteria=["Agreed"]).find(TASK)
        agent("task_view", id=task)
        agent("task_edit", id=task, status="In Progress", planSet="Ask, then write")
        agent("task_edit", id=task, milestone=milestone)
        child = agent("task_create", title=f"Draft {name}", parentTaskId=task).find(TASK)
        spare = agent("task_create", title=f"Announce {name}", dependencies=["TASK-1"]).find(TASK)
        agent("task_edit", id=child, title=f"Write {name}", status="Done")
        document = agent("document_create", title=f"Notes on {name}", content="First").find(r"(doc-\d+)")
        agent("document_update", id=document, content="Second")
        agent("milestone_rename", **{"from": milestone, "to": f"{name} release"})
        agent("task_complete", id=child)
        agent("task_archive", id=spare)

    def mistakes(self) -> Mistakes[Mcp]:
        def close_parent(agent: Mcp) -> None:
            agent("task_create", title="Mine", parentTaskId="TASK-1")
            agent("task_edit", id="TASK-1", status="Done")

        def reuse_milestone(agent: Mcp) -> None:
            agent("milestone_add", name="Launch")
            agent("milestone_archive", name="Launch")

        def merge_milestones(agent: Mcp) -> None:
            own = agent("milestone_add", name="Mine").gives("Mine")
            agent("milestone_remove", name="Launch", taskHandling="reassign", reassignTo=own)

        def confuse_ids(agent: Mcp) -> None:
            number = agent("document_create", title="Mine", content="Mine").find(r"doc-(\d+)")
            agent("task_edit", id=number, description="Mine")

        return {
            "retitle their task": lambda agent: agent("task_edit", id="TASK-1", title="Mine"),
            "archive their task": lambda agent: agent("task_archive", id="TASK-1"),
            "complete their task": lambda agent: agent("task_complete", id="TASK-2"),
            "overwrite their document": lambda agent: agent("document_update", id="doc-1", content="Mine"),
            "rename their milestone": lambda agent: agent(
                "milestone_rename", **{"from": "Launch", "to": "Mine"}
            ),
            "upsert the checklist": lambda agent: agent("definition_of_done_defaults_upsert", items=["Mine"]),
            "add a subtask to their task, and close the parent": close_parent,
            "add a taken milestone, and archive it": reuse_milestone,
            "merge their milestone into an own one": merge_milestones,
            "edit the task that has an own document's number": confuse_ids,
        }


SERVER = Backlog
