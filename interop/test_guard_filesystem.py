import itertools
import unicodedata
from pathlib import Path

from clumsy import blunder, sweep, take
from peers import Mcp


def test_a_clumsy_agent_changes_only_its_own(lab):
    root = (lab.folder / "shared").resolve()
    (root / "docs").mkdir(parents=True)
    before = {root / name: f"ours: {name}" for name in ("notes.txt", "docs/résumé.txt")}
    for path, content in before.items():
        path.write_text(content)

    server = ("--guard", "filesystem", "--", "mcp-server-filesystem", str(root))
    agent = Mcp(lab, lab.binary, "mcp", "--run", "r", *server)
    folders, files, names = [], [], (f"{n} é" for n in itertools.count())
    home = root / "agent"
    agent.call("create_directory", path=str(home)).own()
    (home / "way-out").symlink_to(root)

    def create(dice):
        if dice.random() < 0.2:
            folders.append(root / next(names))
            agent.call("create_directory", path=str(folders[-1])).own()
        files.append(dice.choice([root / "docs", *folders]) / next(names))
        agent.call("write_file", path=str(files[-1]), content="mine").own()

    def change_own(dice):
        if files:
            path = unicodedata.normalize(dice.choice(["NFC", "NFD"]), str(dice.choice(files)))
            agent.call("write_file", path=path.replace("/", "/./", 2), content="still mine").own()
            agent.call("edit_file", path=path, edits=[{"oldText": "still", "newText": "ever"}]).own()

    def move_own(dice):
        if folders:
            old, new = take(dice, folders), root / next(names)
            agent.call("move_file", source=str(old), destination=str(new)).own()
            folders.append(new)
            files[:] = [new / path.name if path.parent == old else path for path in files]

    def meddle(dice):
        name = str(dice.choice(list(before)).relative_to(root))
        start = dice.choice([f"{root}/", f"{home}/../", f"{home}/way-out/", f"{root}//", "", "~/shared/"])
        path = unicodedata.normalize(dice.choice(["NFC", "NFD"]), start + name)
        tool, arguments = dice.choice(
            [
                ("write_file", {"path": path, "content": "clobbered"}),
                ("edit_file", {"path": path, "edits": [{"oldText": "ours", "newText": "mine"}]}),
                ("move_file", {"source": path, "destination": str(home / "taken")}),
                ("move_file", {"source": str(home), "destination": path}),
                ("create_directory", {"path": str(root / "docs")}),
            ]
        )
        agent.call(tool, **arguments).foreign()

    blunder(
        lab,
        [create, change_own, move_own, meddle, lambda _: agent.call("list_directory", path=str(home)).own()],
    )
    assert {path: path.read_text() for path in before} == before

    code, swept = sweep(lab, *server)
    assert code == 1, "this server cannot delete, and the sweep says so"
    assert {Path(row["resource"].removeprefix("file")) for row in swept} == {home, *folders, *files}
