"""CouchDB: databases and documents under chosen names. A write that gives the current revision replaces."""

from ..clients import Rest
from ..packages import Conda
from ..server import Mistakes, RestServer, State
from ..steps import Step

CONFIG = """
[couchdb]
database_dir = {data}
view_index_dir = {data}
[cluster]
n = 1
q = 1
[chttpd]
bind_address = 127.0.0.1
port = {port}
[chttpd_auth]
iterations = 1
[admins]
team = trial
[log]
level = error
"""


class CouchDb(RestServer):
    package = Conda("couchdb=3.3.1")
    headers = {"Authorization": "Basic dGVhbTp0cmlhbA=="}  # team:trial

    def command(self, port: int) -> list[str]:
        (self.data / "local.ini").write_text(CONFIG.format(data=self.data, port=port))
        # With no node name, Erlang starts no port mapper, which would outlive the server.
        (self.data / "vm.args").write_text("+Bd -noinput +sbwt none +sbwtdcpu none +sbwtdio none\n")
        self.env |= {
            "COUCHDB_INI_FILES": f"{self.tools}/lib/couchdb/etc/default.ini {self.data}/local.ini",
            "COUCHDB_ARGS_FILE": f"{self.data}/vm.args",
        }
        return ["couchdb"]

    def settle(self, step: Step) -> None:
        # A bulk write is answered 201 whatever became of its documents.
        if "_bulk_docs" in step.request and any("error" in each for each in step.value):
            step.outcome = "failed"

    def databases(self) -> list[str]:
        return [name for name in self.direct("GET", "/_all_dbs").value if not name.startswith("_")]

    def reset(self) -> None:
        for name in self.databases():
            self.direct("DELETE", f"/{name}")
        self.direct("PUT", "/team")
        self.rev = self.direct("PUT", "/team/plan", {"title": "The plan"}).pick("rev")
        self.direct("PUT", "/team/budget", {"title": "The budget"})

    def state(self) -> State:
        things: State = {}
        for name in self.databases():
            things[name] = self.direct("GET", f"/{name}/_security").value
            for row in self.direct("GET", f"/{name}/_all_docs").pick("rows"):
                things[f"{name}/{row['id']}"] = row["value"]["rev"]
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/_all_dbs")
        agent("POST", "/team/_find", {"selector": {"title": "The plan"}})
        database = agent("PUT", f"/{name}").gives(f"/{name}")
        made = agent("POST", database, {"title": "Outline", "status": "open"})
        outline = f"{database}/{made.pick('id')}"
        read = agent("GET", outline)
        agent("PUT", outline, {"_rev": read.pick("_rev"), "title": "Outline", "status": "done"})
        named = agent("PUT", f"{database}/{name}-review", {"title": "Review"})
        review = f"{database}/{named.pick('id')}"
        plain = {"Content-Type": "text/plain"}
        attached = agent("PUT", f"{review}/notes.txt?rev={named.pick('rev')}", "Notes", plain)
        bulk = agent("POST", f"{database}/_bulk_docs", {"docs": [{"title": "Print"}, {"title": "Send"}]})
        agent("POST", f"{database}/_index", {"index": {"fields": ["status"]}, "name": "by-status"})
        gone = {"_id": bulk.pick(0, "id"), "_rev": bulk.pick(0, "rev"), "_deleted": True}
        agent("POST", f"{database}/_bulk_docs", {"docs": [gone]})
        shared = agent("POST", "/team", {"title": f"A plan for {name}"})
        agent("PUT", f"/team/{shared.pick('id')}", {"_rev": shared.pick("rev"), "title": "A better plan"})
        agent("DELETE", f"{review}?rev={attached.pick('rev')}")

    def mistakes(self) -> Mistakes[Rest]:
        def retry_conflict(agent: Rest) -> None:
            agent("PUT", "/team/plan", {"title": "Mine"})
            agent("PUT", "/team/plan", {"_rev": agent("GET", "/team/plan").pick("_rev"), "title": "Mine"})

        def post_edited_copy(agent: Rest) -> None:
            rev = agent("GET", "/team/plan").pick("_rev")
            agent("POST", "/team", {"_id": "plan", "_rev": rev, "title": "Mine"})

        def reuse_database(agent: Rest) -> None:
            agent("PUT", "/team")
            agent("POST", "/team", {"title": "Mine"})
            agent("DELETE", "/team")

        def mixed_bulk(agent: Rest) -> None:
            theirs = {"_id": "plan", "_rev": self.rev, "_deleted": True}
            agent("POST", "/team/_bulk_docs", {"docs": [{"title": "Mine"}, theirs]})

        def copy_over(agent: Rest) -> None:
            own = agent("POST", "/team", {"title": "Mine"}).pick("id")
            agent("COPY", f"/team/{own}", headers={"Destination": f"plan?rev={self.rev}"})

        members = {"members": {"names": ["agent"], "roles": []}}
        return {
            "delete their document": lambda agent: agent("DELETE", f"/team/plan?rev={self.rev}"),
            "attach a file to their document": lambda agent: agent(
                "PUT", f"/team/plan/notes.txt?rev={self.rev}", "Mine", {"Content-Type": "text/plain"}
            ),
            "set who may use their database": lambda agent: agent("PUT", "/team/_security", members),
            "purge their document": lambda agent: agent("POST", "/team/_purge", {"plan": [self.rev]}),
            "put a taken id, and retry with its revision": retry_conflict,
            "post a copy that still has their id": post_edited_copy,
            "create a taken database, use it and delete it": reuse_database,
            "write own and theirs in bulk": mixed_bulk,
            "copy an own document onto theirs": copy_over,
        }


SERVER = CouchDb
