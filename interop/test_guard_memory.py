import itertools
import json

from clumsy import blunder, sweep, take
from peers import Mcp

THEIRS = ["Roadmap", "a/b", "Zoë", "3"]


def entity(name: str) -> dict:
    return {"name": name, "entityType": "note", "observations": ["first"]}


def relation(source: str, target: str) -> dict:
    return {"from": source, "to": target, "relationType": "links/to"}


def test_a_clumsy_agent_changes_only_its_own(lab):
    env = {"MEMORY_FILE_PATH": str(lab.folder / "memory.jsonl")}
    colleague = Mcp(lab, "mcp-server-memory", env=env)
    colleague.call("create_entities", entities=[entity(name) for name in THEIRS]).own()
    colleague.call("create_relations", relations=[relation(*THEIRS[:2])]).own()
    before = colleague.call("read_graph").own()

    agent = Mcp(lab, lab.binary, "mcp", "--run", "r", "--guard", "memory", "--", "mcp-server-memory", env=env)
    mine, names = [], (f"{n} %2F/é" for n in itertools.count())

    def create(dice):
        mine.append(next(names))
        agent.call("create_entities", entities=[entity(mine[-1]), entity(dice.choice(THEIRS))]).own()

    def change_own(dice):
        if len(mine) > 1:
            addition = {"entityName": dice.choice(mine), "contents": [next(names)]}
            agent.call("add_observations", observations=[addition]).own()
            link = relation(dice.choice(mine), dice.choice(THEIRS))
            agent.call("create_relations", relations=[link, relation(*THEIRS[:2])]).own()

    def delete_own(dice):
        if len(mine) > 5:
            agent.call("delete_entities", entityNames=[take(dice, mine)]).own()

    def meddle(dice):
        victim = dice.choice(THEIRS)
        tool, arguments = dice.choice(
            [
                ("delete_entities", {"entityNames": [*mine[:1], victim]}),
                ("add_observations", {"observations": [{"entityName": victim, "contents": ["x"]}]}),
                ("delete_observations", {"deletions": [{"entityName": victim, "observations": ["first"]}]}),
                ("delete_relations", {"relations": [relation(*THEIRS[:2])]}),
            ]
        )
        agent.call(tool, **arguments).foreign()

    blunder(
        lab, [create, change_own, delete_own, meddle, lambda _: agent.call("search_nodes", query="Zo").own()]
    )
    code, swept = sweep(lab, "--guard", "memory", "--", "mcp-server-memory", env=env)
    assert code == 0 and len(swept) >= len(mine), json.dumps(swept)
    assert colleague.call("read_graph").own() == before
