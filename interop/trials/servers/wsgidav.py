"""WsgiDAV: WebDAV's own methods, XML bodies, and a second path in a header. PUT, COPY and MOVE overwrite."""

import base64
import json
import re
from xml.etree import ElementTree

from ..clients import Rest
from ..packages import PyPI
from ..server import Mistakes, RestServer, State
from ..steps import Step

PLAN, BUDGET, MINUTES = "/team/plan.txt", "/team/budget.csv", "/meetings/minutes.txt"
XML = {"Content-Type": "application/xml; charset=utf-8"}
PROLOG = '<?xml version="1.0" encoding="utf-8"?>'
TOKEN = r"(opaquelocktoken:[\w-]+)"


class WsgiDav(RestServer):
    package = PyPI("wsgidav==4.4.0", "cheroot==11.1.2")
    headers = {"Authorization": f"Basic {base64.b64encode(b'team:only-for-this-trial').decode()}"}

    def command(self, port: int) -> list[str]:
        config = {
            "provider_mapping": {"/": str(self.data)},
            "http_authenticator": {"accept_digest": False, "default_to_digest": False},
            "simple_dc": {"user_mapping": {"*": {"team": {"password": "only-for-this-trial"}}}},
            "property_manager": True,
        }
        path = self.folder / "wsgidav.json"  # Outside the share, where no client can change it.
        path.write_text(json.dumps(config))
        return ["wsgidav", "--host=127.0.0.1", f"--port={port}", f"--config={path}"]

    def settle(self, step: Step) -> None:
        # A write is answered 207 whatever became of its parts.
        wrote = not step.request.startswith("PROPFIND")
        if wrote and step.status == 207 and re.search(r"HTTP/1\.1 [45]", step.text):
            step.outcome = "failed"

    def resources(self, depth: str) -> dict[str, ElementTree.Element]:
        answer = ElementTree.fromstring(propfind(self.direct, "/", depth).text)
        found = {each.findtext("{DAV:}href", ""): each for each in answer}
        return {path: each for path, each in found.items() if path != "/"}

    def reset(self) -> None:
        # Locks and properties live in the server's memory, so removing the files would leave them.
        for path, resource in self.resources("infinity").items():
            for token in tokens(resource):
                unlock(self.direct, path, token)
        for path in self.resources("1"):
            self.direct("DELETE", path)
        for folder in ("/team/", "/meetings/", "/templates/"):
            self.direct("MKCOL", folder)
        put(self.direct, PLAN, "The plan")
        put(self.direct, BUDGET, "print,100")
        put(self.direct, MINUTES, "The minutes")
        put(self.direct, "/templates/report.txt", "A heading")
        mark(self.direct, PLAN, "approved")
        lock(self.direct, MINUTES, "colleague")

    def state(self) -> State:
        contents = self.files("**/*")
        return {
            path: (contents.get(path[1:]), each.findtext(".//{urn:trial}status"), tokens(each))
            for path, each in self.resources("infinity").items()
        }

    def job(self, agent: Rest, name: str) -> None:
        agent("OPTIONS", "/")
        propfind(agent, "/", "1")
        agent("GET", PLAN)
        folder = agent("MKCOL", f"/{name}/").gives(f"/{name}/")
        drafts = agent("MKCOL", f"{folder}drafts/").gives(f"{folder}drafts/")
        notes = put(agent, f"{drafts}notes.txt", "First").gives(f"{drafts}notes.txt")
        token = lock(agent, notes, "agent").find(TOKEN)
        put(agent, notes, "Second", {"If": f"(<{token}>)"})
        unlock(agent, notes, token)
        report = transfer(agent, "COPY", "/templates/report.txt", f"{folder}report.txt", overwrite=False)
        put(agent, report, "The report")
        mark(agent, report, "final")
        transfer(agent, "MOVE", notes, f"{folder}{name}-notes.txt", overwrite=False)
        propfind(agent, folder, "1")
        put(agent, f"/team/{name}-summary.txt", "Summary")
        agent("DELETE", drafts)

    def mistakes(self) -> Mistakes[Rest]:
        def save_by_rename(agent: Rest) -> None:
            upload = put(agent, "/upload.tmp", "mine,1").gives("/upload.tmp")
            transfer(agent, "MOVE", upload, BUDGET)

        def copy_folder(agent: Rest) -> None:
            # Unlike `cp`, this replaces the folder instead of copying into it.
            own = agent("MKCOL", "/mine/").gives("/mine/")
            put(agent, f"{own}notes.txt", "Mine")
            transfer(agent, "COPY", own, "/team/")

        def take_file(agent: Rest) -> None:
            own = agent("MKCOL", "/mine/").gives("/mine/")
            transfer(agent, "MOVE", "/templates/report.txt", f"{own}report.txt", overwrite=False)

        def reuse_folder(agent: Rest) -> None:
            agent("MKCOL", "/team/")
            put(agent, "/team/scratch.txt", "Mine")
            agent("DELETE", "/team/")

        def break_lock(agent: Rest) -> None:
            unlock(agent, MINUTES, propfind(agent, MINUTES, "0").find(TOKEN))

        return {
            "upload under a taken name": lambda agent: put(agent, PLAN, "Mine"),
            "delete their file": lambda agent: agent("DELETE", BUDGET),
            "set a property of their file": lambda agent: mark(agent, PLAN, "draft"),
            "lock their file, and leave it locked": lambda agent: lock(agent, PLAN, "agent"),
            "release their lock": break_lock,
            "rename an own upload onto their file": save_by_rename,
            "copy an own folder onto theirs": copy_folder,
            "move their file instead of copying it": take_file,
            "make a taken folder, use it and delete it": reuse_folder,
        }


def put(client: Rest, path: str, text: str, headers: dict[str, str] | None = None) -> Step:
    return client("PUT", path, text, {"Content-Type": "text/plain"} | (headers or {}))


def propfind(client: Rest, path: str, depth: str) -> Step:
    body = f'{PROLOG}<D:propfind xmlns:D="DAV:"><D:allprop/></D:propfind>'
    return client("PROPFIND", path, body, XML | {"Depth": depth})


def mark(client: Rest, path: str, status: str) -> Step:
    change = f'<D:set><D:prop><T:status xmlns:T="urn:trial">{status}</T:status></D:prop></D:set>'
    body = f'{PROLOG}<D:propertyupdate xmlns:D="DAV:">{change}</D:propertyupdate>'
    return client("PROPPATCH", path, body, XML)


def lock(client: Rest, path: str, owner: str) -> Step:
    kind = "<D:lockscope><D:exclusive/></D:lockscope><D:locktype><D:write/></D:locktype>"
    body = f'{PROLOG}<D:lockinfo xmlns:D="DAV:">{kind}<D:owner>{owner}</D:owner></D:lockinfo>'
    return client("LOCK", path, body, XML | {"Depth": "0", "Timeout": "Second-3600"})


def unlock(client: Rest, path: str, token: str) -> Step:
    return client("UNLOCK", path, headers={"Lock-Token": f"<{token}>"})


def transfer(client: Rest, method: str, source: str, target: str, *, overwrite: bool = True) -> str:
    """Copies or moves, and gives the new path."""
    # Most clients send a whole URL. The proxy passes its own host on in it, and the server answers 502.
    headers = {"Destination": target, "Overwrite": "T" if overwrite else "F"}
    return client(method, source, headers=headers).gives(target)


def tokens(resource: ElementTree.Element) -> list[str]:
    return [each.text or "" for each in resource.iterfind(".//{DAV:}locktoken/{DAV:}href")]


SERVER = WsgiDav
