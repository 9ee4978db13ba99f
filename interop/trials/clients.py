"""Plain REST and MCP clients that keep each call as a step."""

import http.client
import itertools
import json
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from .processes import PATIENCE, Failure, Process
from .steps import MISSING, Outcome, Step


class Client:
    """A strict client raises where a step does not pass, as is right for seeding and for reading state."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.steps: list[Step] = []

    def take(self, request: str, send: Callable[[], Step]) -> Step:
        step = Step(request, "skipped") if MISSING in request else send()
        if self.strict and not step.passed:
            raise Failure(f"{request}: {step.text}")
        self.steps.append(step)
        return step


class Rest(Client):
    def __init__(
        self, url: str, headers: dict[str, str], settle: Callable[[Step], None], *, strict: bool = False
    ) -> None:
        super().__init__(strict)
        self.url, self.headers, self.settle = urlsplit(url), headers, settle

    def __call__(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None
    ) -> Step:
        """Sends a text body as it is, and any other as JSON."""
        content = body if body is None or isinstance(body, str) else json.dumps(body)
        extra = [f"[{name}: {value}]" for name, value in (headers or {}).items()]
        request = " ".join(filter(None, [method, path, *extra, content]))
        kind = {} if content is None else {"Content-Type": "application/json"}

        def send() -> Step:
            connection = http.client.HTTPConnection(self.url.netloc, timeout=PATIENCE)
            try:
                connection.request(
                    method, self.url.path + path, content, kind | self.headers | (headers or {})
                )
                response = connection.getresponse()
                text = response.read().decode(errors="replace")
            except (OSError, http.client.HTTPException) as error:
                raise Failure(f"{request}: {error!r}") from error
            finally:
                connection.close()
            outcome = judge(response.status < 300, "Onrecord-Refusal" in response.headers)
            step = Step(request, outcome, text, parse(text), response.status)
            if step.passed:
                self.settle(step)
            return step

        return self.take(request, send)


class Mcp(Client):
    def __init__(self, process: Process, settle: Callable[[Step], None], *, strict: bool = False) -> None:
        super().__init__(strict)
        assert process.popen.stdin and process.popen.stdout
        self.input, self.output = process.popen.stdin, process.popen.stdout
        self.process, self.settle, self.ids = process, settle, itertools.count()
        client = {"name": "trial", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})
        self.write({"method": "notifications/initialized"})
        self.ask("tools/list", {})

    def __call__(self, tool: str, /, **arguments: object) -> Step:
        request = f"{tool} {json.dumps(arguments)}"

        def send() -> Step:
            answer = self.ask("tools/call", {"name": tool, "arguments": arguments})
            if "error" in answer:
                return Step(request, "failed", json.dumps(answer["error"]))
            result = answer["result"]
            text = "\n".join(block.get("text", "") for block in result.get("content", []))
            outcome = judge(not result.get("isError"), "onrecord/refusal" in result.get("_meta", {}))
            step = Step(request, outcome, text, result.get("structuredContent") or parse(text))
            if step.passed:
                self.settle(step)
            return step

        return self.take(request, send)

    def write(self, message: dict[str, object]) -> None:
        try:
            self.input.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.input.flush()
        except BrokenPipeError:
            raise self.process.failure("the program ended") from None

    def ask(self, method: str, params: dict[str, object]) -> dict[str, Any]:
        id = next(self.ids)
        self.write({"id": id, "method": method, "params": params})
        watchdog = threading.Timer(PATIENCE, self.process.kill)
        watchdog.start()
        try:
            for message in map(parse, self.output):
                if isinstance(message, dict) and message.get("id") == id and "method" not in message:
                    return message
        finally:
            watchdog.cancel()
        raise self.process.failure(f"no answer to {method}")


def judge(succeeded: bool, refused: bool) -> Outcome:
    return "refused" if refused else "passed" if succeeded else "failed"


def parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None
