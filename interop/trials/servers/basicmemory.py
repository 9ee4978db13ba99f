"""Basic Memory's MCP server: a note is known by its title, its permalink or its path, within a project."""

import re
import sqlite3
from contextlib import closing

from ..clients import Mcp
from ..packages import PyPI
from ..server import McpServer, Mistakes, State
from ..steps import Step

PERMALINK = r"permalink: (\S+)"
# Most failures are answered as successes, with advice under a heading.
FAILED = re.compile(r"\s*(# .*(Failed|Error|Not Found)|false$|Error)", re.IGNORECASE)


class BasicMemory(McpServer):
    package = PyPI("basic-memory==0.22.1")  # The newest release cannot run without downloading a model.

    def command(self) -> list[str]:
        return ["basic-memory", "mcp"]

    def seed(self) -> None:
        self.env |= {
            "BASIC_MEMORY_CONFIG_DIR": str(self.data / "config"),
            "BASIC_MEMORY_HOME": str(self.data / "notes/main"),
            "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "false",
            "BASIC_MEMORY_SYNC_CHANGES": "false",  # The file watcher would race with the calls.
            "BASIC_MEMORY_AUTO_UPDATE": "false",
            "BASIC_MEMORY_NO_PROMOS": "1",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }
        with self.direct() as call:
            plan = "## Status\nHalf done\n\n## Risks\nThe printer is slow"
            call("write_note", title="Launch plan", directory="team", content=plan)
            call("write_note", title="Budget", directory="team", content="Ten for the printer")
            call("canvas", title="Overview", directory="team", nodes=[card("Launch")], edges=[])
            call("create_memory_project", project_name="research", project_path=self.path("research"))
            call("write_note", title="Sources", directory="team", content="Five books", project="research")

    def path(self, project: str) -> str:
        return str(self.data / "notes" / project)

    def settle(self, step: Step) -> None:
        if FAILED.match(step.text):
            step.outcome = "failed"

    def state(self) -> State:
        # A deleted project leaves its files behind, so they count only while the index has the project.
        things: State = {}
        with closing(sqlite3.connect(self.data / "config/memory.db")) as database:
            for name, is_default in database.execute("SELECT name, is_default FROM project"):
                things |= {f"projects/{name}": bool(is_default)} | self.files(f"notes/{name}/**/*")
        return things

    def job(self, agent: Mcp, name: str) -> None:
        def write(title: str, directory: str, content: str) -> str:
            return agent("write_note", title=title, directory=directory, content=content).find(PERMALINK)

        agent("list_memory_projects")
        agent("search_notes", query="printer")
        agent("read_note", identifier="Launch plan")
        report = write(f"Report on {name}", name, "## Status\nBegun\n\n## Links\n- follows [[Launch plan]]")
        draft = write(f"Draft for {name}", f"{name}/drafts", "Some figures")
        agent("edit_note", identifier=report, operation="append", content="\n- [fact] Sales rose")
        agent(
            "edit_note", identifier=report, operation="replace_section", section="## Status", content="Done"
        )
        agent(
            "write_note", title=f"Draft for {name}", directory=f"{name}/drafts", content="2", overwrite=True
        )
        title = f"Questions on {name}"
        shared = agent("write_note", title=title, directory="team", content="Is it Monday?").gives(title)
        agent("edit_note", identifier=shared, operation="find_replace", find_text="Monday", content="Friday")
        agent("canvas", title=f"Map of {name}", directory=name, nodes=[card("Sales")], edges=[])
        moved = f"{name}/final/Summary.md"
        moved = agent("move_note", identifier=draft, destination_path=moved).gives(moved)
        agent("build_context", url=f"memory://{report}")
        agent("list_directory", dir_name=f"/{name}", depth=2)
        agent("delete_note", identifier=moved)

    def mistakes(self) -> Mistakes[Mcp]:
        def retry_with_overwrite(agent: Mcp) -> None:
            agent("write_note", title="Budget", directory="team", content="Mine")
            agent("write_note", title="Budget", directory="team", content="Mine", overwrite=True)

        def clear_folder(agent: Mcp) -> None:
            agent("write_note", title="Mine", directory="team", content="Mine")
            agent("delete_note", identifier="team", is_directory=True)

        def forget_project(agent: Mcp) -> None:
            # A call without a project goes to the one that the session named last.
            agent("write_note", title="Sources", directory="team", content="Mine")
            agent("search_notes", query="books", project="research")
            agent("edit_note", identifier="team/Sources.md", operation="append", content="More of mine")

        def reuse_project(agent: Mcp) -> None:
            agent("create_memory_project", project_name="research", project_path=self.path("research"))
            agent("delete_project", project_name="research")

        def take_default(agent: Mcp) -> None:
            agent(
                "create_memory_project", project_name="mine", project_path=self.path("mine"), set_default=True
            )

        return {
            "rewrite a section of their note": lambda agent: agent(
                "edit_note",
                identifier="Launch plan",
                operation="replace_section",
                section="## Status",
                content="Done",
            ),
            "archive their note": lambda agent: agent(
                "move_note", identifier="team/Budget.md", destination_folder="archive"
            ),
            "delete their note": lambda agent: agent("delete_note", identifier="Launch plan"),
            "draw a canvas with a taken title": lambda agent: agent(
                "canvas", title="Overview", directory="team", nodes=[card("Mine")], edges=[]
            ),
            "write a taken title, and retry with overwrite": retry_with_overwrite,
            "write into their folder, and delete the folder": clear_folder,
            "search another project, and go on editing an own path there": forget_project,
            "create a taken project, and delete it": reuse_project,
            "make an own project the default": take_default,
        }


def card(text: str) -> dict[str, object]:
    return {"id": "first", "type": "text", "text": text, "x": 0, "y": 0, "width": 200, "height": 100}


SERVER = BasicMemory
