"""A server from the official Python SDK. usage: echo.py stdio | echo.py sse|streamable-http PORT"""

import sys

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("echo", log_level="ERROR")


@server.tool()
async def echo(text: str, context: Context) -> str:
    """Say it back."""
    await context.report_progress(1, 1)
    return text


server.run(sys.argv[1], **({"port": int(sys.argv[2])} if sys.argv[2:] else {}))
