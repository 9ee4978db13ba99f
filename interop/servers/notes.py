"""A server with a resource and a tool, from the official Python SDK, on stdio."""

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes", log_level="ERROR")


@server.resource("notes://opening-hours")
def opening_hours() -> str:
    """When the shop is open."""
    return "From nine to five."


@server.tool()
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


server.run("stdio")
