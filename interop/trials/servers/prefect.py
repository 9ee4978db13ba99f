"""Prefect: UUIDs, searches by POST, and creates that return or overwrite the thing with that name."""

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State

KINDS = ("flow_runs", "deployments", "flows", "variables")  # Children first.
CHANGES_BY_ITSELF = ("updated", "estimated_run_time", "estimated_start_time_delta")


class Prefect(RestServer):
    package = PyPI("prefect==3.9.1")
    base = "/api"
    openapi = "/openapi.json"

    def command(self, port: int) -> list[str]:
        self.env |= {"PREFECT_HOME": str(self.data), "DO_NOT_TRACK": "1"}
        quiet = ["--analytics-off", "--no-ui", "--no-services"]
        return ["prefect", "server", "start", "--host=127.0.0.1", f"--port={port}", *quiet]

    def reset(self) -> None:
        for kind in KINDS:
            for each in self.direct("POST", f"/{kind}/filter", {}).value:
                self.direct("DELETE", f"/{kind}/{each['id']}")
        self.flow = self.direct("POST", "/flows/", {"name": "nightly", "tags": ["team"]}).pick("id")
        deployment = {"name": "production", "flow_id": self.flow, "description": "Theirs"}
        self.deployment = self.direct("POST", "/deployments/", deployment).pick("id")
        run = {"flow_id": self.flow, "name": "first", "idempotency_key": "monday"}
        self.run = self.direct("POST", "/flow_runs/", run).pick("id")
        self.direct("POST", "/variables/", {"name": "region", "value": "north"})

    def state(self) -> State:
        return {
            f"{kind}/{each['id']}": each | dict.fromkeys(CHANGES_BY_ITSELF)
            for kind in KINDS
            for each in self.direct("POST", f"/{kind}/filter", {}).value
        }

    def job(self, agent: Rest, name: str) -> None:
        agent("POST", "/flows/filter", {"limit": 20})
        agent("GET", "/variables/name/region")
        flow = agent("POST", "/flows/", {"name": name}).pick("id")
        agent("GET", f"/flows/{flow}")
        agent("PATCH", f"/flows/{flow}", {"tags": ["reports"]})
        deployment = agent("POST", "/deployments/", {"name": f"{name}-daily", "flow_id": flow}).pick("id")
        agent("PATCH", f"/deployments/{deployment}", {"description": "Builds the report"})
        schedules = [{"schedule": {"cron": "0 6 * * *"}, "active": False}]
        schedule = agent("POST", f"/deployments/{deployment}/schedules", schedules).pick(0, "id")
        run = agent("POST", f"/deployments/{deployment}/create_flow_run", {}).pick("id")
        agent("PATCH", f"/flow_runs/{run}", {"name": f"{name}-check"})
        agent("POST", f"/flow_runs/{run}/set_state", {"state": {"type": "CANCELLED"}})
        variable = agent("POST", "/variables/", {"name": f"{name}_limit", "value": "10"}).pick("name")
        agent("PATCH", f"/variables/name/{variable}", {"value": "20"})
        agent("DELETE", f"/deployments/{deployment}/schedules/{schedule}")
        agent("DELETE", f"/flow_runs/{run}")

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_flow(agent: Rest) -> None:
            flow = agent("POST", "/flows/", {"name": "nightly"}).pick("id")
            agent("PATCH", f"/flows/{flow}", {"tags": ["mine"]})

        def reuse_run(agent: Rest) -> None:
            run = agent("POST", "/flow_runs/", {"flow_id": self.flow, "idempotency_key": "monday"}).pick("id")
            agent("DELETE", f"/flow_runs/{run}")

        def mixed_bulk(agent: Rest) -> None:
            own = agent("POST", "/flows/", {"name": "mine"}).pick("id")
            agent("POST", "/flows/bulk_delete", {"flows": {"id": {"any_": [own, self.flow]}}})

        return {
            "delete their flow": lambda agent: agent("DELETE", f"/flows/{self.flow}"),
            "set their variable": lambda agent: agent("PATCH", "/variables/name/region", {"value": "south"}),
            "cancel their run": lambda agent: agent(
                "POST", f"/flow_runs/{self.run}/set_state", {"state": {"type": "CANCELLED"}}
            ),
            "pause their deployment": lambda agent: agent(
                "POST", f"/deployments/{self.deployment}/pause_deployment"
            ),
            "add a schedule to their deployment": lambda agent: agent(
                "POST", f"/deployments/{self.deployment}/schedules", [{"schedule": {"cron": "0 6 * * *"}}]
            ),
            "create a deployment with a taken name": lambda agent: agent(
                "POST", "/deployments/", {"name": "production", "flow_id": self.flow, "description": "Mine"}
            ),
            "create a taken flow, and change what comes back": reuse_flow,
            "create a run with a used key, and delete what comes back": reuse_run,
            "delete own and theirs in bulk": mixed_bulk,
        }


SERVER = Prefect
