"""The official Python client. It takes the same argument as typescript.js, and prints the same."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client


async def main(server: str | list[str], mode: str, calls: list[tuple[str, dict]]) -> None:
    if isinstance(server, list):
        transport = StdioServerParameters(command=server[0], args=server[1:], env=dict(os.environ))
    else:
        transport = sse_client(server) if mode == "sse" else server
    async with Client(transport, mode="auto" if mode == "auto" else "legacy") as client:
        await client.list_tools()
        results = [await client.call_tool(name, arguments) for name, arguments in calls]
    print(json.dumps([result.model_dump(by_alias=True, exclude_none=True) for result in results]))


asyncio.run(main(**json.loads(sys.argv[1])))
