"""MLflow's tracking server: the verb is in the path, the id is in the body, and every success is a 200."""

import sqlite3
from contextlib import closing

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State

NOW = 1_700_000_000_000
SOURCE = "s3://models/forecast"  # Stored, and never read.


class Mlflow(RestServer):
    package = PyPI("mlflow==3.18.0")
    policy = "mlflow"
    base = "/api/2.0/mlflow"

    def command(self, port: int) -> list[str]:
        self.env |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        store = "--backend-store-uri=sqlite:///mlflow.db"
        return ["mlflow", "server", "--host=127.0.0.1", f"--port={port}", "--workers=1", store]

    def open(self) -> None:
        super().open()
        self.experiment = self.direct("POST", "/experiments/create", {"name": "team"}).pick("experiment_id")
        self.run = start_run(self.direct, self.experiment, "baseline")
        self.direct("POST", "/runs/set-tag", {"run_id": self.run, "key": "stage", "value": "final"})
        self.direct("POST", "/registered-models/create", {"name": "forecast"})
        self.direct("POST", "/model-versions/create", {"name": "forecast", "source": SOURCE})
        self.direct("POST", "/registered-models/alias", {"name": "forecast", "alias": "best", "version": "1"})
        self.copy_database("mlflow.db", "seeded.db")

    def copy_database(self, source: str, target: str) -> None:
        with (
            closing(sqlite3.connect(self.data / source)) as old,
            closing(sqlite3.connect(self.data / target)) as new,
        ):
            old.backup(new)

    def reset(self) -> None:
        # The API only marks things as deleted, and their names stay taken.
        self.copy_database("seeded.db", "mlflow.db")

    def state(self) -> State:
        things: State = {}
        experiments = self.direct("POST", "/experiments/search", {"max_results": 100}).pick("experiments")
        for each in experiments:
            things[f"experiment {each['experiment_id']}"] = each["name"], each.get("tags")
        ids = [each["experiment_id"] for each in experiments]
        for each in self.direct("POST", "/runs/search", {"experiment_ids": ids}).value.get("runs", []):
            things[f"run {each['info']['run_id']}"] = each
        for each in self.direct("GET", "/registered-models/search").value.get("registered_models", []):
            things[f"model {each['name']}"] = [each.get(key) for key in ("description", "tags", "aliases")]
        for each in self.direct("GET", "/model-versions/search").value.get("model_versions", []):
            things[f"model {each['name']} version {each['version']}"] = each
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("POST", "/experiments/search", {"max_results": 100})
        experiment = agent("POST", "/experiments/create", {"name": name}).pick("experiment_id")
        agent("GET", f"/experiments/get?experiment_id={experiment}")
        run = start_run(agent, experiment, f"{name}-first")
        agent("POST", "/runs/log-parameter", {"run_id": run, "key": "depth", "value": "4"})
        agent("POST", "/runs/log-batch", {"run_id": run, "metrics": [metric(0.4)]})
        agent("POST", "/runs/update", {"run_id": run, "status": "FINISHED", "end_time": NOW})
        spare = start_run(agent, experiment, f"{name}-second")
        agent("POST", "/runs/search", {"experiment_ids": [experiment], "filter": "metrics.loss < 1"})
        agent("POST", "/runs/delete", {"run_id": spare})
        agent("POST", "/experiments/update", {"experiment_id": experiment, "new_name": f"{name}-tuning"})
        made = agent("POST", "/registered-models/create", {"name": f"{name}-model"})
        model = made.pick("registered_model", "name")
        made = agent("POST", "/model-versions/create", {"name": model, "source": SOURCE, "run_id": run})
        version = made.pick("model_version", "version")
        agent("POST", "/registered-models/alias", {"name": model, "alias": "best", "version": version})
        renamed = agent("POST", "/registered-models/rename", {"name": model, "new_name": f"{name}-final"})
        agent("DELETE", "/registered-models/delete", {"name": renamed.pick("registered_model", "name")})

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_experiment(agent: Rest) -> None:
            agent("POST", "/experiments/create", {"name": "team"})
            found = agent("GET", "/experiments/get-by-name?experiment_name=team")
            agent("POST", "/experiments/delete", {"experiment_id": found.pick("experiment", "experiment_id")})

        def move_alias(agent: Rest) -> None:
            made = agent("POST", "/model-versions/create", {"name": "forecast", "source": SOURCE})
            alias = {"name": "forecast", "alias": "best", "version": made.pick("model_version", "version")}
            agent("POST", "/registered-models/alias", alias)

        def tidy_after_run(agent: Rest) -> None:
            start_run(agent, self.experiment, "mine")
            agent("POST", "/experiments/delete", {"experiment_id": self.experiment})

        run, model = {"run_id": self.run}, {"name": "forecast"}
        renamed = {"experiment_id": self.experiment, "new_name": "mine"}
        tag = {"key": "stage", "value": "draft"}
        return {
            "delete their run": lambda agent: agent("POST", "/runs/delete", run),
            "rename their experiment": lambda agent: agent("POST", "/experiments/update", renamed),
            "log a metric to their run": lambda agent: agent("POST", "/runs/log-metric", run | metric(9)),
            "log a batch to their run": lambda agent: agent("POST", "/runs/log-batch", run | {"tags": [tag]}),
            "tag their model": lambda agent: agent("POST", "/registered-models/set-tag", model | tag),
            "delete their model": lambda agent: agent("DELETE", "/registered-models/delete", model),
            "get or create an experiment, and delete it": reuse_experiment,
            "point their alias at an own version": move_alias,
            "add a run to their experiment, and delete the experiment": tidy_after_run,
        }


def start_run(client: Rest, experiment: str, name: str) -> str:
    made = client("POST", "/runs/create", {"experiment_id": experiment, "run_name": name, "start_time": NOW})
    return str(made.pick("run", "info", "run_id"))


def metric(loss: float) -> dict[str, object]:
    return {"key": "loss", "value": loss, "timestamp": NOW, "step": 1}


SERVER = Mlflow
