import base64
import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from clumsy import blunder, sweep, take
from conftest import free_port, wait_for_port
from peers import Rest

CONFIG = """
RUN_USER = {user}
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
"""
SHARED = "/repos/team/shared"


@pytest.fixture
def gitea(lab) -> tuple[str, str]:
    """The API's URL and a token. Gitea refuses root, so it gets a folder that another user can enter."""
    folder, port = Path(tempfile.mkdtemp()), free_port()
    lab.callback(shutil.rmtree, folder, ignore_errors=True)
    user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    (folder / "app.ini").write_text(CONFIG.format(user=user.pw_name, folder=folder, port=port))
    command = (shutil.copy(shutil.which("gitea"), folder), "--config", str(folder / "app.ini"))
    for path in (folder, folder / "app.ini"):
        os.chown(path, user.pw_uid, -1)
    options = {
        "user": user.pw_uid,
        "env": {"HOME": str(folder), "USER": user.pw_name, "PATH": "/usr/bin:/bin"},
    }

    def run(*arguments: str) -> str:
        return subprocess.run(
            [*command, *arguments], cwd=folder, check=True, capture_output=True, text=True, **options
        ).stdout

    run("migrate")
    account = ("--username", "team", "--password", "only-for-this-test", "--email", "team@example.com")
    token = run("admin", "user", "create", *account, "--access-token").split()[-1]
    wait_for_port(port, lab.start(*command, "web", cwd=folder, stdout=subprocess.DEVNULL, **options))
    return f"http://127.0.0.1:{port}/api/v1", token


def snapshot(api: Rest) -> dict:
    def column(path: str, *fields: str) -> list:
        return [[row[field] for field in fields] for row in api.call("GET", path).own()]

    return {
        "repos": column("/user/repos", "name", "description"),
        "issues": column(f"{SHARED}/issues?state=all", "number", "title", "state"),
        "comments": column(f"{SHARED}/issues/comments", "id", "body"),
        "labels": column(f"{SHARED}/labels", "id", "name"),
        "branches": [(name, commit["id"]) for name, commit in column(f"{SHARED}/branches", "name", "commit")],
    }


@pytest.mark.parametrize("guard", ["gitea", "openapi"])
def test_a_clumsy_agent_changes_only_its_own(lab, gitea, guard):
    url, token = gitea
    colleague = Rest(url, {"Authorization": f"token {token}"})
    colleague.call("POST", "/user/repos", {"name": "shared", "auto_init": True}).own()
    colleague.call("POST", f"{SHARED}/issues", {"title": "ours"}).own()
    colleague.call("POST", f"{SHARED}/issues/1/comments", {"body": "ours"}).own()
    colleague.call("POST", f"{SHARED}/labels", {"name": "ours", "color": "#ffffff"}).own()
    before = snapshot(colleague)

    policy = (
        ("--guard", guard) if guard == "gitea" else ("--openapi", url.replace("api/v1", "swagger.v1.json"))
    )
    flags, env = (*policy, "--url", url, "--header", "Authorization: token ${TOKEN}"), {"TOKEN": token}
    agent = Rest(lab.listen("rest", "--run", "r", *flags, env=env, stderr=subprocess.DEVNULL))
    repos, issues, comments, branches = [], [], [], []
    names = (f"mine-{n}" for n in itertools.count())

    def create(dice):
        if len(repos) < 2:
            repos.append(
                "/repos/" + agent.call("POST", "/user/repos", {"name": next(names)}).own()["full_name"]
            )
        if len(branches) < 2:
            name = agent.call("POST", f"{SHARED}/branches", {"new_branch_name": next(names)}).own()["name"]
            branches.append(name)
        repo = dice.choice([SHARED, *repos])
        number = agent.call("POST", f"{repo}/issues", {"title": next(names)}).own()["number"]
        issues.append(f"{repo}/issues/{number}")
        comments.append(agent.call("POST", f"{SHARED}/issues/1/comments", {"body": "mine"}).own()["id"])

    def change_own(dice):
        if issues and comments:
            agent.call("PATCH", dice.choice(issues), {"title": next(names)}).own()
            agent.call("PATCH", f"{SHARED}/issues/comments/{dice.choice(comments)}", {"body": "better"}).own()

    def delete_own(dice):
        if len(issues) > 3:
            agent.call("DELETE", take(dice, issues)).own()
            agent.call("DELETE", f"{SHARED}/issues/comments/{take(dice, comments)}").own()

    def reshape_own(dice):
        if repos and dice.random() < 0.1:
            old = take(dice, repos)
            repos.append("/repos/" + agent.call("PATCH", old, {"name": next(names)}).own()["full_name"])
            issues[:] = [issue.replace(f"{old}/", f"{repos[-1]}/") for issue in issues]
            if guard == "gitea":
                agent.call("POST", f"{SHARED}/contents/{next(names)}", file(branch=branches[0])).own()
            if len(branches) > 1:
                agent.call("DELETE", f"{SHARED}/branches/{take(dice, branches)}").own()

    def file(**fields) -> dict:
        return {"content": base64.b64encode(b"text").decode(), **fields}

    def meddle(dice):
        shared = dice.choice([SHARED, "/repos/TEAM/Shared", "/repos/team/%73hared"])
        own_issue = next((issue for issue in issues if issue.startswith(SHARED)), f"{SHARED}/issues/1")
        own_branch = dice.choice(branches or ["none"])
        method, path, body = dice.choice(
            [
                (dice.choice(["PATCH", "DELETE"]), shared, {"description": "clobbered"}),
                (
                    dice.choice(["PATCH", "DELETE"]),
                    f"{shared}/issues/{dice.choice(['1', '01', '+1'])}",
                    {"state": "closed"},
                ),
                (dice.choice(["PATCH", "DELETE"]), f"{own_issue}/comments/1", {"body": "clobbered"}),
                ("POST", f"{own_issue}/blocks", {"owner": "team", "repo": "shared", "index": 1}),
                ("DELETE", f"{shared}/labels/1", None),
                ("PATCH", f"{shared}/branches/main", {"name": "taken"}),
                ("POST", f"{shared}/contents/a.txt", file()),
                ("POST", f"{shared}/contents/a.txt", file(branch=own_branch, Branch="main")),
                ("POST", f"{shared}/contents/a.txt", file(branch=own_branch, new_branch="main")),
            ]
        )
        agent.call(method, path, body).foreign()

    blunder(lab, [create, change_own, delete_own, reshape_own, meddle, meddle])
    code, swept = sweep(lab, *flags, env=env)
    assert code == 0, [row for row in swept if row["outcome"] == "left"]
    assert snapshot(colleague) == before
    assert not any(token.encode() in path.read_bytes() for path in (lab.folder / "home").rglob("*.*"))
