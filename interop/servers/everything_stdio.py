"""The conformance suite's server, over stdio."""

from mcp_everything_server.server import mcp

mcp.run("stdio")
