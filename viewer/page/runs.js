// The first page: all runs, the newest first.

import { follow, report } from "./api.js";
import { address, badge, el, empty, fill, link, shortcuts, table } from "./dom.js";
import { date, number, plural, tags } from "./format.js";

/** @param {View} view */
export async function showRuns({ page, signal, query }) {
  const search = el("input", {
    type: "search",
    placeholder: "Find by id or tag",
    ariaLabel: "Find runs",
    value: query.get("q") ?? "",
  });
  const [total, list] = [el("span", "quiet"), el("div")];
  fill(
    page,
    el("div", "sheet", el("div", "heading", el("h1", "", "Runs"), total, el("span", "gap"), search), list),
  );
  shortcuts(signal, { "/": () => search.focus() });

  /** @param {RunList} answer */
  const show = ({ runs, from, page: size, total: count }) => {
    total.textContent = plural(count, "run");
    const pager = (/** @type {number} */ start, /** @type {string} */ word) =>
      link(address([], { q: search.value, from: String(start) }), word);
    const titles = ["Run", "Started", "Server", "Client", "#Calls", "#Errors", "#Refused", "Record", "Tags"];
    fill(
      list,
      count ? table(titles, runs.map(row)) : nothing(search.value),
      el(
        "p",
        "pager",
        from > 0 && pager(Math.max(0, from - size), "← Newer"),
        from + size < count && pager(from + size, "Older →"),
      ),
    );
  };
  const refresh = await follow(["runs"], { signal, query }, show);
  search.oninput = () => {
    query.set("q", search.value);
    query.delete("from");
    history.replaceState(null, "", address([], { q: search.value }));
    refresh().catch(report);
  };
}

/** @param {Summary | {run: string, error: string}} run */
function row(run) {
  if ("error" in run) return [run.run, "", "", "", "", "", "", badge("altered", "unreadable"), run.error];
  const count = (/** @type {number} */ value, /** @type {string} */ kind) =>
    el("span", value ? `count ${kind}` : "quiet", number(value));
  return [
    el("a", { href: address(["runs", run.run]), className: "id" }, run.run),
    el("span", "quiet unbroken", date(run.started_at)),
    run.servers.join(", "),
    run.client,
    number(run.counts.calls),
    count(run.counts.errors, "error"),
    count(run.counts.refusals, "refused"),
    badge(run.integrity),
    tags(run.tags),
  ];
}

/** @type {(search: string) => HTMLElement} */
const nothing = (search) =>
  search
    ? empty("No run matches", "The search looks at ids and tags, such as agent=small.")
    : empty(
        "Nothing is recorded yet",
        "Try the demo, or put the proxy in front of your own server. Runs appear here as they start.",
        "onrecord demo\nonrecord mcp -- COMMAND",
      );
