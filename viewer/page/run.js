// One run: its heading, and the tab below it.

import { follow, report } from "./api.js";
import { showCatalog } from "./catalog.js";
import { address, badge, el, fill, link } from "./dom.js";
import { date, tags } from "./format.js";
import { showReview } from "./review.js";
import { showTimeline } from "./timeline.js";

const TABS = [
  { name: "", title: "Timeline", show: showTimeline },
  { name: "server", title: "What the model sees", show: showCatalog },
  { name: "review", title: "Review", show: showReview },
];

/** @type {(view: View, run: string, tab?: string) => Promise<void>} */
export async function showRun(view, run, tab = "") {
  const chosen = TABS.find(({ name }) => name === tab) ?? TABS[0];
  const tabs = TABS.map((one) =>
    el(
      "a",
      { href: address(["runs", run, one.name]), ariaCurrent: one === chosen ? "page" : null },
      one.title,
    ),
  );
  const [facts, body] = [el("div", "facts"), el("div", "run-body")];
  fill(
    view.page,
    el(
      "div",
      "run-head",
      el("div", "heading", el("h1", "id", run), facts),
      el("nav", { className: "tabs", ariaLabel: "Run" }, tabs),
    ),
    body,
  );

  // Checking a long chain takes a while, and the timeline does not wait for it.
  await chosen.show({ ...view, page: body }, run);
  /** @param {Summary} summary */
  const show = ({ integrity, started_at, servers, client, tags: { round, ...others } }) =>
    fill(
      facts,
      badge(integrity),
      el("span", "quiet", [date(started_at), servers.join(", "), client].filter(Boolean).join(" · ")),
      round && link(address(["rounds", round]), round),
      tags(others),
    );
  follow(["runs", run], { signal: view.signal }, show).catch(report);
}
