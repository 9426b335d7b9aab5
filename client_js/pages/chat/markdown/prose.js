import { el } from "../../dom.js";
import { addCopyButtons, copyCode } from "./code.js";
import { typeset } from "./formulas.js";
import { render, renderPlain, renderSoFar, withoutLooseEnds } from "./html.js";
import { patch } from "./patch.js";

const CATCH_UP_MS = 100;
const REST_PER_WORK = 4;
const calm = matchMedia("(prefers-reduced-motion: reduce)");

/**
 * A model's text, while it is written and afterwards. Only the last two blocks of a draft are rendered again,
 * and only what differs enters the page, so the reader keeps their selection, and finishing changes nothing.
 */
export class Prose {
  element = el("div", { className: "text", onclick: copyCode });
  #isPlain;
  #text = "";
  #shown = 0;
  #isDraft = false;
  #isCut = false;
  #links = "{}";
  /** How many characters, and how many of the element's children, will not change again. */
  #settled = { length: 0, nodes: 0 };
  #frame = 0;
  #restUntil = 0;
  #steppedAt = 0;

  /** @param {boolean} [isPlain] The text is not Markdown. */
  constructor(isPlain = false) {
    this.#isPlain = isPlain;
  }

  /**
   * @param {string} text
   * @param {{isGrowing: boolean, isCut: boolean, links: string}} moment While it grows, what is new is spread over
   *   some frames, as it arrives in bursts.
   */
  show(text, { isGrowing: isDraft, isCut, links }) {
    const isAlike = isDraft === this.#isDraft && isCut === this.#isCut && links === this.#links;
    if (isAlike && text === this.#text) return;
    const goesOn = isAlike && isDraft && text.startsWith(this.#text);
    this.#text = text;
    this.#isCut = isCut;
    this.#links = links;
    this.#isDraft = this.element.classList.toggle("draft", isDraft);
    if (!this.#frame) this.#steppedAt = performance.now();
    if (goesOn) this.#frame = this.#frame || requestAnimationFrame(this.#step);
    else {
      this.#settled = { length: 0, nodes: 0 };
      this.#draw(text.length);
    }
  }

  #step = () => {
    const [start, behind] = [performance.now(), this.#text.length - this.#shown];
    if (behind && start >= this.#restUntil) {
      // By time, not by frames: a slow page would otherwise need some sixty slow steps for a long burst.
      const share = calm.matches ? 1 : Math.min(1, (start - this.#steppedAt) / CATCH_UP_MS);
      const end = this.#shown + Math.ceil(behind * share);
      this.#steppedAt = start;
      this.#draw((this.#text.codePointAt(end - 1) ?? 0) > 0xffff ? end + 1 : end);
      // One huge block is drawn less often, so that the page still answers.
      this.#restUntil = start + REST_PER_WORK * (performance.now() - start);
    }
    this.#frame = this.#shown < this.#text.length ? requestAnimationFrame(this.#step) : 0;
  };

  /** @param {number} end */
  #draw(end) {
    this.#shown = end;
    const { length, nodes } = this.#settled;
    const text = this.#text.slice(length, end);
    if (this.#isPlain) return patch(this.element, nodesOf(renderPlain(text)));
    const shown = this.#isDraft || this.#isCut ? withoutLooseEnds(text) : text;
    if (!this.#isDraft) return patch(this.element, nodesOf(render(shown, this.#links)));

    const piece = renderSoFar(shown, this.#links);
    const settled = nodesOf(piece.settled);
    patch(this.element, [...settled, ...nodesOf(piece.open)], nodes);
    this.#settled = { length: length + piece.length, nodes: nodes + settled.length };
  }
}

/** The one place where markup enters the page. `html.js` escapes all that the model wrote. @param {string} html */
function nodesOf(html) {
  const blocks = el("div");
  blocks.innerHTML = html;
  addCopyButtons(blocks);
  typeset(blocks);
  return [...blocks.childNodes];
}
