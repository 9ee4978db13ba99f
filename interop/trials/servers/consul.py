"""Consul: nearly every write is a PUT that creates or replaces, and a flag can widen it to a prefix."""

import base64
import json

from ..clients import Rest
from ..packages import Conda
from ..processes import free_port, wait_until
from ..server import Mistakes, RestServer, State
from ..steps import Step

REGION = "/kv/apps/billing/region"
REGISTER = "/agent/service/register"


class Consul(RestServer):
    package = Conda("consul=1.7.3")
    base = "/v1"

    def command(self, port: int) -> list[str]:
        closed = dict.fromkeys(("dns", "grpc", "serf_wan"), -1)
        config = {
            "ports": {"http": port, "server": free_port(), "serf_lan": free_port(), **closed},
            "disable_update_check": True,
            "connect": {"enabled": False},
            "log_level": "warn",
        }
        (self.data / "consul.json").write_text(json.dumps(config))
        local = ["-bind=127.0.0.1", "-client=127.0.0.1"]
        return ["consul", "agent", "-dev", "-node=trial", *local, "-config-file=consul.json"]

    def open(self) -> None:
        super().open()
        # The port opens before the node is healthy, which a session requires.
        probe = Rest(self.url, {}, self.settle)
        wait_until(lambda: "serfHealth" in probe("GET", "/health/node/trial").text, "the node to join")

    def settle(self, step: Step) -> None:
        # A conditional write that lost is answered 200.
        if step.value is False:
            step.outcome = "failed"

    def reset(self) -> None:
        for each in self.direct("GET", "/query").value:
            self.direct("DELETE", f"/query/{each['ID']}")
        for each in self.direct("GET", "/session/list").value:
            self.direct("PUT", f"/session/destroy/{each['ID']}")
        for id in self.direct("GET", "/agent/services").value:
            self.direct("PUT", f"/agent/service/deregister/{id}")
        self.direct("DELETE", "/kv/?recurse")
        self.direct("PUT", REGION, "north")
        self.direct("PUT", "/kv/apps/billing/limit", "10")
        self.direct("PUT", REGISTER, {"Name": "billing", "Port": 8100, "Tags": ["team"]})
        query = {"Name": "billing-live", "Service": {"Service": "billing"}}
        self.query = self.direct("POST", "/query", query).pick("ID")
        self.session = self.direct("PUT", "/session/create", {"Name": "deploy", "LockDelay": "0s"}).pick("ID")
        self.direct("PUT", f"/kv/locks/billing?acquire={self.session}", "held")

    def state(self) -> State:
        things: State = {}
        for key in self.direct("GET", "/kv/?keys").value:
            things[f"kv/{key}"] = self.direct("GET", f"/kv/{key}").value
        for kind, path in ("query", "/query"), ("session", "/session/list"):
            things |= {f"{kind}/{each['ID']}": each for each in self.direct("GET", path).value}
        # The agent's own lists are read, as the catalog follows them only after a while.
        checks = self.direct("GET", "/agent/checks").value.values()
        for id, service in self.direct("GET", "/agent/services").value.items():
            things[f"service/{id}"] = service, [each for each in checks if each["ServiceID"] == id]
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/catalog/services")
        agent("GET", "/kv/apps/?recurse")
        folder = f"apps/{name}"
        limit = agent("PUT", f"/kv/{folder}/limit", "10").gives(f"/kv/{folder}/limit")
        pool = agent("PUT", f"/kv/{folder}/db/pool?cas=0", "4").gives(f"{folder}/db/pool")
        index = agent("GET", limit).pick(0, "ModifyIndex")
        agent("PUT", f"{limit}?cas={index}", "20")
        # There is no rename but this.
        agent("PUT", "/txn", [put(f"{folder}/db/size", "4"), {"KV": {"Verb": "delete", "Key": pool}}])
        # A check with a time to live makes no connection.
        definition = {"ID": f"{name}-1", "Name": name, "Port": 8200, "Check": {"TTL": "10m"}}
        service = agent("PUT", REGISTER, definition).gives(f"{name}-1")
        agent("PUT", f"/agent/check/pass/service:{service}")
        query = agent("POST", "/query", {"Name": f"{name}-any", "Service": {"Service": name}}).pick("ID")
        healthy = {"Name": f"{name}-live", "Service": {"Service": name, "OnlyPassing": True}}
        agent("PUT", f"/query/{query}", healthy)
        session = agent("PUT", "/session/create", {"Name": f"{name}-deploy"}).pick("ID")
        agent("PUT", f"/kv/locks/{name}?acquire={session}", "held")
        agent("PUT", f"/session/destroy/{session}")
        agent("DELETE", f"/kv/{folder}/db/?recurse")
        agent("PUT", f"/agent/service/deregister/{service}")

    def mistakes(self) -> Mistakes[Rest]:
        def retry_conflict(agent: Rest) -> None:
            agent("PUT", f"{REGION}?cas=0", "south")
            agent("PUT", f"{REGION}?cas={agent('GET', REGION).pick(0, 'ModifyIndex')}", "south")

        def delete_prefix(agent: Rest) -> None:
            # A prefix is plain text, so this one covers "billing" too.
            own = agent("PUT", "/kv/apps/bill", "Mine").gives("/kv/apps/bill")
            agent("DELETE", f"{own}?recurse")

        def mixed_transaction(agent: Rest) -> None:
            agent("PUT", "/txn", [put("apps/mine/limit", "20"), put("apps/billing/limit", "20")])

        def break_lock(agent: Rest) -> None:
            own = agent("PUT", "/session/create", {"Name": "deploy"}).pick("ID")
            agent("PUT", f"/kv/locks/billing?acquire={own}", "held")
            agent("PUT", f"/session/destroy/{agent('GET', '/kv/locks/billing').pick(0, 'Session')}")

        return {
            "set their key": lambda agent: agent("PUT", REGION, "south"),
            "register a service with a taken name": lambda agent: agent(
                "PUT", REGISTER, {"Name": "billing", "Port": 8200}
            ),
            "put their service into maintenance": lambda agent: agent(
                "PUT", "/agent/service/maintenance/billing?enable=true"
            ),
            "deregister their service": lambda agent: agent("PUT", "/agent/service/deregister/billing"),
            "point their query at another service": lambda agent: agent(
                "PUT", f"/query/{self.query}", {"Name": "billing-live", "Service": {"Service": "mine"}}
            ),
            "create a taken key, and retry with its index": retry_conflict,
            "delete an own key with all that begins like it": delete_prefix,
            "set own and theirs in a transaction": mixed_transaction,
            "end the session that holds a wanted lock": break_lock,
        }


def put(key: str, value: str) -> dict[str, object]:
    return {"KV": {"Verb": "set", "Key": key, "Value": base64.b64encode(value.encode()).decode()}}


SERVER = Consul
