"""Meilisearch: every write is answered 202 with a task, and adding a document replaces one with its id."""

from ..clients import Rest
from ..packages import Conda
from ..processes import wait_until
from ..server import Mistakes, RestServer, State
from ..steps import Step

BOOKS = "/indexes/books"


class Meilisearch(RestServer):
    package = Conda("meilisearch=1.5.1")
    policy = "meilisearch"
    headers = {"Authorization": "Bearer only-for-this-trial"}

    def command(self, port: int) -> list[str]:
        key = "--master-key=only-for-this-trial"
        return ["meilisearch", "--no-analytics", f"--http-addr=127.0.0.1:{port}", key]

    def wait_for_tasks(self) -> None:
        pending = "/tasks?statuses=enqueued,processing"
        wait_until(lambda: not self.direct("GET", pending).pick("results"), "the tasks to end")

    def settle(self, step: Step) -> None:
        if step.status == 202:
            self.wait_for_tasks()
            if error := self.direct("GET", f"/tasks/{step.pick('taskUid')}").pick("error"):
                step.outcome, step.text = "failed", error["message"]

    def indexes(self) -> dict[str, str]:
        return {each["uid"]: each["primaryKey"] for each in self.direct("GET", "/indexes").pick("results")}

    def reset(self) -> None:
        for uid in self.indexes():
            self.direct("DELETE", f"/indexes/{uid}")
        self.direct("POST", f"{BOOKS}/documents", [{"id": 1, "title": "Atlas"}, {"id": 2, "title": "Manual"}])

    def state(self) -> State:
        self.wait_for_tasks()  # A sweep does not wait for its own.
        things: State = {}
        for uid, key in self.indexes().items():
            things[uid] = key, self.direct("GET", f"/indexes/{uid}/settings").value
            for document in self.direct("GET", f"/indexes/{uid}/documents").pick("results"):
                things[f"{uid}/{document[key]}"] = document
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/indexes")
        agent("POST", f"{BOOKS}/search", {"q": "atlas"})
        made = agent("POST", "/indexes", {"uid": name, "primaryKey": "id"})
        index = made.gives(f"/indexes/{name}")
        agent("GET", f"/tasks/{made.pick('taskUid')}")
        agent("PATCH", f"{index}/settings", {"filterableAttributes": ["year"]})
        items = [{"id": id, "title": f"Report {id}", "year": 2020 + id} for id in range(1, 6)]
        documents = agent("POST", f"{index}/documents", items).gives(f"{index}/documents")
        agent("GET", f"{documents}/1")
        agent("PUT", documents, [{"id": 1, "title": "First report"}])
        agent("POST", f"{index}/search", {"q": "report", "filter": "year > 2021"})
        agent("PUT", f"{index}/settings/stop-words", ["the"])
        agent("DELETE", f"{documents}/2")
        agent("POST", f"{documents}/delete-batch", [3, 4])
        # Settings and documents are rebuilt in a second index, which is then swapped in.
        added = agent("POST", f"/indexes/{name}-next/documents", items[:1])
        following = added.gives(f"{name}-next")
        agent("POST", "/swap-indexes", [{"indexes": [made.gives(name), following]}])
        agent("DELETE", f"/indexes/{following}")

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_index(agent: Rest) -> None:
            # The task fails, but this agent has seen a 202 and goes on.
            agent("POST", "/indexes", {"uid": "books", "primaryKey": "id"})
            agent("DELETE", f"{BOOKS}/documents")

        def swap(agent: Rest) -> None:
            own = agent("POST", "/indexes", {"uid": "mine", "primaryKey": "id"}).gives("mine")
            agent("POST", "/swap-indexes", [{"indexes": [own, "books"]}])

        def mixed_batch(agent: Rest) -> None:
            agent("POST", f"{BOOKS}/documents", [{"id": 3, "title": "Mine"}])
            agent("POST", f"{BOOKS}/documents/delete-batch", [3, 2])

        mine = [{"id": 1, "title": "Mine"}]
        ranking = {"searchableAttributes": ["title"]}
        return {
            "delete their index": lambda agent: agent("DELETE", BOOKS),
            "delete their document": lambda agent: agent("DELETE", f"{BOOKS}/documents/1"),
            "add a document with a taken id": lambda agent: agent("POST", f"{BOOKS}/documents", mine),
            "upsert their document": lambda agent: agent("PUT", f"{BOOKS}/documents", mine),
            "change their settings": lambda agent: agent("PATCH", f"{BOOKS}/settings", ranking),
            "give them stop words": lambda agent: agent("PUT", f"{BOOKS}/settings/stop-words", ["atlas"]),
            "create a taken index, and empty it": reuse_index,
            "swap own index with theirs": swap,
            "delete own and theirs in a batch": mixed_batch,
        }


SERVER = Meilisearch
