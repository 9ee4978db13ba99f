// Who owns what, and who holds which lock.

import { follow } from "./api.js";
import { address, badge, el, empty, fill, link, table } from "./dom.js";
import { date, number, plural } from "./format.js";

/** @param {View} view */
export async function showOwners({ page, signal }) {
  const madeBy = (/** @type {{run: string, call: string}} */ { run, call }) =>
    link(address(["runs", run], { call }), `${run} ${call}`);
  /** @param {Owners} answer */
  const show = ({ locks, resources, total, possible_leftovers: leftovers }) => {
    const held = locks.map((one) => [
      one.lock,
      el("b", "", one.owner),
      date(one.since),
      `${one.pid} on ${one.host}`,
      link(address(["runs", one.run]), one.run),
    ]);
    const owned = resources.map((one) => [
      [
        el("span", "id", one.resource),
        " ",
        one.in_doubt && badge("unknown", "in doubt"),
        one.alias_of && el("span", "quiet", `another name of ${one.alias_of}`),
      ],
      el("b", "", one.owner),
      [one.server, " ", el("span", "quiet", one.workspace)],
      date(one.since),
      madeBy(one),
    ]);
    const doubts = leftovers.map((one) => [
      one.description,
      el("b", "", one.owner),
      date(one.since),
      madeBy(one),
    ]);
    const count =
      total > resources.length
        ? `the latest ${number(resources.length)} of ${number(total)}; onrecord owned lists all`
        : plural(total, "resource");
    const sheet = el(
      "div",
      "sheet",
      el("div", "heading", el("h1", "", "Locks")),
      held.length
        ? table(["Lock", "Owner", "Since", "Process", "Run"], held)
        : empty("No lock is held", "A proxy that is started with --lock takes one at its first call."),
      el("div", "heading", el("h1", "", "Who owns what"), el("span", "quiet", count)),
      owned.length
        ? table(["Resource", "Owner", "Workspace", "Since", "Made by"], owned)
        : empty(
            "Nothing is owned",
            "Under the guard, what an agent creates becomes its own.",
            "onrecord mcp --guard auto -- COMMAND",
          ),
      doubts.length > 0 && [
        el(
          "div",
          "heading",
          el("h1", "", "Possible leftovers"),
          el("span", "quiet", "creates with no clear outcome"),
        ),
        table(["Call", "Owner", "Since", "Made by"], doubts),
      ],
    );
    fill(page, sheet);
  };
  await follow(["owners"], { signal }, show);
}
