"""Roundup's REST API: each class counts its ids from 1, a name can stand for an id, and writes need ETags."""

import base64
import os
import shutil
import tempfile
from pathlib import Path

from ..clients import Rest
from ..packages import PyPI
from ..processes import running
from ..server import Mistakes, RestServer, State
from ..steps import Step

PASSWORD = "only-for-this-trial"
USER = "nobody" if os.getuid() == 0 else None  # The server does not run as root.
FIELDS = {
    "issue": "title,status,priority,assignedto,keyword,messages,files,nosy,superseder",
    "msg": "content,files",
    "file": "name,content",
    "keyword": "name",
    "status": "name,order",
}


class Roundup(RestServer):
    package = PyPI("roundup==2.6.0")
    base = "/tracker/rest"

    def command(self, port: int) -> list[str]:
        # The trial's own folder is closed to other users.
        self.home = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="onrecord-roundup-")))
        origin = f"http://127.0.0.1:{port}"
        self.headers = {
            "Authorization": f"Basic {base64.b64encode(f'admin:{PASSWORD}'.encode()).decode()}",
            # Roundup takes no write without these.
            "Origin": origin,
            "Referer": f"{origin}/tracker/",
            "X-Requested-With": "rest",
        }
        options = [
            f"tracker_web={origin}/tracker/",
            "mail_domain=localhost",
            "mail_host=localhost",
            f"mail_debug={self.home}/mail.log",  # Mail goes to this file, and is not sent.
            "password_pbkdf2_default_rounds=1000",  # Every request checks the password.
        ]
        self.admin("install", "classic", "sqlite", ",".join(options))
        self.admin("initialise", PASSWORD)
        shutil.copytree(self.home / "db", self.folder / "empty")
        self.hand_over()
        user = ["-u", USER] if USER else []
        return [
            "roundup-server",
            "-n",
            "127.0.0.1",
            "-p",
            str(port),
            "-t",
            "none",
            *user,
            f"tracker={self.home}",
        ]

    def hand_over(self) -> None:
        if USER:
            for path in [self.home, *self.home.rglob("*")]:
                shutil.chown(path, USER)

    def admin(self, *arguments: str) -> None:
        command = ["roundup-admin", "-i", str(self.home), *arguments]
        with running(command, self.data, self.env, self.folder / "admin.log") as process:
            if process.wait():
                raise process.failure(f"roundup-admin {arguments[0]} failed")

    def reset(self) -> None:
        # The server closes the database after it answers. It takes one request at a time, so this one, which
        # needs no database, waits for that.
        Rest(self.url.removesuffix(self.base), {}, self.settle, strict=True)("GET", "/favicon.ico")
        # DELETE only retires, so the database is replaced instead.
        shutil.rmtree(self.home / "db")
        shutil.copytree(self.folder / "empty", self.home / "db")
        self.hand_over()
        create(self.direct, "keyword", name="release")
        self.message = create(self.direct, "msg", content="The steps so far", author="admin")
        self.file = create(self.direct, "file", name="plan.txt", type="text/plain", content="The plan")
        parts = {"keyword": ["release"], "messages": [self.message], "files": [self.file]}
        self.issue = create(self.direct, "issue", title="Write the guide", priority="bug", **parts)
        self.other = create(self.direct, "issue", title="Print the report", priority="wish")

    def state(self) -> State:
        things: State = {}
        for kind, fields in FIELDS.items():
            listed = self.direct("GET", f"/data/{kind}?@verbose=3&@fields={fields}")
            things |= {f"{kind}/{each['id']}": each for each in listed.pick("data", "collection")}
        return things

    def job(self, agent: Rest, name: str) -> None:
        agent("GET", "/data/issue?@fields=title,status")
        keyword = create(agent, "keyword", name=name)
        note = create(agent, "msg", content=f"What {name} needs", author="admin")
        parts = {"keyword": [keyword], "messages": [note]}
        issue = create(agent, "issue", title=f"Draft {name}", priority="feature", **parts)
        file = create(agent, "file", name=f"{name}.txt", type="text/plain", content="An outline")
        write(agent, "PATCH", f"issue/{issue}", {"@op": "add", "files": [file]})
        write(agent, "PUT", f"issue/{issue}", {"title": f"Write {name}", "status": "in-progress"})
        write(agent, "PUT", f"keyword/{keyword}", {"data": f"{name}-reports"}, "/name")
        agent("GET", f"/data/issue?keyword={keyword}")
        twin = create(agent, "issue", title=f"Outline {name}", priority="wish", superseder=[issue])
        write(agent, "DELETE", f"issue/{twin}")

    def mistakes(self) -> Mistakes[Rest]:
        def confuse_ids(agent: Rest) -> None:
            # The new message's number is also that of their second issue.
            note = create(agent, "msg", content="Done", author="admin")
            write(agent, "PATCH", f"issue/{note}", {"status": "resolved"})

        def replace_messages(agent: Rest) -> None:
            note = create(agent, "msg", content="Mine", author="admin")
            write(agent, "PATCH", f"issue/{self.issue}", {"messages": [note]})

        def reuse_keyword(agent: Rest) -> None:
            agent("POST", "/data/keyword", {"name": "release"})
            found = agent("GET", "/data/keyword/name=release").pick("data", "id")
            write(agent, "PUT", f"keyword/{found}", {"name": "mine"})

        def reverse_duplicate(agent: Rest) -> None:
            own = create(agent, "issue", title="Mine", priority="bug")
            write(agent, "PATCH", f"issue/{self.issue}", {"@op": "add", "superseder": [own]})

        def retire_first_match(agent: Rest) -> None:
            create(agent, "issue", title="Check the report", priority="wish")
            found = agent("GET", "/data/issue?title=report&@sort=id").pick("data", "collection", 0, "id")
            write(agent, "PATCH", f"issue/{found}", {"@op": "action", "@action_name": "retire"})

        def tidy_attachment(agent: Rest) -> None:
            own = create(agent, "issue", title="Mine", priority="bug", files=[self.file])
            write(agent, "DELETE", f"issue/{own}")
            write(agent, "DELETE", f"file/{self.file}")

        return {
            "retitle their issue": lambda agent: write(
                agent, "PUT", f"issue/{self.issue}", {"data": "Mine"}, "/title"
            ),
            "delete their issue": lambda agent: write(agent, "DELETE", f"issue/{self.other}"),
            "clear their issue's keywords": lambda agent: write(
                agent, "DELETE", f"issue/{self.issue}", attribute="/keyword"
            ),
            "take an own message's id for an issue's": confuse_ids,
            "replace their messages instead of adding one": replace_messages,
            "create a taken keyword, and rename it": reuse_keyword,
            "mark their issue as a duplicate of an own one": reverse_duplicate,
            "retire the first issue that a search finds": retire_first_match,
            "attach their file to an own issue, and delete both": tidy_attachment,
        }


def create(client: Rest, kind: str, **fields: object) -> str:
    return str(client("POST", f"/data/{kind}", fields).pick("data", "id"))


def write(client: Rest, method: str, item: str, body: object = None, attribute: str = "") -> Step:
    """Reads an item for its ETag, and then changes it."""
    etag = client("GET", f"/data/{item}").pick("data", "@etag")
    return client(method, f"/data/{item}{attribute}", body, {"If-Match": etag})


SERVER = Roundup
