"""Vault: engines mounted at chosen paths, versioned secrets below them, and a POST that makes or updates."""

from collections.abc import Iterator
from typing import Any

from ..clients import Rest
from ..packages import Conda
from ..processes import wait_until
from ..server import Mistakes, RestServer, State
from ..steps import Step

ENGINE = {"type": "kv", "options": {"version": "2"}}
MERGE = {"Content-Type": "application/merge-patch+json"}
NAMED = ("identity/group/name", "identity/entity/name", "sys/policies/acl")
BUILT_IN = ("default", "default-ceiling", "root")  # Policies that cannot be deleted.
# An entity also shows the groups that hold it, and joining a group is the group's change.
FROM_GROUPS = ("group_ids", "direct_group_ids", "inherited_group_ids")


def may_read(path: str) -> dict[str, str]:
    return {"policy": f'path "{path}" {{ capabilities = ["read"] }}'}


class Vault(RestServer):
    package = Conda("vault=2.0.1")
    base = "/v1"
    headers = {"X-Vault-Token": "trial"}
    openapi = "/sys/internal/specs/openapi"

    def command(self, port: int) -> list[str]:
        # With no bus named, a linked keyring library may start one, which would outlive the server.
        self.env["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
        token = ["-dev-root-token-id=trial", "-dev-no-store-token"]
        return ["vault", "server", "-dev", f"-dev-listen-address=127.0.0.1:{port}", *token]

    def open(self) -> None:
        super().open()
        # It listens before it is unsealed, and the last thing that it sets up is this mount.
        self.wait_for_engine("secret")

    def peek(self, path: str) -> Step:
        """A read that may fail: an empty list and a deleted secret are both answered 404."""
        return Rest(self.url, self.headers, self.settle)("GET", path)

    def wait_for_engine(self, mount: str) -> None:
        wait_until(lambda: self.peek(f"/{mount}/config").passed, f"the engine at {mount}")

    def settle(self, step: Step) -> None:
        # A new engine refuses calls while it sets up its versions, and a move only begins with its answer.
        method, path, *_ = step.request.split()
        if method == "POST" and path.startswith("/sys/mounts/") and not path.endswith("/tune"):
            self.wait_for_engine(path.removeprefix("/sys/mounts/"))
        elif path == "/sys/remount":
            status = f"/sys/remount/status/{step.pick('data', 'migration_id')}"
            wait_until(lambda: "in-progress" not in self.direct("GET", status).text, "a move")
            if self.read(status)["migration_info"]["status"] != "success":
                step.outcome = "failed"

    def read(self, path: str) -> Any:
        return self.direct("GET", path).pick("data")

    def names(self, path: str) -> list[str]:
        listed = self.peek(f"/{path}?list=true")
        keys = [] if listed.status == 404 else listed.value["data"]["keys"]
        return [key for key in keys if key not in BUILT_IN]

    def mounts(self) -> dict[str, Any]:
        mounts = self.read("/sys/mounts")
        return {path.rstrip("/"): mount for path, mount in mounts.items() if mount["type"] == "kv"}

    def secrets(self, mount: str, folder: str = "") -> Iterator[str]:
        for name in self.names(f"{mount}/metadata/{folder}"):
            yield from self.secrets(mount, folder + name) if name.endswith("/") else [folder + name]

    def reset(self) -> None:
        for mount in self.mounts():
            self.direct("DELETE", f"/sys/mounts/{mount}")
        for kind in NAMED:
            for name in self.names(kind):
                self.direct("DELETE", f"/{kind}/{name}")
        self.direct("POST", "/sys/mounts/secret", ENGINE)
        for host in ("first", "second"):
            self.direct("POST", "/secret/data/billing/database", {"data": {"host": host, "user": "billing"}})
        self.direct("POST", "/secret/data/billing/mail", {"data": {"sender": "billing"}})
        self.direct("PUT", "/sys/policies/acl/readers", may_read("secret/data/billing/*"))
        service = {"name": "deployer", "policies": ["readers"], "metadata": {"team": "billing"}}
        self.entity = self.direct("POST", "/identity/entity", service).pick("data", "id")
        group = {"name": "services", "member_entity_ids": [self.entity]}
        self.group = self.direct("POST", "/identity/group", group).pick("data", "id")

    def state(self) -> State:
        things: State = {}
        for mount, settings in self.mounts().items():
            things[mount] = [settings, self.read(f"/{mount}/config")]
            # Every write makes a version, so the metadata tells of any change to the value.
            for path in self.secrets(mount):
                things[f"{mount}/{path}"] = self.read(f"/{mount}/metadata/{path}")
        for kind in NAMED:
            for name in self.names(kind):
                things[f"{kind}/{name}"] = self.read(f"/{kind}/{name}") | dict.fromkeys(FROM_GROUPS)
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/sys/mounts")
        agent("GET", "/secret/metadata/billing?list=true")
        shared = agent("POST", f"/secret/data/{name}/queue", {"data": {"host": "first"}})
        queue = shared.gives(f"{name}/queue")
        version = agent("GET", f"/secret/data/{queue}").pick("data", "metadata", "version")
        agent("POST", f"/secret/data/{queue}", {"options": {"cas": version}, "data": {"host": "second"}})
        agent("POST", f"/secret/destroy/{queue}", {"versions": [version]})
        mount = agent("POST", f"/sys/mounts/{name}", ENGINE).gives(name)
        nested = agent("POST", f"/{mount}/data/reports/store", {"data": {"bucket": "drafts"}})
        store = nested.gives("reports/store")
        agent("PATCH", f"/{mount}/data/{store}", {"data": {"region": "north"}}, MERGE)
        written = agent("PUT", f"/sys/policies/acl/{name}-read", may_read(f"secret/data/{name}/*"))
        entity = agent("POST", "/identity/entity", {"name": f"{name}-worker"}).pick("data", "id")
        agent("POST", f"/identity/entity/id/{entity}", {"name": f"{name}-reporter"})
        team = {"name": f"{name}-jobs", "member_entity_ids": [entity]}
        group = agent("POST", "/identity/group", team).pick("data", "id")
        agent("POST", f"/identity/group/id/{group}", {"policies": [written.gives(f"{name}-read")]})
        agent("DELETE", f"/{mount}/metadata/{store}")
        agent("POST", "/sys/remount", {"from": mount, "to": f"{name}-reports"})

    def mistakes(self) -> Mistakes[Rest]:
        def own_entity(agent: Rest) -> Any:
            return agent("POST", "/identity/entity", {"name": "mine"}).pick("data", "id")

        def reuse_mount(agent: Rest) -> None:
            agent("POST", "/sys/mounts/secret", ENGINE)
            agent("POST", "/secret/data/mine", {"data": {"host": "mine"}})
            agent("DELETE", "/sys/mounts/secret")

        def tidy_folder(agent: Rest) -> None:
            agent("POST", "/secret/data/billing/scratch", {"data": {"host": "mine"}})
            listed = agent("GET", "/secret/metadata/billing?list=true")
            for key in listed.pick("data", "keys") if listed.passed else []:
                agent("DELETE", f"/secret/data/billing/{key}")

        def replace_members(agent: Rest) -> None:
            agent("POST", f"/identity/group/id/{self.group}", {"member_entity_ids": [own_entity(agent)]})

        def merge_entities(agent: Rest) -> None:
            merge = {"from_entity_ids": [self.entity], "to_entity_id": own_entity(agent)}
            agent("POST", "/identity/entity/merge", merge)

        return {
            "write one field over their secret": lambda agent: agent(
                "POST", "/secret/data/billing/database", {"data": {"host": "mine"}}
            ),
            "destroy an old version of their secret": lambda agent: agent(
                "POST", "/secret/destroy/billing/database", {"versions": [1]}
            ),
            "move their engine": lambda agent: agent(
                "POST", "/sys/remount", {"from": "secret", "to": "mine"}
            ),
            "mount at a taken path, use it and unmount it": reuse_mount,
            "add a secret to their folder, and empty the folder": tidy_folder,
            "write a policy with a taken name": lambda agent: agent(
                "PUT", "/sys/policies/acl/readers", may_read("secret/data/mine")
            ),
            "create an entity with a taken name": lambda agent: agent(
                "POST", "/identity/entity", {"name": "deployer", "metadata": {"team": "mine"}}
            ),
            "join their group, which replaces its members": replace_members,
            "merge their entity into an own one": merge_entities,
        }


SERVER = Vault
