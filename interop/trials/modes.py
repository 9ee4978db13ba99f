"""The ways to set up the guard for a server."""

from pathlib import Path

from .processes import Failure
from .proxy import Proxy
from .server import RestServer
from .servers import AnyServer

MODES = ["none", "auto", "openapi", "learned", "shipped"]


class Unavailable(Exception):
    """The binary cannot set up this mode."""


def has_mode(server: AnyServer, mode: str) -> bool:
    if mode == "openapi":
        return isinstance(server, RestServer) and server.openapi is not None
    return mode != "shipped" or server.policy is not None


def guard_flags(server: AnyServer, mode: str, folder: Path) -> list[str]:
    folder.mkdir(exist_ok=True)
    match mode:
        case "auto":
            return ["--guard", "auto"]
        case "openapi" if isinstance(server, RestServer) and server.openapi:
            document = folder / "openapi"
            document.write_text(server.direct("GET", server.openapi).text)
            return ["--guard", "auto", "--openapi", str(document)]
        case "learned":
            return ["--guard", str(learn(server, folder))]
        case "shipped" if server.policy:
            return ["--guard", server.policy]
    return []


def learn(server: AnyServer, folder: Path) -> Path:
    server.reset()
    proxy, policy = Proxy(server, [], folder / "scratch"), folder / "learned.toml"
    with proxy.agent("scratch") as agent:
        server.job(agent, "spring")
        server.job(agent, "summer")
    if failed := [step for step in agent.steps if not step.passed]:
        raise Failure(f"the scratch run failed at {failed[0].request}: {failed[0].text}")
    code, output = proxy.run("policy", "learn", "scratch", "-o", str(policy))
    if code:
        raise Unavailable(output)
    return policy
