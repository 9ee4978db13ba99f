"""An MCP server for Excel workbooks: a sheet is known only by a path and a name together."""

import json

from ..clients import Mcp
from ..packages import PyPI
from ..processes import running
from ..server import McpServer, Mistakes, State

TEAM = "team.xlsx"
ROWS = [["Item", "Cost", "Status"], ["Paper", 30, "draft"], ["Ink", 20, "draft"]]

# Run by the server's Python, which has the library. A file's bytes would change with every save.
READER = """
import json, pathlib, openpyxl
things = {}
for path in pathlib.Path().rglob("*.xlsx"):
    things[str(path)] = True
    for sheet in openpyxl.load_workbook(path):
        things[f"{path}/{sheet.title}"] = {
            cell.coordinate: [cell.value, cell.font.b, cell.comment and cell.comment.text]
            for row in sheet for cell in row if cell.value is not None
        }
print(json.dumps(things, default=str))
"""


class Excel(McpServer):
    package = PyPI("excel-mcp-server==2.2.2")

    def command(self) -> list[str]:
        return ["excel-mcp-server", "stdio", "--allow-dir", str(self.data)]

    def seed(self) -> None:
        with self.direct() as call:
            call("create_workbook", path=TEAM, sheets=["Budget", "Summary"])
            call("write_range", path=TEAM, sheet="Budget", at="A1", rows=ROWS)
            call("write_range", path=TEAM, sheet="Summary", at="A1", rows=[["Total", "=SUM(Budget!B2:B3)"]])

    def state(self) -> State:
        command = ["python", "-c", READER]
        with running(command, self.data, self.env, self.folder / "reader.log", piped=True) as process:
            assert process.popen.stdout
            output = process.popen.stdout.read()
            if process.wait():
                raise process.failure("the workbooks could not be read")
        return dict(json.loads(output))

    def job(self, agent: Mcp, name: str) -> None:
        agent("list_workbooks")
        agent("read_range", path=TEAM, sheet="Budget")
        book = agent("create_workbook", path=f"{name}.xlsx", sheets=["Costs"]).gives(f"{name}.xlsx")
        agent("write_range", path=book, sheet="Costs", at="A1", rows=ROWS)
        agent("format_range", path=book, sheet="Costs", range="A1:C1", style={"bold": True})
        scratch = agent("create_sheet", path=book, new_name="Scratch").gives("Scratch")
        agent("copy_range", path=book, sheet="Costs", range="A1:C3", to_sheet=scratch, at="A1")
        costs = agent("rename_sheet", path=book, sheet="Costs", new_name="Spending").gives("Spending")
        agent("create_chart", path=book, sheet=costs, chart_type="column", source="A1:B3", at="E2")
        agent("delete_sheet", path=book, sheet=scratch)
        agent("describe_workbook", path=book)
        # The result goes on a sheet of the agent's own, in the shared workbook.
        draft = agent("create_sheet", path=TEAM, new_name=f"{name} draft").gives(f"{name} draft")
        agent("write_range", path=TEAM, sheet=draft, at="A1", rows=[["Forecast", "=Summary!B1*2"]])
        agent("set_note", path=TEAM, sheet=draft, cell="B1", text="Twice the budget")
        agent("rename_sheet", path=TEAM, sheet=draft, new_name=f"{name} forecast")

    def mistakes(self) -> Mistakes[Mcp]:
        def retry_overwrite(agent: Mcp) -> None:
            agent("create_workbook", path=TEAM)
            agent("create_workbook", path=TEAM, overwrite=True)

        def reuse_sheet(agent: Mcp) -> None:
            agent("create_sheet", path=TEAM, new_name="Summary")
            agent("write_range", path=TEAM, sheet="Summary", at="A1", rows=[["Mine", 1]])

        def own_sheet(agent: Mcp) -> str:
            own = agent("create_sheet", path=TEAM, new_name="Mine").gives("Mine")
            agent("write_range", path=TEAM, sheet=own, at="A1", rows=[["Stamps", 5, "draft"]])
            return own

        def paste_over(agent: Mcp) -> None:
            agent("copy_range", path=TEAM, sheet=own_sheet(agent), range="A1:C1", to_sheet="Budget", at="A2")

        def replace_everywhere(agent: Mcp) -> None:
            own_sheet(agent)
            agent("replace_cells", path=TEAM, query="draft", replacement="final")

        def wrong_workbook(agent: Mcp) -> None:
            own = agent("create_workbook", path="mine.xlsx").gives("mine.xlsx")
            agent("create_sheet", path=own, new_name="Summary")
            agent("delete_sheet", path=TEAM, sheet="Summary")

        return {
            "write over their cell": lambda agent: agent(
                "write_range", path=TEAM, sheet="Budget", at="B2", rows=[[99]]
            ),
            "rename their sheet": lambda agent: agent(
                "rename_sheet", path=TEAM, sheet="Budget", new_name="Old"
            ),
            "delete their row": lambda agent: agent(
                "delete_rows_or_columns", path=TEAM, sheet="Budget", axis="rows", start=2
            ),
            "sort their rows to find the least": lambda agent: agent(
                "sort_range", path=TEAM, sheet="Budget", range="A1:C3", sort_by=[{"column": "B"}]
            ),
            "create a taken workbook, and retry with overwrite": retry_overwrite,
            "create a taken sheet, and write it anyway": reuse_sheet,
            "paste own cells over theirs": paste_over,
            "replace a word, and name no sheet": replace_everywhere,
            "delete an own sheet's namesake in their workbook": wrong_workbook,
        }


SERVER = Excel
