// A server on the TypeScript SDK whose tools crash and answer with nothing, beside sound twins.
// usage: faulty.js high|low, for the SDK's McpServer or its bare Server
import assert from "node:assert";
import { createRequire } from "node:module";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const row = { title: "Tea", tags: null, size: 3 };
const endless = () => endless() + 1;
const raise = (thrown) => {
  throw thrown;
};

const CASES = {
  crash: [
    () => row.owner.name,
    () => row.tags.length,
    () => {
      row.owner.name = "x";
    },
    () => row.title.map(String),
    () => [...row.size],
    () => {
      const { first } = row.tags;
      return first;
    },
    () => pages,
    () => JSON.parse(row.title),
    () => JSON.parse(""),
    () => JSON.stringify(1n),
    () => new Date(row.title).toISOString(),
    () => Object.keys(row.tags),
    endless,
    () => join(row.owner),
    () => "a".repeat(-1),
    () => 1n + 1,
    () => decodeURIComponent("%"),
    () => {
      Object.freeze(row).size = 2;
    },
    () => assert.equal(1, 2),
    () => createRequire(import.meta.url)("pages-extra"),
    () => (1.5).toFixed(200),
    () => raise(row),
    // biome-ignore lint/correctness/noInvalidBuiltinInstantiation: it is meant to throw
    () => Map(),
    () => structuredClone(() => 1),
    () => new Set(5),
    () => new URL(row.title),
    () => new RegExp(`(${row.title}`),
    () => Buffer.from(row.size),
    () => new Array(-1),
    () => [].reduce(Math.max),
    () => "name" in row.title,
    () => row instanceof row.owner,
    () => `${Symbol()}`,
    () => row.title.replaceAll(/a/, ""),
    () => new Intl.DateTimeFormat("en", { timeZone: row.title }),
    () => Object.fromEntries([row.size]),
    () => [2, 1].sort(row.title),
  ],
  rejection: [
    "name must be one of 'tea', 'coffee'",
    "No page is called 'tea'",
    "The page is locked by another editor",
    "A page may have at most 500 lines, and this has 612",
    "'tea' is not a valid colour",
    "Page 500 does not exist",
    "Quota exceeded: 500",
    "Seite nicht gefunden",
    "The upstream API timed out",
    "Row index 9 is out of range; the sheet has 4 rows",
    "Cannot divide by zero",
    "Cannot set the owner to null",
    "The field 'title' is not defined for this board",
    "Expected a list of tags, and got a string",
    "A page cannot be its own parent",
    "format() is not allowed in a template",
    "The server is read-only",
    "Permission denied: 403",
  ].map((message) => () => raise(new Error(message))),
  empty: [
    () => JSON.stringify(null),
    () => `${row.owner}`,
    () => [].join("\n"),
    () => JSON.stringify({ page: row.owner }),
    () => `${row}`,
    () => `## ${row.title}\n\n${row.owner}`,
    () => JSON.stringify({ data: { page: null } }, null, 2),
    () => `Page: ${row.owner}`,
  ],
  answer: [
    () => "0",
    () => "Tea",
    () => "Owner: none",
    () => JSON.stringify({ page: { title: "Tea", tags: [] } }),
  ],
};

const tools = new Map();
for (const [kind, cases] of Object.entries(CASES)) {
  for (const [number, run] of cases.entries()) {
    tools.set(`get_${kind}${number}`, async () => ({ content: [{ type: "text", text: String(run()) }] }));
  }
}

const info = { name: "faulty", version: "1" };
const description = "Gets a page.";
let server;
if (process.argv[2] === "high") {
  server = new McpServer(info);
  for (const [name, run] of tools) server.registerTool(name, { description }, run);
} else {
  server = new Server(info, { capabilities: { tools: {} } });
  const listed = [...tools.keys()].map((name) => ({ name, description, inputSchema: { type: "object" } }));
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listed }));
  server.setRequestHandler(CallToolRequestSchema, (request) => tools.get(request.params.name)());
}
await server.connect(new StdioServerTransport());
