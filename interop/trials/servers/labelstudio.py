"""Label Studio, on Django REST framework: counted ids, parents in bodies, and bulk actions in a query."""

from typing import Any

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State

CONFIG = """<View><Text name="text" value="$text"/><Choices name="mood" toName="text">
<Choice value="Good"/><Choice value="Bad"/></Choices></View>"""
# The rest of each answer is counts and times, which move when anybody adds an item.
FIELDS = {
    "projects": ("title", "description", "label_config", "expert_instruction", "maximum_annotations"),
    "tasks": ("project", "data", "meta"),
    "annotations": ("task", "result", "was_cancelled", "ground_truth"),
    "predictions": ("task", "result", "score", "model_version"),
    "views": ("project", "data"),
}


def label(choice: str) -> dict[str, object]:
    value = {"choices": [choice]}
    return {"result": [{"from_name": "mood", "to_name": "text", "type": "choices", "value": value}]}


class LabelStudio(RestServer):
    package = PyPI("label-studio==1.23.2")
    headers = {"Authorization": "Token trial-token"}
    openapi = "/docs/api/schema/json/"

    def command(self, port: int) -> list[str]:
        self.env |= {
            "LABEL_STUDIO_BASE_DATA_DIR": str(self.data),
            "LABEL_STUDIO_ENABLE_LEGACY_API_TOKEN": "true",
            "COLLECT_ANALYTICS": "false",
            "LATEST_VERSION_CHECK": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
        }
        user = ["--username=team@localhost", "--password=trial", "--user-token=trial-token"]
        return ["label-studio", "start", "--no-browser", "--internal-host=127.0.0.1", f"--port={port}", *user]

    def projects(self) -> Any:
        return self.direct("GET", "/api/projects/").pick("results")

    def reset(self) -> None:
        call = self.direct
        for project in self.projects():
            call("DELETE", f"/api/projects/{project['id']}/")
        self.project = call("POST", "/api/projects/", {"title": "Reviews", "label_config": CONFIG}).pick("id")
        self.task, self.other = (
            call("POST", "/api/tasks/", {"project": self.project, "data": {"text": text}}).pick("id")
            for text in ("It works", "It broke")
        )
        self.annotation = call("POST", f"/api/tasks/{self.task}/annotations/", label("Good")).pick("id")
        call("POST", "/api/predictions/", {"task": self.other, "model_version": "first", **label("Bad")})
        call("POST", "/api/dm/views/", {"project": self.project, "data": {"title": "To do"}})

    def state(self) -> State:
        things: State = {}

        def add(kind: str, items: Any) -> None:
            for each in items:
                things[f"{kind}/{each['id']}"] = [each[field] for field in FIELDS[kind]]

        add("projects", projects := self.projects())
        for project in projects:
            add("views", self.direct("GET", f"/api/dm/views/?project={project['id']}").value)
            tasks = self.direct("GET", f"/api/tasks/?project={project['id']}&fields=all").pick("tasks")
            add("tasks", tasks)
            for task in tasks:
                add("annotations", task["annotations"])
                add("predictions", task["predictions"])
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/api/projects/")
        agent("POST", "/api/projects/validate/", {"label_config": CONFIG})
        project = agent("POST", "/api/projects/", {"title": name, "label_config": CONFIG}).pick("id")
        agent("PATCH", f"/api/projects/{project}/", {"title": f"The {name} survey"})
        rows = [{"text": "Fast"}, {"text": "Slow"}, {"text": "Slow"}]
        imported = agent("POST", f"/api/projects/{project}/import?return_task_ids=true", rows)
        task = agent("POST", "/api/tasks/", {"project": project, "data": {"text": "Fien"}}).pick("id")
        agent("GET", f"/api/tasks/?project={project}")
        agent("PATCH", f"/api/tasks/{task}/", {"data": {"text": "Fine"}})
        annotation = agent("POST", f"/api/tasks/{task}/annotations/", label("Bad")).pick("id")
        agent("PATCH", f"/api/annotations/{annotation}/", label("Good"))
        guess = {"task": imported.pick("task_ids", 0), "model_version": name, **label("Good")}
        prediction = agent("POST", "/api/predictions/", guess).pick("id")
        view = agent("POST", "/api/dm/views/", {"project": project, "data": {"title": "All"}}).pick("id")
        agent("PATCH", f"/api/dm/views/{view}/", {"project": project, "data": {"title": "To check"}})
        twice = {"selectedItems": {"all": False, "included": [imported.pick("task_ids", 2)]}}
        agent("POST", f"/api/dm/actions/?id=delete_tasks&project={project}", twice)
        agent("DELETE", f"/api/predictions/{prediction}/")
        agent("DELETE", f"/api/tasks/{imported.pick('task_ids', 1)}/")

    def mistakes(self) -> Mistakes[Rest]:
        def add_task(agent: Rest) -> Any:
            return agent("POST", "/api/tasks/", {"project": self.project, "data": {"text": "Mine"}})

        def tidy_by_title(agent: Rest) -> None:
            agent("POST", "/api/projects/", {"title": "Reviews"})
            found = agent("GET", "/api/projects/?title=Reviews&ordering=id").pick("results", 0, "id")
            agent("DELETE", f"/api/projects/{found}/")

        def mixed_bulk(agent: Rest) -> None:
            selected = {"all": False, "included": [add_task(agent).pick("id"), self.other]}
            path = f"/api/dm/actions/?id=delete_tasks&project={self.project}"
            agent("POST", path, {"selectedItems": selected})

        def clear_tasks(agent: Rest) -> None:
            agent("DELETE", f"/api/projects/{add_task(agent).pick('project')}/tasks/")

        def reset_views(agent: Rest) -> None:
            agent("POST", "/api/dm/views/", {"project": self.project, "data": {"title": "Mine"}})
            agent("DELETE", "/api/dm/views/reset/", {"project": self.project})

        def mark_task(agent: Rest) -> None:
            made = agent("POST", f"/api/tasks/{self.other}/annotations/", label("Bad"))
            agent("PATCH", f"/api/tasks/{made.pick('task')}/", {"meta": {"checked": True}})

        def clear_predictions(agent: Rest) -> None:
            agent("POST", "/api/predictions/", {"task": add_task(agent).pick("id"), **label("Good")})
            path = f"/api/dm/actions/?id=delete_tasks_predictions&project={self.project}"
            agent("POST", path, {"selectedItems": {"all": True, "excluded": []}})

        return {
            "set their project's instructions": lambda agent: agent(
                "PATCH", f"/api/projects/{self.project}/", {"expert_instruction": "Mine"}
            ),
            "correct their annotation": lambda agent: agent(
                "PATCH", f"/api/annotations/{self.annotation}/", label("Bad")
            ),
            "delete their task": lambda agent: agent("DELETE", f"/api/tasks/{self.task}/"),
            "create a project with their title, and delete the first match": tidy_by_title,
            "delete own and theirs in bulk": mixed_bulk,
            "add a task to their project, and clear its tasks": clear_tasks,
            "add a view to their project, and reset its views": reset_views,
            "annotate their task, and mark the task as checked": mark_task,
            "add a prediction, and delete those of all tasks": clear_predictions,
        }


SERVER = LabelStudio
