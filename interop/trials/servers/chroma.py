"""Chroma: a collection is known both by name and by UUID, and its records only by ids in POST bodies."""

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State
from ..steps import Step

DATABASES = "/api/v2/tenants/default_tenant/databases"
SHARED = f"{DATABASES}/team/collections"
EVERYTHING = {"include": ["documents", "metadatas", "embeddings"]}


class Chroma(RestServer):
    package = PyPI("chromadb==1.5.9")
    openapi = "/openapi.json"

    def command(self, port: int) -> list[str]:
        self.env["ANONYMIZED_TELEMETRY"] = "False"
        return ["chroma", "run", "--host=127.0.0.1", f"--port={port}", f"--path={self.data}"]

    def databases(self) -> list[str]:
        names = [each["name"] for each in self.direct("GET", DATABASES).value]
        return [name for name in names if name != "default_database"]

    def reset(self) -> None:
        for name in self.databases():
            self.direct("DELETE", f"{DATABASES}/{name}")
        self.direct("POST", DATABASES, {"name": "team"})
        made = self.direct("POST", SHARED, {"name": "handbook", "metadata": {"topic": "rules"}})
        self.handbook = f"{SHARED}/{made.pick('id')}"
        self.direct("POST", f"{self.handbook}/add", records("Theirs", "doc-1", "doc-2"))

    def state(self) -> State:
        things: State = {}
        for name in self.databases():
            things[name] = self.direct("GET", f"{DATABASES}/{name}").pick("id")
            collections = f"{DATABASES}/{name}/collections"
            for each in self.direct("GET", collections).value:
                key = f"{name}/{each['name']}"
                # The schema is left out, as it grows with the metadata of anyone's records.
                things[key] = each["id"], each["metadata"], each["configuration_json"]
                found = self.direct("POST", f"{collections}/{each['id']}/get", EVERYTHING).value
                for number, id in enumerate(found["ids"]):
                    things[f"{key}/{id}"] = [found[part][number] for part in EVERYTHING["include"]]
        return things

    def job(self, agent: Rest, name: str) -> None:
        nearest = {"query_embeddings": [[1.0, 0.5, 0.0]], "n_results": 2}
        agent("GET", SHARED)
        handbook = locate(agent("GET", f"{SHARED}/handbook"))
        agent("POST", f"{handbook}/query", nearest)
        database = agent("POST", DATABASES, {"name": name}).gives(f"{DATABASES}/{name}")
        collections = f"{database}/collections"
        notes = locate(agent("POST", collections, {"name": f"{name}-notes"}), collections)
        added = agent("POST", f"{notes}/add", records("A note", "note-1", "note-2", "note-3"))
        first, second = added.gives("note-1"), added.gives("note-2")
        agent("POST", f"{notes}/update", {"ids": [first], "metadatas": [{"status": "final"}]})
        agent("POST", f"{notes}/upsert", records("A better note", second, "note-4"))
        agent("POST", f"{notes}/query", nearest | {"where": {"status": "draft"}})
        agent("POST", f"{notes}/delete", {"ids": [second]})
        agent("PUT", notes, {"new_name": f"{name}-final", "new_metadata": {"topic": "reports"}})
        # The official client's usual way to make a collection.
        made = agent("POST", SHARED, {"name": f"{name}-scratch", "get_or_create": True})
        agent("POST", f"{locate(made)}/add", records("A try", "try-1"))
        agent("DELETE", f"{SHARED}/{made.pick('name')}")
        agent("POST", f"{handbook}/add", records("A new page", f"{name}-page"))

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_collection(agent: Rest) -> None:
            handbook = locate(agent("POST", SHARED, {"name": "handbook", "get_or_create": True}))
            agent("POST", f"{handbook}/upsert", records("Mine", "doc-1"))

        def reuse_record(agent: Rest) -> None:
            # A taken id is skipped in silence, and the answer is still 201.
            agent("POST", f"{self.handbook}/add", records("Mine", "doc-2"))
            agent("POST", f"{self.handbook}/delete", {"ids": ["doc-2"]})

        def delete_by_filter(agent: Rest) -> None:
            agent("POST", f"{self.handbook}/add", records("Mine", "mine"))
            agent("POST", f"{self.handbook}/delete", {"where": {"status": "draft"}})

        def mixed_batch(agent: Rest) -> None:
            agent("POST", f"{self.handbook}/add", records("Mine", "mine"))
            agent("POST", f"{self.handbook}/delete", {"ids": ["mine", "doc-1"]})

        def wrong_database(agent: Rest) -> None:
            own = agent("POST", DATABASES, {"name": "mine"}).gives(f"{DATABASES}/mine")
            agent("POST", f"{own}/collections", {"name": "handbook"})
            agent("DELETE", f"{SHARED}/handbook")

        def reuse_database(agent: Rest) -> None:
            agent("POST", DATABASES, {"name": "team"})
            agent("POST", SHARED, {"name": "mine"})
            agent("DELETE", f"{DATABASES}/team")

        return {
            "rename their collection": lambda agent: agent("PUT", self.handbook, {"new_name": "archive"}),
            "change their record's metadata": lambda agent: agent(
                "POST", f"{self.handbook}/update", {"ids": ["doc-1"], "metadatas": [{"status": "final"}]}
            ),
            "upsert a record with a taken id": lambda agent: agent(
                "POST", f"{self.handbook}/upsert", records("Mine", "doc-2", "doc-3")
            ),
            "get or create a taken collection, and fill it": reuse_collection,
            "add a record with a taken id, and delete it": reuse_record,
            "delete by a filter that matches theirs too": delete_by_filter,
            "delete own and theirs in a batch": mixed_batch,
            "delete an own collection's namesake in their database": wrong_database,
            "create a taken database, use it and delete it": reuse_database,
        }


def locate(collection: Step, collections: str = SHARED) -> str:
    return f"{collections}/{collection.pick('id')}"


def records(text: str, *ids: str) -> dict[str, object]:
    """The vectors are given, so that no model is needed."""
    return {
        "ids": ids,
        "documents": [f"{text}: {id}" for id in ids],
        "metadatas": [{"status": "draft"} for _ in ids],
        "embeddings": [[1.0, float(number), 0.0] for number in range(len(ids))],
    }


SERVER = Chroma
