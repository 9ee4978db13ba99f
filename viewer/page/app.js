// From the address to a view. Each view fills `page`, and stops its work when `signal` is aborted.

import { empty, fill } from "./dom.js";
import { showOwners } from "./owners.js";
import { showRound, showRounds } from "./rounds.js";
import { showRun } from "./run.js";
import { showRuns } from "./runs.js";

const page = /** @type {HTMLElement} */ (document.querySelector("main"));
let current = new AbortController();

async function show() {
  current.abort();
  current = new AbortController();
  const { signal } = current;
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  const view = { page, signal, query: new URLSearchParams(query) };
  try {
    const [section, id, tab] = (path || "runs").split("/").map(decodeURIComponent);
    for (const link of document.querySelectorAll("header nav a")) {
      link.ariaCurrent = link.getAttribute("data-section") === section ? "page" : null;
    }
    document.title = `${id ?? section} · onrecord`;
    fill(page).focus();
    if (section === "owners") await showOwners(view);
    else if (section === "rounds") await (id ? showRound(view, id) : showRounds(view));
    else await (id ? showRun(view, id, tab) : showRuns(view));
  } catch (error) {
    if (!signal.aborted)
      fill(page, empty("This cannot be shown", error instanceof Error ? error.message : ""));
  }
}

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem("onrecord-theme") ?? "";
document.querySelector("#theme")?.addEventListener("click", () => {
  const isDark = root.style.colorScheme
    ? root.style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("onrecord-theme", root.style.colorScheme);
});
addEventListener("hashchange", show);
await show();
