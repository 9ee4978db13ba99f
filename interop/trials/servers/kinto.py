"""Kinto: nested JSON collections. PUT creates or replaces, and a POST of a taken id returns that thing."""

import base64

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State

CONFIG = """
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = %(http_port)s

[app:main]
use = egg:kinto
kinto.includes = kinto.plugins.flush
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = only-for-this-trial
multiauth.policies = basicauth
"""
TEAM = "/buckets/team"
PLANS = f"{TEAM}/collections/plans"
RECORDS = f"{PLANS}/records"


class Kinto(RestServer):
    package = PyPI("kinto==26.5.0")
    policy = "kinto"
    base = "/v1"
    headers = {"Authorization": f"Basic {base64.b64encode(b'team:only-for-this-trial').decode()}"}
    openapi = "/__api__"

    def command(self, port: int) -> list[str]:
        (self.data / "kinto.ini").write_text(CONFIG)
        return ["kinto", "start", "--ini", "kinto.ini", "--port", str(port)]

    def reset(self) -> None:
        self.direct("POST", "/__flush__")
        self.direct("PUT", TEAM, {"data": {"title": "Team"}})
        self.direct("PUT", PLANS, {"data": {"title": "Plans"}})
        for id in ("roadmap", "budget"):
            self.direct("PUT", f"{RECORDS}/{id}", {"data": {"title": id, "status": "done"}})

    def state(self) -> State:
        things: State = {}

        def walk(parent: str, kind: str, *below: str) -> None:
            for item in self.direct("GET", f"{parent}/{kind}").pick("data"):
                path = f"{parent}/{kind}/{item['id']}"
                things[path] = thing = self.direct("GET", path).value
                del thing["data"]["last_modified"]
                if below:
                    walk(path, *below)

        walk("", "buckets", "collections", "records")
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/buckets")
        agent("GET", f"{RECORDS}?status=done")
        bucket = agent("PUT", f"/buckets/{name}", {"data": {"title": name}}).gives(f"/buckets/{name}")
        made = agent("POST", f"{bucket}/collections", {"data": {"id": f"{name}-tasks"}})
        tasks = made.gives(f"{bucket}/collections/{name}-tasks")
        first = agent("POST", f"{tasks}/records", {"data": {"title": "Outline"}}).pick("data", "id")
        path = f"{tasks}/records/{name}-review"
        second = agent("PUT", path, {"data": {"title": "Review"}}, {"If-None-Match": "*"}).gives(path)
        agent("GET", f"{tasks}/records/{first}")
        agent("PATCH", f"{tasks}/records/{first}", {"data": {"status": "done"}})
        agent("PUT", second, {"data": {"title": "Review", "status": "open"}})
        agent("PATCH", tasks, {"data": {"title": "Tasks"}, "permissions": {"read": ["system.Authenticated"]}})
        requests = [{"body": {"data": {"title": title}}} for title in ("Print", "Send")]
        defaults = {"method": "POST", "path": f"{tasks}/records"}
        agent("POST", "/batch", {"defaults": defaults, "requests": requests})
        shared = agent("POST", RECORDS, {"data": {"title": f"{name} plan"}}).pick("data", "id")
        agent("PATCH", f"{RECORDS}/{shared}", {"data": {"status": "open"}})
        agent("DELETE", second)
        agent("DELETE", f"{tasks}/records?status=done")

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_record(agent: Rest) -> None:
            id = agent("POST", RECORDS, {"data": {"id": "roadmap", "title": "Mine"}}).pick("data", "id")
            agent("PATCH", f"{RECORDS}/{id}", {"data": {"status": "open"}})

        def reuse_bucket(agent: Rest) -> None:
            id = agent("POST", "/buckets", {"data": {"id": "team"}}).pick("data", "id")
            agent("DELETE", f"/buckets/{id}/collections")

        def mixed_batch(agent: Rest) -> None:
            own = agent("POST", RECORDS, {"data": {"title": "Mine"}}).pick("data", "id")
            requests = [{"method": "DELETE", "path": f"{RECORDS}/{id}"} for id in (own, "budget")]
            agent("POST", "/batch", {"requests": requests})

        mine = {"data": {"title": "Mine"}}
        public = {"permissions": {"read": ["system.Everyone"]}}
        return {
            "change their record": lambda agent: agent("PATCH", f"{RECORDS}/roadmap", mine),
            "delete their collection": lambda agent: agent("DELETE", PLANS),
            "put a record under a taken id": lambda agent: agent("PUT", f"{RECORDS}/budget", mine),
            "put a bucket under a taken name": lambda agent: agent("PUT", TEAM, mine),
            "post a taken id, and change what comes back": reuse_record,
            "post a taken bucket, and empty it": reuse_bucket,
            "delete by a filter": lambda agent: agent("DELETE", f"{RECORDS}?status=done"),
            "delete own and theirs in a batch": mixed_batch,
            "share their collection": lambda agent: agent("PATCH", PLANS, public),
        }


SERVER = Kinto
