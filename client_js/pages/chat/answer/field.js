import { toast } from "../../dom.js";
import { Unsent } from "../unsent.js";

/** Text that is typed inside the thread. Like the box's, it is kept until it is sent or given up. */
export class Field {
  #session;
  #name;

  /**
   * @param {string} session
   * @param {string} name
   */
  constructor(session, name) {
    this.#session = session;
    this.#name = name;
  }

  get text() {
    return Unsent.of(this.#session).fields[this.#name];
  }

  /**
   * @param {HTMLInputElement | HTMLTextAreaElement} element
   * @param {string} [otherwise]
   */
  bind(element, otherwise = "") {
    element.value = this.text ?? otherwise;
    element.oninput = () => Unsent.of(this.#session).keepField(this.#name, element.value);
  }

  forget() {
    Unsent.of(this.#session).keepField(this.#name);
  }

  /** Its place has gone, so the text moves to the box. @param {string} why */
  rescue(why) {
    const { text } = this;
    if (!text?.trim()) return;
    this.forget();
    Unsent.of(this.#session).restore(text);
    toast(why);
  }
}
