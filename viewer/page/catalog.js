// A server as the model sees it: where clients cut its instructions, what its tools cost, and what is wrong with them.

import { ask } from "./api.js";
import { address, badge, bar, el, empty, fill, link } from "./dom.js";
import { bytes, coloured, number, plural, sentence } from "./format.js";

/** @type {(view: View, run: string) => Promise<void>} */
export async function showCatalog({ page, signal, query }, run) {
  fill(page, el("p", "sheet quiet", "Reading the run…"));
  /** @type {Lint} */
  const { servers, findings, clients } = await ask(["runs", run, "lint"], { signal });
  const section = (/** @type {Server} */ server) => {
    const all = findings.filter((finding) => finding.server === server.name);
    const notes = all.filter(({ severity }) => severity === "note").length;
    const own = all.filter(({ severity }) => query.has("notes") || severity !== "note");
    const toggle = query.has("notes")
      ? link(address(["runs", run, "server"]), "Hide notes")
      : link(address(["runs", run, "server"], { notes: "1" }), `Show ${plural(notes, "note")}`);
    const loose = own.filter((finding) => !server.tools.some(({ name }) => name === finding.tool));
    const cost = `${plural(server.tools.length, "tool")}, ${bytes(server.size.bytes)} on the wire, about ${plural(server.size.estimated_tokens_per_turn, "token")} on every turn`;
    return [
      el(
        "div",
        "heading",
        el("h2", "", server.name),
        el("span", "quiet", cost),
        el("span", "gap"),
        notes > 0 && toggle,
      ),
      el(
        "div",
        "pair",
        el(
          "section",
          "",
          instructions(server, clients),
          loose.map((finding) => cited(finding, run)),
        ),
        el("section", "", tools(server, own, run, query)),
      ),
    ];
  };
  const seen = servers.filter(
    (server) =>
      server.instructions ||
      server.tools.length ||
      findings.some((finding) => finding.server === server.name),
  );
  const none = empty(
    "No instructions or tools went by",
    "A REST API has none, and a client may have had them from its cache. Ask the server itself:",
    "onrecord lint -- COMMAND",
  );
  fill(page, el("div", "sheet", seen.length ? seen.map(section) : none));
}

/** @param {Finding} finding */
export function note({ severity, rule, message, help }) {
  return el(
    "div",
    `finding ${severity}`,
    el(
      "p",
      "",
      badge(severity),
      " ",
      el("b", "", sentence(message)),
      " ",
      el("span", "quiet unbroken", rule),
    ),
    el("p", "", sentence(help)),
  );
}

/** @param {Finding} finding @param {string} run */
function cited(finding, run) {
  const calls = (finding.calls ?? [])
    .slice(0, 8)
    .map((call) => [link(address(["runs", run], { call }), call), " "]);
  const element = note(finding);
  if (calls.length) element.append(el("p", "quiet", "Seen in ", calls));
  return element;
}

/** @param {Server} server @param {Record<string, string>} clients */
function instructions({ instructions: text, size }, clients) {
  if (!text) return [el("h3", "", "Instructions"), el("p", "quiet", "This server gave none.")];
  const { length } = size.instructions;
  const cuts = size.instructions.cuts.filter((cut) => !cut.until_search);
  const ends = [...new Set(cuts.map(({ lost }) => length - lost)), length];
  const lostRules = (cuts[0]?.lost_rules ?? []).map((rule) => {
    const start = text.indexOf(rule, Math.max(0, ends[0] - rule.length));
    return [start, start + rule.length];
  });
  const parts = ends.map((end, at) => {
    const here = cuts
      .filter(({ lost }) => length - lost === end)
      .map(({ client }) => clients[client] ?? client);
    const line =
      here.length > 0 &&
      el("div", "cut", `✂ Cut here by ${here.join(", ")}: ${plural(length - end, "character")} lost`);
    return [el("span", at ? "lost" : "", marked(text, ends[at - 1] ?? 0, end, lostRules)), line];
  });
  const verdict = cuts.length
    ? `${plural(lostRules.length, "hard rule")} past the first cut`
    : "no known client cuts them";
  return [
    el("h3", "", "Instructions", el("small", "", `${plural(length, "character")}; ${verdict}`)),
    el("div", "card prose instructions", parts),
  ];
}

/** The text from `start` to `end`, with those parts marked that lie in `spans`. @type {(text: string, start: number, end: number, spans: number[][]) => (string | HTMLElement)[]} */
function marked(text, start, end, spans) {
  const parts = [];
  let copied = start;
  for (const [from, to] of spans.map(([from, to]) => [Math.max(from, start), Math.min(to, end)])) {
    if (from < copied || to <= from) continue;
    parts.push(
      text.slice(copied, from),
      el("mark", { title: "A hard rule that the model does not see whole" }, text.slice(from, to)),
    );
    copied = to;
  }
  return [...parts, text.slice(copied, end)];
}

/** @type {(server: Server, findings: Finding[], run: string, query: URLSearchParams) => HTMLElement[]} */
function tools({ tools, size }, findings, run, query) {
  const sizes = size.tools.toSorted((one, other) => other.bytes - one.bytes);
  const tool = (/** @type {ToolSize} */ { name, bytes: all, model_bytes, estimated_tokens }) => {
    const own = findings.filter((finding) => finding.tool === name);
    const worst = ["error", "warning", "note"].find((severity) =>
      own.some((finding) => finding.severity === severity),
    );
    const chart = el(
      "span",
      "track",
      bar(model_bytes / sizes[0].bytes),
      bar((all - model_bytes) / sizes[0].bytes, "unseen"),
    );
    const summary = el(
      "summary",
      "",
      el("b", "what", name),
      worst ? badge(worst, plural(own.length, "finding")) : el("span"),
      chart,
      el("span", "number", `${number(estimated_tokens)} tokens`),
    );
    const details = el("details", { className: "tool", open: name === query.get("tool") }, summary);
    summary.onclick = () =>
      history.replaceState(
        null,
        "",
        address(["runs", run, "server"], { notes: query.get("notes"), tool: details.open ? null : name }),
      );
    details.ontoggle = () =>
      details.children.length > 1 ||
      details.append(schema(tools.find((one) => one.name === name)?.definition, own, run));
    return details;
  };
  const legend = el(
    "small",
    "",
    el("i", "swatch"),
    "shown to the model ",
    el("i", "swatch unseen"),
    "only on the wire",
  );
  return [
    el("h3", "", "Tools by size", legend),
    sizes.length ? el("div", "card", sizes.map(tool)) : el("p", "quiet", "No tool list went by."),
  ];
}

/** A definition, with each finding under the line that it points at. @type {(definition: unknown, findings: Finding[], run: string) => HTMLElement} */
function schema(definition, findings, run) {
  const all = lines(definition, "", "", 0, "");
  const placeOf = (/** @type {Finding} */ { pointer }) =>
    all.findLast((line) => line.pointer !== null && `${pointer}/`.startsWith(`${line.pointer}/`));
  const places = findings.map(placeOf);
  const drawn = all.map((line) => {
    const own = findings.filter((_, at) => places[at] === line).map((finding) => cited(finding, run));
    return line.pointer === ""
      ? [...own, el("div", "", line.text)]
      : [el("div", own.length ? "faulty" : "", coloured(line.text)), ...own];
  });
  return el("div", "schema", drawn);
}

/** @type {(value: unknown, pointer: string, label: string, depth: number, comma: string) => {pointer: string | null, text: string}[]} */
function lines(value, pointer, label, depth, comma) {
  const indent = "  ".repeat(depth);
  const members = value && typeof value === "object" ? Object.entries(value) : [];
  if (!members.length) return [{ pointer, text: `${indent}${label}${JSON.stringify(value)}${comma}` }];
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const inner = members.flatMap(([key, member], at) => {
    const step = key.replaceAll("~", "~0").replaceAll("/", "~1");
    return lines(
      member,
      `${pointer}/${step}`,
      open === "[" ? "" : `${JSON.stringify(key)}: `,
      depth + 1,
      at < members.length - 1 ? "," : "",
    );
  });
  return [
    { pointer, text: `${indent}${label}${open}` },
    ...inner,
    { pointer: null, text: `${indent}${close}${comma}` },
  ];
}
