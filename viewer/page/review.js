// Reading a run and labelling it. The server sends a judge's verdict only once the person has given theirs.

import { ask } from "./api.js";
import { address, badge, el, empty, fill, hints, link, shortcuts } from "./dom.js";
import { coloured } from "./format.js";

/** @type {(view: View, run: string) => Promise<void>} */
export async function showReview({ page, signal, query }, run) {
  /** @type {Review} */
  let review = await ask(["runs", run, "review"], { signal });
  const named = review.questions.findIndex(({ id }) => id === query.get("condition"));
  const at =
    named >= 0
      ? named
      : Math.max(
          0,
          review.questions.findIndex(({ label }) => !label),
        );
  const { id: condition, description, label } = review.questions[at];
  const place = review.queue.findIndex((one) => one.run === run);

  const [pass, fail] = ["pass", "fail"].map((value) =>
    el("input", { type: "radio", name: "verdict", value, required: true, checked: label?.verdict === value }),
  );
  const mode = el("input", {
    value: label?.mode ?? "",
    placeholder: "such as invented-figure",
    autocomplete: "off",
  });
  mode.setAttribute("list", "modes");
  const quote = el("textarea", {
    rows: 3,
    value: label?.quote ?? "",
    placeholder: "Select them on the left",
  });
  const note = el("textarea", { rows: 3, value: label?.note ?? "" });
  const outcome = el("div", { role: "status" }, verdicts(review.questions[at]));
  const form = el(
    "form",
    "",
    el(
      "fieldset",
      "choice",
      el("legend", "", "Your verdict"),
      el("label", "pass", pass, "Pass"),
      el("label", "fail", fail, "Fail"),
    ),
    el("label", "field", "The exact words", quote),
    el("label", "field", "Failure mode", mode),
    el(
      "datalist",
      { id: "modes" },
      review.modes.map((value) => el("option", { value })),
    ),
    el("label", "field", "Note", note),
    el(
      "div",
      "heading",
      el("button", { className: "primary" }, "Save"),
      el("button", { type: "button", onclick: () => go(1) }, "Next →"),
    ),
  );

  const save = async () => {
    const body = {
      condition,
      verdict: fail.checked ? "fail" : "pass",
      mode: fail.checked ? mode.value : null,
      quote: quote.value,
      note: note.value,
    };
    review = await ask(["runs", run, "labels"], { signal, body });
    fill(outcome, verdicts(review.questions[at]));
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    save().catch((error) => fill(outcome, el("p", "callout error", error.message)));
  };
  form.onkeydown = (event) =>
    void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit());

  /** The next question of this run, or else the next run. @param {number} step */
  const go = (step) => {
    const [question, other] = [review.questions[at + step], place >= 0 && review.queue[place + step]];
    if (question) location.hash = address(["runs", run, "review"], { condition: question.id });
    else if (other) location.hash = address(["runs", other.run, "review"]);
    else
      fill(
        outcome,
        el(
          "p",
          "callout",
          step > 0
            ? [
                "That was the last run. To hold the judges against your labels: ",
                el("code", "", "onrecord judge --calibrate"),
              ]
            : "This is the first run.",
        ),
      );
  };
  shortcuts(signal, {
    p: () => {
      pass.checked = true;
      form.requestSubmit();
    },
    f: () => {
      fail.checked = true;
      mode.focus();
    },
    Enter: () => form.requestSubmit(),
    n: () => go(1),
    b: () => go(-1),
  });

  const none = empty(
    "There is nothing to read",
    "This run has no calls and no transcript. To keep one with it:",
    `onrecord check ${run} --transcript FILE --keep`,
  );
  const state =
    review.state &&
    el(
      "article",
      "entry",
      el("h3", "", "The upstream's state afterwards"),
      el("pre", "", coloured(review.state)),
    );
  const story = el(
    "div",
    { className: "story", tabIndex: 0, ariaLabel: "The run" },
    review.story.length ? review.story.map((entry) => told(entry, run)) : none,
    state,
  );
  const takeSelection = () => {
    const selection = getSelection();
    const words = selection?.toString().trim();
    if (words && story.contains(selection?.anchorNode ?? null)) quote.value = words;
  };
  document.addEventListener("selectionchange", takeSelection, { signal });

  const progress =
    place >= 0 &&
    `Run ${place + 1} of ${review.queue.length}, ${review.queue.filter((one) => one.is_labelled).length} labelled`;
  const keys = hints(["p", "pass"], ["f", "fail"], ["Enter", "save"], ["n b", "next, back"]);
  const panel = el(
    "aside",
    "panel",
    el(
      "div",
      "heading",
      el("h2", "", condition ?? "This run"),
      el("span", "gap"),
      el("span", "quiet", progress),
    ),
    description && el("p", "", description),
    form,
    outcome,
    keys,
  );
  fill(page, el("div", "split review", story, panel));
}

/** @param {StoryEntry} entry @param {string} run */
function told({ kind, id, title, status, text, detail }, run) {
  if (kind === "turn")
    return el("article", `entry turn ${title}`, el("h3", "", title), el("p", "prose", text));
  const heading = el(
    "div",
    "heading",
    badge(status),
    el("b", "", title),
    el("code", "", text),
    el("span", "gap"),
    id && link(address(["runs", run], { call: id }), id),
  );
  return el("article", `entry ${kind}`, heading, detail && el(kind === "call" ? "pre" : "p", "", detail));
}

/** @param {Question} question */
function verdicts({ id, label, ruling }) {
  if (!label) return id && el("p", "callout", "The judge's verdict is hidden until you have saved yours.");
  const saved = el("p", "", "Saved: you said ", badge(label.verdict));
  if (!ruling) return saved;
  const agreement = ruling.verdict && (ruling.verdict === label.verdict ? " and agrees." : " and disagrees.");
  const said = el("p", "", "The judge said ", badge(ruling.verdict ?? "undecided"), agreement);
  return el(
    "div",
    "callout ruling",
    saved,
    said,
    ruling.quote && el("blockquote", "", ruling.quote),
    el("p", "quiet", ruling.reason),
  );
}
