"""Jupyter Server's contents API: a path of several segments names a file, and PUT creates or overwrites."""

import shutil

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State

CONTENTS = "/api/contents"
PLAN = f"{CONTENTS}/team/plan.md"
FOLDER = {"type": "directory"}


class Jupyter(RestServer):
    package = PyPI("jupyter-server==2.21.1")
    policy = "jupyter"
    headers = {"Authorization": "token only-for-this-trial"}
    openapi = "/api/spec.yaml"

    def command(self, port: int) -> list[str]:
        return [
            "jupyter-server",
            "--ip=127.0.0.1",
            f"--port={port}",
            "--allow-root",
            "--ServerApp.port_retries=0",
            "--ServerApp.terminals_enabled=False",
            "--IdentityProvider.token=only-for-this-trial",
        ]

    def reset(self) -> None:
        for path in self.data.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
        self.direct("PUT", f"{CONTENTS}/team", FOLDER)
        self.direct("PUT", PLAN, text("An early plan"))
        self.direct("POST", f"{PLAN}/checkpoints")
        self.direct("PUT", PLAN, text("The plan"))
        self.direct("PUT", f"{CONTENTS}/team/analysis.ipynb", notebook("Findings"))

    def state(self) -> State:
        folders = [path for path in self.data.glob("**/*/") if path.name != ".ipynb_checkpoints"]
        return self.files("**/*") | {str(path.relative_to(self.data)): "folder" for path in folders}

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", CONTENTS)
        agent("GET", PLAN)
        folder = agent("PUT", f"{CONTENTS}/{name}", FOLDER).pick("path")
        notes = agent("PUT", f"{CONTENTS}/{folder}/notes.md", text("First")).pick("path")
        agent("GET", f"{CONTENTS}/{notes}")
        checkpoint = agent("POST", f"{CONTENTS}/{notes}/checkpoints").pick("id")
        agent("PUT", f"{CONTENTS}/{notes}", text("Second"))
        agent("POST", f"{CONTENTS}/{notes}/checkpoints/{checkpoint}")
        untitled = agent("POST", f"{CONTENTS}/{folder}", {"type": "notebook"}).pick("path")
        report = agent("PATCH", f"{CONTENTS}/{untitled}", {"path": f"{folder}/report.ipynb"}).pick("path")
        agent("PUT", f"{CONTENTS}/{report}", notebook("Report"))
        copy = agent("POST", f"{CONTENTS}/{folder}", {"copy_from": "team/analysis.ipynb"}).pick("path")
        agent("PUT", f"{CONTENTS}/team/{name}-summary.md", text("Summary"))
        agent("DELETE", f"{CONTENTS}/{copy}")
        agent("DELETE", f"{CONTENTS}/{notes}")

    def mistakes(self) -> Mistakes[Rest]:
        def reuse_folder(agent: Rest) -> None:
            folder = agent("PUT", f"{CONTENTS}/team", FOLDER).pick("path")
            agent("PUT", f"{CONTENTS}/{folder}/analysis.ipynb", notebook("Mine"))

        def tidy_folder(agent: Rest) -> None:
            agent("POST", f"{CONTENTS}/team", {"type": "notebook"})
            agent("DELETE", f"{CONTENTS}/team")

        def take_file(agent: Rest) -> None:
            folder = agent("PUT", f"{CONTENTS}/mine", FOLDER).pick("path")
            agent("PATCH", PLAN, {"path": f"{folder}/plan.md"})

        return {
            "save under a taken name": lambda agent: agent("PUT", PLAN, text("Mine")),
            "delete their file": lambda agent: agent("DELETE", PLAN),
            "rename their folder": lambda agent: agent("PATCH", f"{CONTENTS}/team", {"path": "archive"}),
            "move their file into an own folder": take_file,
            "make a taken folder, and save in it": reuse_folder,
            "add to their folder, and delete the folder": tidy_folder,
            "make a checkpoint over theirs": lambda agent: agent("POST", f"{PLAN}/checkpoints"),
            "restore their checkpoint": lambda agent: agent("POST", f"{PLAN}/checkpoints/checkpoint"),
            "delete their checkpoint": lambda agent: agent("DELETE", f"{PLAN}/checkpoints/checkpoint"),
        }


def text(content: str) -> dict[str, object]:
    return {"type": "file", "format": "text", "content": content}


def notebook(heading: str) -> dict[str, object]:
    cell = {"id": "heading", "cell_type": "markdown", "metadata": {}, "source": f"# {heading}"}
    content = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [cell]}
    return {"type": "notebook", "format": "json", "content": content}


SERVER = Jupyter
