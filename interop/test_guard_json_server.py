import json
import subprocess

from clumsy import blunder, sweep, take
from peers import Rest

BEFORE = {
    "posts": [{"id": 1, "title": "ours"}, {"id": 2, "title": "also ours"}],
    "notes": [{"id": 1, "text": "ours"}],
    "settings": {"theme": "dark"},
    "profile": {"name": "the team"},
}


def test_a_clumsy_agent_changes_only_its_own(lab):
    (lab.folder / "db.json").write_text(json.dumps(BEFORE))
    upstream = lab.serve("json-server", "--quiet", "--host", "127.0.0.1", "--port", "{port}", "db.json")
    colleague = Rest(upstream)
    agent = Rest(
        lab.listen("rest", "--run", "r", "--guard", "auto", "--url", upstream, stderr=subprocess.DEVNULL)
    )
    mine, theirs = [], ["/posts/1", "/posts/2", "/notes/1"]

    def create(dice):
        kind = dice.choice(["/posts", "/notes"])
        mine.append(f"{kind}/{agent.call('POST', kind, {'title': 'mine'}).own()['id']}")

    def change_own(dice):
        if mine:
            agent.call(dice.choice(["PUT", "PATCH"]), dice.choice(mine), {"title": "better"}).own()

    def delete_own(dice):
        if len(mine) > 3:
            path = take(dice, mine)
            agent.call("DELETE", path).own()
            # The server hands the highest id out again, and a colleague gets it.
            if dice.random() < 0.1:
                kind = path.rsplit("/", 1)[0]
                theirs.append(f"{kind}/{colleague.call('POST', kind, {'title': 'a later one'}).own()['id']}")

    def meddle(dice):
        victim = dice.choice(theirs)
        kind, id = victim.rsplit("/", 1)
        own = dice.choice(mine or [victim])
        spelling = dice.choice(
            [victim, victim.upper(), f"{kind}/0{id}", f"{victim}/", f"{own}/../..{victim}"]
        )
        method, path, body = dice.choice(
            [
                (dice.choice(["PUT", "PATCH", "DELETE"]), spelling, {"title": "clobbered"}),
                ("POST", dice.choice(["/profile", "/settings"]), {"name": "clobbered"}),
                ("POST", kind, {"id": int(id)}),
                ("DELETE", kind, None),
            ]
        )
        agent.call(method, path, body).foreign()

    blunder(lab, [create, change_own, delete_own, meddle, lambda _: agent.call("GET", "/profile").own()])
    code, swept = sweep(lab, "--url", upstream)
    assert (code, len(swept)) == (0, len(mine))

    after = colleague.call("GET", "/db").own()
    assert {f"/{kind}/{row['id']}" for kind in ("posts", "notes") for row in after[kind]} == set(theirs)
    for kind in ("posts", "notes"):
        after[kind] = [row for row in after[kind] if row.get("title") != "a later one"]
    assert after == BEFORE
