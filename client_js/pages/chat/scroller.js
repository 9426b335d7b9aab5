import { byId } from "../dom.js";

const NEAR_THE_END = 48;

/** Where the reader is. It follows the end of the conversation, unless they scroll up or look for something. */
export class Scroller {
  #element = byId("scroller");
  #resizes = new ResizeObserver(() => this.#keepUp());
  #following = true;
  #lastTop = 0;
  /** @type {Element | null} */
  #held = null;

  constructor() {
    this.#resizes.observe(byId("content"));
    this.#resizes.observe(this.#element);
    this.#element.onscroll = () => {
      const { scrollTop } = this.#element;
      if (!this.#held && this.#isNearTheEnd()) this.#following = true;
      else if (scrollTop < this.#lastTop) this.#following = false;
      this.#lastTop = scrollTop;
      this.#offerLatest();
    };
    for (const type of /** @type {const} */ (["onwheel", "onpointerdown", "onkeydown"])) {
      this.#element[type] = () => void (this.#held = null);
    }
    // Following the end would push an editor that grows off the top of the screen.
    this.#element.addEventListener("focusin", this.#letGoForEditor);
    byId("latest").onclick = () => this.follow();
  }

  follow() {
    this.#held = null;
    this.#following = true;
    this.#keepUp();
  }

  /** Keeps this at the top, while what is around it takes shape, until the reader moves. @param {Element} element */
  hold(element) {
    this.#held = element;
    this.#following = false;
    this.#keepUp();
  }

  /** Stays where it is. */
  letGo() {
    this.#held = null;
    this.#following = false;
  }

  /**
   * Makes a change above an element without moving that element on the screen.
   * @param {Element} anchor
   * @param {() => void} change
   */
  keepPlace(anchor, change) {
    const { top } = anchor.getBoundingClientRect();
    this.#following = false;
    change();
    this.#element.scrollTop += anchor.getBoundingClientRect().top - top;
  }

  close() {
    this.#resizes.disconnect();
    this.#element.removeEventListener("focusin", this.#letGoForEditor);
  }

  #letGoForEditor = (/** @type {Event} */ { target }) =>
    target instanceof HTMLTextAreaElement && this.letGo();

  #isNearTheEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#element;
    return scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
  }

  #keepUp() {
    if (this.#held) this.#held.scrollIntoView();
    else if (this.#following)
      this.#element.scrollTop = byId("thread").firstChild ? this.#element.scrollHeight : 0;
    // Only the reader's own scrolling up means that they have stopped following.
    if (this.#following) this.#lastTop = this.#element.scrollTop;
    this.#offerLatest();
  }

  #offerLatest() {
    byId("latest").hidden = this.#following || this.#isNearTheEnd();
  }
}
