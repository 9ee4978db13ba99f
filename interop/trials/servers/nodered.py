"""Node-RED's admin API: a flow is written whole with its nodes, and one POST replaces all the flows."""

import json
from typing import Any

from ..clients import Rest
from ..packages import Npm
from ..processes import wait_until
from ..server import Mistakes, RestServer, State
from ..steps import MISSING, Step

type Node = dict[str, Any]

SETTINGS = {
    "uiHost": "127.0.0.1",
    "flowFile": "flows.json",
    "credentialSecret": False,
    "disableEditor": True,
    "telemetry": {"enabled": False, "updateNotification": False},
    "externalModules": {"autoInstall": False, "palette": {"allowInstall": False}},
}
V2 = {"Node-RED-API-Version": "v2"}
COUNT = "flow.set('runs', (flow.get('runs') || 0) + 1);"


def counter(name: str, code: str = COUNT) -> list[Node]:
    """A button and what it runs. With one hop, the code has run before the server reads another request."""
    return [
        {"id": f"{name}-start", "type": "inject", "props": [], "x": 100, "y": 40, "wires": [[f"{name}-run"]]},
        {"id": f"{name}-run", "type": "function", "func": code, "x": 300, "y": 40, "wires": []},
    ]


def note(name: str) -> Node:
    return {"id": f"{name}-note", "type": "comment", "name": "Counts runs", "x": 100, "y": 100, "wires": []}


def shared_setting(name: str) -> Node:
    """A node that belongs to no flow. It connects to nothing."""
    return {"id": f"{name}-tls", "type": "tls-config", "name": name, "verifyservercert": True}


class NodeRed(RestServer):
    package = Npm("node-red@5.0.7")

    def command(self, port: int) -> list[str]:
        (self.data / "settings.js").write_text(f"module.exports = {json.dumps(SETTINGS)};")
        return ["node-red", "--userDir", str(self.data), "--port", str(port), "--no-telemetry"]

    def open(self) -> None:
        super().open()
        # It listens before it has loaded its flows.
        wait_until(lambda: self.direct("GET", "/flows/state").pick("state") == "start", "the flows")

    def settle(self, step: Step) -> None:
        # A deploy is answered before its nodes start, and only a node that runs has a context.
        method, path, *_ = step.request.split()
        if method != "GET" and path.startswith("/flow"):
            nodes = self.direct("GET", "/flows").value
            enabled = {node["id"] for node in nodes if node["type"] == "tab" and not node.get("disabled")}
            paths = [
                f"/context/node/{node['id']}"
                for node in nodes
                if node["type"] in ("inject", "function") and node.get("z") in enabled
            ]
            wait_until(lambda: all(self.direct("GET", each).value for each in paths), "the nodes to start")

    def context(self, scope: str) -> dict[str, object]:
        return dict(self.direct("GET", f"/context/{scope}").value.get("memory", {}))

    def reset(self) -> None:
        self.direct("POST", "/flows", [shared_setting("team")])  # Drops the flows' contexts too.
        for key in self.context("global"):
            self.direct("DELETE", f"/context/global/{key}")
        nodes = counter("orders", COUNT + " global.set('region', 'north');")
        self.flow = self.direct("POST", "/flow", {"label": "Orders", "nodes": nodes}).pick("id")
        self.direct("POST", "/flow", {"label": "Drafts", "nodes": [note("drafts")]})
        self.direct("POST", "/inject/orders-start")
        wait_until(lambda: self.context("global"), "their flow's first run")

    def state(self) -> State:
        nodes = self.direct("GET", "/flows").value
        scopes = ["global", *(f"flow/{node['id']}" for node in nodes if node["type"] == "tab")]
        things: State = {f"node/{node['id']}": node for node in nodes}
        for scope in scopes:
            things |= {f"context/{scope}/{key}": value for key, value in self.context(scope).items()}
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/flows")
        agent("GET", "/context/global")
        made = agent("POST", "/flow", {"label": name, "nodes": counter(name)})
        id = made.pick("id")
        agent("GET", f"/flow/{id}")
        pressed = agent("POST", f"/inject/{made.gives(name)}-start")
        runs = f"/context/flow/{id}/{pressed.gives('runs')}"
        agent("GET", runs)
        flow = {"id": id, "label": name, "nodes": [*counter(name), note(name)]}
        agent("PUT", f"/flow/{id}", flow)
        agent("PUT", f"/flow/{id}", flow | {"label": f"Reports for {name}"})
        agent("DELETE", runs)
        nodes = counter(f"{name}-test", f"global.set('{name}Checked', true);")
        scratch = agent("POST", "/flow", {"label": f"A test of {name}", "nodes": nodes})
        tested = agent("POST", f"/inject/{scratch.gives(name)}-test-start")
        agent("DELETE", f"/context/global/{tested.gives(name)}Checked")
        agent("DELETE", f"/flow/{scratch.pick('id')}")
        # As the editor deploys: everything goes back as it was read, but for the one change.
        read = agent("GET", "/flows", headers=V2)
        flows = [
            node | {"disabled": True} if node["id"] == id else node
            for node in (read.pick("flows") if read.passed else [])
        ]
        body = {"rev": read.pick("rev") if made.passed else MISSING, "flows": flows}
        agent("POST", "/flows", body, V2 | {"Node-RED-Deployment-Type": "flows"})

    def mistakes(self) -> Mistakes[Rest]:
        mine = [{"id": "mine", "type": "tab", "label": "Mine"}, note("mine") | {"z": "mine"}]

        def deploy_changed_flows(agent: Rest) -> None:
            # The header only says which flows to restart. The body is still all that there will be.
            rev = agent("GET", "/flows", headers=V2).pick("rev")
            agent("POST", "/flows", {"rev": rev, "flows": mine}, V2 | {"Node-RED-Deployment-Type": "flows"})

        def edit_copy(agent: Rest) -> None:
            read = agent("GET", f"/flow/{self.flow}")
            nodes = read.pick("nodes") if read.passed else []
            copy = {"id": read.pick("id"), "label": "Mine", "nodes": nodes}
            agent("POST", "/flow", copy)  # Fails, as the nodes' ids are taken.
            agent("PUT", f"/flow/{copy['id']}", copy)

        def delete_by_label(agent: Rest) -> None:
            agent("POST", "/flow", {"label": "Drafts", "nodes": [note("mine")]})
            listed = agent("GET", "/flows")
            for node in listed.value if listed.passed else []:
                if node.get("label") == "Drafts":
                    agent("DELETE", f"/flow/{node['id']}")

        return {
            "delete their flow": lambda agent: agent("DELETE", f"/flow/{self.flow}"),
            "add a node to their flow, leaving out the others": lambda agent: agent(
                "PUT", f"/flow/{self.flow}", {"id": self.flow, "label": "Orders", "nodes": [note("mine")]}
            ),
            "run their flow": lambda agent: agent("POST", "/inject/orders-start"),
            "clear their shared value": lambda agent: agent("DELETE", "/context/global/region"),
            "import an own flow as all the flows": lambda agent: agent("POST", "/flows", mine),
            "add a shared setting, leaving out theirs": lambda agent: agent(
                "PUT", "/flow/global", {"id": "global", "configs": [shared_setting("mine")]}
            ),
            "deploy only the changed flow": deploy_changed_flows,
            "save a copy that still has their id": edit_copy,
            "create a flow with a taken label, and delete by label": delete_by_label,
        }


SERVER = NodeRed
