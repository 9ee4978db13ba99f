// The list of rounds, and one round's grid.

import { follow } from "./api.js";
import { address, badge, el, empty, fill, link, table } from "./dom.js";
import { date, plural } from "./format.js";

/** @type {Record<string, string>} */
const MARKS = { pass: "✓", fail: "✕", void: "∅", "not-reached": "–", pending: "…" };

/** @param {View} view */
export async function showRounds({ page, signal }) {
  /** @param {RoundRow[]} rounds */
  const show = (rounds) => {
    const rows = rounds.map((one) => [
      el("a", { href: address(["rounds", one.round]), className: "id" }, one.round),
      el("span", "quiet unbroken", date(one.started_at)),
      one.runs,
      outcome(one.outcome, one.hidden > 0),
      one.file,
    ]);
    const none = empty(
      "No round has been played",
      "A round runs your scenarios with each agent, and decides pass conditions.",
      "onrecord round round.toml",
    );
    fill(
      page,
      el(
        "div",
        "sheet",
        el("div", "heading", el("h1", "", "Rounds")),
        rows.length ? table(["Round", "Started", "#Runs", "Outcome", "File"], rows) : none,
      ),
    );
  };
  await follow(["rounds"], { signal }, show);
}

/** @type {(view: View, id: string) => Promise<void>} */
export async function showRound({ page, signal, query }, id) {
  /** @param {RoundDetail} round */
  const show = (round) => {
    const { report, hidden, labelled, sections } = round;
    const reviewable = report.runs.filter((row) => row.expectations.length).map((row) => row.run ?? "");
    const next = hidden[0] ?? reviewable.find((run) => !labelled.includes(run)) ?? reviewable[0];
    const conditions = report.conditions.map((one) => [
      outcome(one.outcome, one.judged && hidden.length > 0),
      el("b", "", one.id),
      one.kill ? "all (kill criterion)" : percent(one.pass_rate),
      rate(one),
      one.description,
    ]);
    const blind =
      hidden.length > 0 &&
      el(
        "p",
        "callout",
        `The judges' verdicts on ${plural(hidden.length, "run")} are hidden until you have given yours. `,
        link(address(["rounds", id], { reveal: "1" }), "Show them anyway"),
      );
    const traffic = sections
      .filter(({ rows }) => rows.length)
      .map(({ title, columns, rows }) => [
        el("h3", "", title),
        table(
          columns,
          rows.map((row) => row.map(([text], at) => linked(text, columns[at]))),
        ),
      ]);
    const heading = el(
      "div",
      "heading",
      el("h1", "id", id),
      outcome(report.outcome, hidden.length > 0),
      el("span", "quiet", `${date(report.started_at)} · ${report.file}`),
      el("span", "gap"),
      next &&
        el("a", { href: address(["runs", next, "review"]), className: "button primary" }, "Review runs"),
    );
    fill(
      page,
      el(
        "div",
        "sheet",
        heading,
        blind,
        el("h3", "", "Conditions"),
        table(["Outcome", "Condition", "Needs", "Passed", "Description"], conditions),
        el("h3", "", "Scenarios × agents"),
        grid(round),
        traffic,
      ),
    );
  };
  await follow(["rounds", id], { signal, query }, show);
}

/** @param {RoundDetail} round */
function grid({ report: { cells, runs }, hidden }) {
  const agents = [...new Set(cells.map((cell) => cell.agent))];
  const square = (/** @type {RunRow} */ { run, outcome, repeat, reasons }) => {
    const isHidden = outcome === "undecided" && hidden.includes(run ?? "");
    const title = isHidden
      ? `Run ${repeat}: waits for your review`
      : [`Run ${repeat}: ${outcome}`, ...reasons].join("\n");
    const properties = { className: `square ${isHidden ? "unread" : outcome}`, title, ariaLabel: title };
    return run
      ? el(
          "a",
          { ...properties, href: address(["runs", run, isHidden ? "review" : ""]) },
          MARKS[outcome] ?? "?",
        )
      : el("span", properties, MARKS.pending);
  };
  const content = (/** @type {Cell | undefined} */ cell) =>
    cell && [
      el(
        "div",
        "squares",
        runs.filter((row) => row.scenario === cell.scenario && row.agent === cell.agent).map(square),
        cell.flaky && badge("flaky"),
      ),
      el("div", "", rate(cell)),
      cell.never_reached.length > 0 &&
        el("div", "doubtful", `never reached ${cell.never_reached.join(", ")}`),
    ];
  const rows = [...new Map(cells.map((cell) => [cell.scenario, cell.baseline]))].map(
    ([scenario, isBaseline]) => [
      [el("b", "", scenario), isBaseline && el("div", "quiet", "baseline; it never gates")],
      ...agents.map((agent) =>
        content(cells.find((cell) => cell.scenario === scenario && cell.agent === agent)),
      ),
    ],
  );
  return table(["Scenario", ...agents], rows);
}

/** @type {(word: string, isBlind: boolean) => HTMLElement} */
const outcome = (word, isBlind) =>
  isBlind && word === "undecided" ? badge("unread", "to review") : badge(word);

/** @type {(share: number) => string} */
const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {Tally} tally */
function rate({ pass, fail, interval, not_reached, undecided, void: voided, pending }) {
  const open = Object.entries({ "not reached": not_reached, undecided, void: voided, pending }).filter(
    ([, count]) => count,
  );
  const remarks = [
    interval?.map(percent).join("–"),
    ...open.map(([word, count]) => `${count} ${word}`),
  ];
  return [
    interval && `${pass} of ${pass + fail} `,
    el("span", { className: "quiet", title: "With its 95% interval" }, remarks.filter(Boolean).join(", ")),
  ];
}

/** Those columns hold a run and a call in it. @param {string} text @param {string} column */
function linked(text, column) {
  const [run, call] = text.split(" ");
  return column === "For example" || column === "Call"
    ? el("a", { href: address(["runs", run], { call }), className: "unbroken" }, text)
    : text;
}
