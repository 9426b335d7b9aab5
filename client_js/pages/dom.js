/** @typedef {Node | string | null | undefined | false} Child */

/**
 * An element. Strings become text, never markup. Properties with a dash, and `role`, are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, unknown>} [properties] A string is the class.
 * @param {Child[]} children
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  const given = typeof properties === "string" ? { className: properties } : properties;
  for (const [name, value] of Object.entries(given)) {
    if (name === "role" || name.includes("-")) element.setAttribute(name, String(value));
    else Object.assign(element, { [name]: value });
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children, leaving out the empty ones.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

/**
 * Like `fill`, but children that are in place stay there, with their focus and selection.
 * @param {Element} parent
 * @param {Element[]} children
 */
export function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
}

/**
 * Shows a row for each item, and draws a row again only when its item has changed.
 * @template Item
 * @param {Element} parent
 * @param {(item: Item) => Element} draw
 * @returns {(items: readonly Item[]) => void}
 */
export function rowsIn(parent, draw) {
  /** @type {Map<string, Element>} */
  let rows = new Map();
  return (items) => {
    const keyed = items.map((item) => /** @type {const} */ ([JSON.stringify(item), item]));
    rows = new Map(keyed.map(([key, item]) => [key, rows.get(key) ?? draw(item)]));
    arrange(parent, [...rows.values()]);
  };
}

/**
 * @template {HTMLElement} [Kind=HTMLElement]
 * @param {string} id
 * @param {new () => Kind} [kind]
 * @returns {Kind}
 */
export function byId(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof (kind ?? HTMLElement))) throw new Error(`The page has no fitting #${id}.`);
  return /** @type {Kind} */ (element);
}

/**
 * Sets a length as a share of the parent's. The page's policy forbids `style` attributes, but not this.
 * @template {HTMLElement} Target
 * @param {Target} element
 * @param {Record<string, number>} fractions
 */
export function place(element, fractions) {
  for (const [name, value] of Object.entries(fractions)) element.style.setProperty(name, `${100 * value}%`);
  return element;
}

const ICONS = {
  again: "M4 12a8 8 0 1 0 2.6-5.9L4 8.5M4 4v4.5h4.5",
  alert: "M12 8v5m0 3.5v.01M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z",
  attach: "m20 11.5-7.8 7.8a5 5 0 0 1-7-7l8-8a3.4 3.4 0 0 1 4.8 4.7l-8 8a1.7 1.7 0 0 1-2.4-2.4l7.2-7.1",
  back: "m14.5 6-6 6 6 6",
  bell: "M6 10a6 6 0 0 1 12 0c0 5 2 7 2 7H4s2-2 2-7m4 10.5h4",
  bolt: "M13 3 5 13.5h6L11 21l8-10.5h-6z",
  check: "m5 12.5 4.5 4.5L19 7.5",
  clock: "M12 7.5V12l3 2M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z",
  close: "m6 6 12 12M18 6 6 18",
  copy: "M9 9h11v11H9zM15 9V4H4v11h5",
  dislike:
    "M17 4v10m0-10h3v10h-3l-4 6.5c-1.7 0-2.5-1.2-2.2-2.8l.7-3.7H6c-1.3 0-2.2-1.2-2-2.4l1.2-6c.2-1 1-1.6 2-1.6z",
  down: "M12 5v14m-6-6 6 6 6-6",
  edit: "M4 20h4L19.5 8.5l-4-4L4 16zm9.5-13.5 4 4",
  file: "M6 3h8l4 4v14H6zm8 0v4h4",
  flag: "M6 21V4h12l-2.5 4L18 12H6",
  forward: "m9.5 6 6 6-6 6",
  leave: "M10 4H5v16h5m5-12 4 4-4 4m-5-4h9",
  like: "M7 20V10m0 10H4V10h3l4-6.5c1.7 0 2.5 1.2 2.2 2.8l-.7 3.7H18c1.3 0 2.2 1.2 2 2.4l-1.2 6c-.2 1-1 1.6-2 1.6z",
  mail: "M3.5 6h17v12h-17zm0 .5 8.5 7 8.5-7",
  menu: "M4 7h16M4 12h16M4 17h10",
  moon: "M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5z",
  people:
    "M9 11a3.5 3.5 0 1 0 0-7 3.5 3.5 0 0 0 0 7m-6.5 9a6.5 6.5 0 0 1 13 0M16 4.3a3.5 3.5 0 0 1 0 6.4m2.3 4.2a6.5 6.5 0 0 1 3.2 5.1",
  plus: "M12 5v14M5 12h14",
  send: "M12 19V5m-6 6 6-6 6 6",
  sliders: "M4 8h9m4 0h3M4 16h3m4 0h9M13 8a2 2 0 1 0 4 0 2 2 0 0 0-4 0m-6 8a2 2 0 1 0 4 0 2 2 0 0 0-4 0",
  spinner: "M12 4a8 8 0 1 1-8 8",
  stop: "M7 7h10v10H7z",
  trash: "M4 7h16M9 7V4h6v3M6.5 7l1 13h9l1-13",
};

/** @typedef {keyof typeof ICONS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("class", `icon icon-${name}`);
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(svg.namespaceURI, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * A button whose action, if it fails, says why.
 * @param {string} className
 * @param {() => unknown} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
  return el("button", { type: "button", className, onclick: () => attempt(action) }, ...children);
}

let explain = (/** @type {unknown} */ error) => (error instanceof Error ? error.message : String(error));

/** For a page that has its own words for errors. @param {typeof explain} describe */
export function explainErrorsWith(describe) {
  explain = describe;
}

/** @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    toast(explain(error));
  }
}

/**
 * @param {string} message
 * @param {number} [seconds]
 */
export function toast(message, seconds = 8) {
  const note = byId("toasts").appendChild(el("p", "toast", message));
  setTimeout(() => note.remove(), 1000 * seconds);
}

/** Any JSON value, for a person to read. @param {unknown} value */
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
