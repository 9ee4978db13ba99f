// The official TypeScript client. It makes the given calls and prints their results.
// usage: typescript.js '{"server": URL or [COMMAND, ARG...], "mode": "legacy" | "auto" | "sse", "calls": [[TOOL, ARGUMENTS]...]}'
import { Client, SSEClientTransport, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const { server, mode, calls } = JSON.parse(process.argv[2]);
const HttpTransport = mode === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
const transport = Array.isArray(server)
  ? new StdioClientTransport({ command: server[0], args: server.slice(1), env: process.env })
  : new HttpTransport(new URL(server));

const versionNegotiation = { mode: mode === "auto" ? "auto" : "legacy" };
const client = new Client({ name: "interop-typescript", version: "1" }, { versionNegotiation });
await client.connect(transport);
await client.listTools();
const results = [];
for (const [name, toolArguments] of calls) {
  results.push(await client.callTool({ name, arguments: toolArguments }));
}
await client.close();
console.log(JSON.stringify(results));
