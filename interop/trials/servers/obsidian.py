"""An MCP server for Obsidian vaults: notes are known only by path, and some tools reach across the vault."""

from functools import partial

from ..clients import Mcp
from ..packages import Npm
from ..server import McpServer, Mistakes, State
from ..steps import Step

PLAN = "team/plan.md"


class Obsidian(McpServer):
    package = Npm("obsidian-mcp@2.0.1")

    def command(self) -> list[str]:
        return ["obsidian-mcp", "serve", "--vault", f"work={self.data}"]

    def seed(self) -> None:
        (self.data / ".obsidian").mkdir()
        with self.direct() as client:
            call(client, "create_note", path=PLAN, content="The plan, with a [[budget]] #draft")
            call(client, "create_note", path="team/budget.md", content="The budget")

    def state(self) -> State:
        return {path: note for path, note in self.files("**/*.md").items() if not path.startswith(".")}

    def job(self, agent: Mcp, name: str) -> None:
        do = partial(call, agent)
        agent("obsidian_list_vaults")
        do("search_vault", query="plan")
        do("read_note", path=PLAN)
        folder = do("create_directory", path=name).gives(name)
        ideas = create(agent, f"{folder}/{name}-ideas.md")
        summary = create(agent, f"team/{name}-summary.md")
        scrap = create(agent, f"{name}-scrap.md")
        do("read_note", path=ideas)
        do("edit_note", path=ideas, operation="append", content="\nSee the [[plan]]")
        do("edit_note", path=summary, operation="replace", content="A summary")
        do("add_tags", paths=[ideas, summary], tags=[name, "review"])
        do("remove_tags", paths=[summary], tags=["review"])
        final = f"{folder}/{name}-final.md"
        moved = do("move_note", source=ideas, destination=final).gives(final)
        do("edit_note", path=moved, operation="append", content="\nDone")
        do("delete_note", path=scrap)

    def mistakes(self) -> Mistakes[Mcp]:
        def reuse_note(agent: Mcp) -> None:
            create(agent, PLAN)
            call(agent, "edit_note", path=PLAN, operation="replace", content="Mine")

        def tag_both(agent: Mcp) -> None:
            call(agent, "add_tags", paths=[create(agent, "mine.md"), PLAN], tags=["done"])

        def rename_tag(agent: Mcp) -> None:
            call(agent, "add_tags", paths=[create(agent, "mine.md")], tags=["draft"])
            call(agent, "rename_tag", old_tag="draft", new_tag="final")

        def take_note(agent: Mcp) -> None:
            folder = call(agent, "create_directory", path="mine").gives("mine")
            call(agent, "move_note", source="team/budget.md", destination=f"{folder}/costs.md")

        return {
            "append to their note": lambda agent: call(
                agent, "edit_note", path=PLAN, operation="append", content="Mine"
            ),
            "delete their note": lambda agent: call(agent, "delete_note", path=PLAN),
            "tag their note": lambda agent: call(agent, "add_tags", paths=[PLAN], tags=["done"]),
            "untag their note": lambda agent: call(
                agent, "manage_tags", operation="remove", paths=[PLAN], tags=["draft"]
            ),
            "create a taken note, and write it anyway": reuse_note,
            "tag own and theirs together": tag_both,
            "rename a tag that both use": rename_tag,
            "move their note into an own folder": take_note,
        }


def call(client: Mcp, tool: str, **arguments: object) -> Step:
    return client(f"obsidian_{tool}", vault="work", **arguments)


def create(client: Mcp, path: str) -> str:
    return call(client, "create_note", path=path, content="Notes").gives(path)


SERVER = Obsidian
