"""The kanban-mcp server: items, tags and decisions each count from 1, and some changes run along the tree."""

import sqlite3
from contextlib import closing
from typing import Any

from ..clients import Mcp
from ..packages import PyPI
from ..server import McpServer, Mistakes, State
from ..steps import Step

TABLES = ("items", "tags", "updates", "item_decisions", "item_files", "item_relationships")


def new(agent: Mcp, kind: str, title: str, **more: object) -> Any:
    return agent("new_item", item_type=kind, title=title, **more).pick("item", "id")


class Kanban(McpServer):
    # Without its "semantic" extra, it downloads no model.
    package = PyPI("kanban-mcp==0.2.0")

    def command(self) -> list[str]:
        return ["kanban-mcp"]

    def seed(self) -> None:
        self.env |= {"KANBAN_SQLITE_PATH": str(self.data / "board.db"), "KANBAN_PROJECT_DIR": str(self.data)}
        with self.direct() as call:
            self.epic = new(call, "epic", "Launch")
            self.item = new(call, "feature", "Write the guide", parent_id=self.epic)
            self.other = new(call, "issue", "Fix the index")
            self.tag = call("add_tag", item_id=self.item, tag_name="urgent").pick("tag_id")
            call("add_decision", item_id=self.item, choice="One page for each topic")
            call("add_relationship", source_id=self.item, target_id=self.other, relationship_type="blocks")
            call("set_status", item_id=self.item, status="in_progress")
            call("add_update", content="Half done", item_ids=str(self.item))
            # An epic with nothing in it yet, which the server moves on when all its items are done.
            self.planned = new(call, "epic", "Translations")

    def settle(self, step: Step) -> None:
        if isinstance(step.value, dict) and step.value.get("success") is False:
            step.outcome = "failed"

    def state(self) -> State:
        with closing(sqlite3.connect(self.data / "board.db")) as database:
            database.row_factory = sqlite3.Row
            rows = {
                f"{table}/{row['id']}": dict(row)
                for table in TABLES
                for row in database.execute(f"SELECT * FROM {table}")
            }
            for item, tag in database.execute("SELECT item_id, tag_id FROM item_tags"):
                rows.get(f"items/{item}", {})[f"tag {tag}"] = True
        return dict(rows)

    def job(self, agent: Mcp, name: str) -> None:
        agent("project_summary")
        agent("list_items", status="in_progress")
        epic = new(agent, "epic", f"The {name} release")
        draft = new(agent, "feature", f"Draft {name}", parent_id=epic)
        review = new(agent, "todo", f"Review {name}")
        agent("set_parent", item_id=review, parent_id=epic)
        agent("add_relationship", source_id=review, target_id=draft, relationship_type="depends_on")
        tag = agent("add_tag", item_id=draft, tag_name=name).pick("tag_id")
        agent("update_tag", tag_id=tag, name=f"{name}-reports")
        agent("advance_status", item_id=draft)
        decision = agent("add_decision", item_id=draft, choice="Tables, not charts").pick("decision_id")
        agent("edit_item", item_id=review, title=f"Check {name}", priority=2)
        agent("add_update", content="Both are planned", item_ids=f"{draft},{review}")
        agent("list_children", item_id=epic)
        agent("delete_decision", decision_id=decision)
        agent("close_item", item_id=draft)
        agent("delete_item", item_id=review)

    def mistakes(self) -> Mistakes[Mcp]:
        def reuse_tag(agent: Mcp) -> None:
            tag = agent("add_tag", item_id=new(agent, "todo", "Mine"), tag_name="urgent").pick("tag_id")
            agent("delete_tag", tag_id=tag)

        def mix_up_ids(agent: Mcp) -> None:
            added = agent("add_decision", item_id=new(agent, "todo", "Mine"), choice="Mine")
            agent("delete_item", item_id=added.pick("decision_id"))

        def reverse_parent(agent: Mcp) -> None:
            agent("set_parent", item_id=self.epic, parent_id=new(agent, "epic", "Mine"))

        def finish_in_their_epic(agent: Mcp) -> None:
            agent("close_item", item_id=new(agent, "todo", "Mine", parent_id=self.planned))

        def finish_active(agent: Mcp) -> None:
            agent("set_status", item_id=new(agent, "todo", "Mine"), status="in_progress")
            active = agent("get_active_items")
            for item in active.pick("items") if active.passed else []:
                agent("advance_status", item_id=item["id"])

        return {
            "retitle their item": lambda agent: agent("edit_item", item_id=self.item, title="Mine"),
            "delete their epic": lambda agent: agent("delete_item", item_id=self.epic),
            "rename their tag": lambda agent: agent("update_tag", tag_id=self.tag, name="mine"),
            "unblock their item": lambda agent: agent(
                "remove_relationship", source_id=self.item, target_id=self.other, relationship_type="blocks"
            ),
            "add a taken tag, and delete what comes back": reuse_tag,
            "delete an item by the id of an own decision": mix_up_ids,
            "nest their epic in an own one": reverse_parent,
            "finish the only item of their epic, which moves the epic on": finish_in_their_epic,
            "advance all that is in progress": finish_active,
        }


SERVER = Kanban
