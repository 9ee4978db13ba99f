// Building the page. Whatever is passed as a child becomes a text node, so recorded text is never markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | Leaf[][]} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<HTMLElementTagNameMap[Tag]>} properties a class, or the element's properties
 * @param {Child[]} children
 */
export function el(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  return fill(element, ...children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(2)) {
    if (child || child === 0) fragment.append(child instanceof Node ? child : String(child));
  }
  element.replaceChildren(fragment);
  return element;
}

/**
 * A view's address. Each part is escaped, so none can lead off the page.
 * @param {string[]} path
 * @param {Record<string, string | null | undefined>} [query]
 */
export function address(path, query = {}) {
  const parameters = new URLSearchParams();
  for (const [key, value] of Object.entries(query)) if (value) parameters.set(key, value);
  return `#/${path.map(encodeURIComponent).join("/")}${parameters.size ? `?${parameters}` : ""}`;
}

/** @type {(href: string, ...children: Child[]) => HTMLAnchorElement} */
export const link = (href, ...children) => el("a", { href }, ...children);

/** @type {(word: string, text?: string) => HTMLElement} */
export const badge = (word, text = word.replace("-", " ")) => el("span", `badge ${word}`, text);

/** @type {(title: string, words: string, command?: string) => HTMLElement} */
export const empty = (title, words, command) =>
  el("div", "empty", el("h2", "", title), el("p", "", words), command && el("pre", "", command));

/**
 * @param {string[]} titles one that starts with # is for numbers
 * @param {Child[][]} rows
 */
export function table(titles, rows) {
  const align = titles.map((title) => (title.startsWith("#") ? "number" : ""));
  const head = el(
    "tr",
    "",
    titles.map((title, at) => el("th", align[at], title.replace(/^#/, ""))),
  );
  const body = rows.map((row) =>
    el(
      "tr",
      "",
      row.map((cell, at) => el("td", align[at], cell)),
    ),
  );
  return el("div", "card scrolls", el("table", "", el("thead", "", head), el("tbody", "", body)));
}

/** @type {(share: number, kind?: string) => HTMLElement} */
export function bar(share, kind = "") {
  const part = el("span", `bar ${kind}`);
  part.style.width = `${Math.min(100, share * 100)}%`;
  return part;
}

/**
 * Keys that work while the person is not typing.
 * @param {AbortSignal} signal
 * @param {Record<string, () => void>} actions
 */
export function shortcuts(signal, actions) {
  /** @param {KeyboardEvent} event */
  const press = (event) => {
    const field =
      event.target instanceof HTMLElement &&
      event.target.closest("textarea, select, input:not([type=radio], [type=checkbox])");
    const isPressed =
      event.key === "Enter" &&
      event.target instanceof HTMLElement &&
      event.target.closest("a, button, summary");
    if (isPressed) return;
    if (field instanceof HTMLElement) {
      if (event.key !== "Escape" || event.isComposing) return;
      // Left to the browser, it would also clear a search whose results are about to be read.
      event.preventDefault();
      field.blur();
    } else if (Object.hasOwn(actions, event.key) && !event.ctrlKey && !event.metaKey && !event.altKey) {
      event.preventDefault();
      actions[event.key]();
    }
  };
  document.addEventListener("keydown", press, { signal });
}

/** @type {(...pairs: [string, string][]) => HTMLElement} */
export const hints = (...pairs) =>
  el(
    "p",
    "hints",
    pairs.map(([keys, what]) =>
      el(
        "span",
        "",
        keys.split(" ").map((key) => el("kbd", "", key)),
        ` ${what}`,
      ),
    ),
  );
