import { el, fill } from "../dom.js";

const LONGEST_LINE = 2000;
const FRAMES_TO_CATCH_UP = 6;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * Text that is still being written. A finished line is never touched again, so a frame's work doesn't grow
 * with the answer. Lines get a rough likeness of their Markdown until the hub's rendering replaces them.
 */
export class Draft {
  element = el("div", "draft");
  #text = "";
  #shown = 0;
  #lineStart = 0;
  #inCode = false;
  /** @type {HTMLElement | null} */
  #line = null;
  #frame = 0;

  /**
   * @param {string} text
   * @param {boolean} smoothly Spreads what is new over the next frames, as text arrives in bursts.
   */
  show(text, smoothly) {
    if (text !== this.#text && !text.startsWith(this.#text)) {
      this.element.replaceChildren();
      this.#shown = this.#lineStart = 0;
      this.#inCode = false;
      this.#line = null;
    }
    this.#text = text;
    if (!smoothly || calm.matches) this.#reveal(text.length);
    else if (!this.#frame) this.#frame = requestAnimationFrame(this.#step);
  }

  #step = () => {
    const end = this.#shown + Math.ceil((this.#text.length - this.#shown) / FRAMES_TO_CATCH_UP);
    this.#reveal(wholeCharacter(this.#text, end));
    this.#frame = this.#shown < this.#text.length ? requestAnimationFrame(this.#step) : 0;
  };

  /** @param {number} end */
  #reveal(end) {
    if (end <= this.#shown) return;
    this.#shown = end;
    while (this.#lineStart < end) {
      const rest = this.#text.slice(this.#lineStart, Math.min(end, this.#lineStart + LONGEST_LINE + 1));
      const length = lineLength(rest);
      const line = rest.slice(0, length).replace(/\r?\n$/, "");
      this.#line ??= this.element.appendChild(el("div", { dir: "auto" }));
      const isFence = /^\s*```/.test(line);
      draw(this.#line, isFence ? "" : line, isFence || this.#inCode);
      if (length === undefined) return;
      if (isFence) this.#inCode = !this.#inCode;
      if (this.#line.hidden) this.#line.remove();
      this.#lineStart += length;
      this.#line = null;
    }
  }
}

/** The length of the first line, or undefined while it can still grow. @param {string} text */
function lineLength(text) {
  const newline = text.indexOf("\n");
  if (newline >= 0) return newline + 1;
  if (text.length > LONGEST_LINE) return text.lastIndexOf(" ") + 1 || wholeCharacter(text, LONGEST_LINE);
}

/**
 * @param {string} text
 * @param {number} end
 */
const wholeCharacter = (text, end) => ((text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end);

const MARKS = Object.entries({ heading: /^#{1,6} /, bullet: /^\s*[-*+] /, quote: /^> ?/, gap: /^\s*$/ });

/**
 * @param {HTMLElement} element
 * @param {string} line
 * @param {boolean} isCode
 */
function draw(element, line, isCode) {
  const isRow = !isCode && line.startsWith("|");
  const [kind, mark] = MARKS.find(([, mark]) => mark.test(line)) ?? ["", ""];
  element.className = isCode ? "code" : isRow ? "row" : kind;
  element.hidden = isRow && /^[-|:\s]+$/.test(line);
  if (isCode) fill(element, line);
  else if (isRow) fill(element, ...cells(line).map((cell) => el("span", {}, ...inline(cell.trim()))));
  else fill(element, ...inline(line.replace(mark, "")));
}

/** @param {string} row */
const cells = (row) => row.replace(/^\||\|\s*$/g, "").split("|");

/** @param {string} text */
function inline(text) {
  return text.split(/(\*\*[^*]+(?:\*\*|\*?$)|`[^`]+`|(?<!\S)\*[^*\s][^*]*\*)/).map((part, index) => {
    if (index % 2 === 0) return part;
    if (part.startsWith("`")) return el("code", {}, part.slice(1, -1));
    return el(part.startsWith("**") ? "strong" : "em", {}, part.replaceAll("*", ""));
  });
}
