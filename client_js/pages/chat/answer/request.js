/** @import {Run} from "../../../src/index.js" */
/** @import {Context} from "./context.js" */
import { wholeInput } from "../../../src/branches.js";
import { button, el, fill } from "../../dom.js";
import {
  drawAsked,
  drawAuthor,
  forWriters,
  iconButton,
  onChange,
  submitOnEnter,
  typedIn,
} from "../controls.js";
import { drawFile } from "../files.js";
import { isOwn } from "../runs.js";
import { words } from "../words.js";
import { Field } from "./field.js";

/** What the user asked, with its files, its editor, and the way to its other versions. */
export class Request {
  element = el("div", "request");
  #run;
  #context;
  #field;
  #versions = el("div", "versions");

  /**
   * @param {Run} run
   * @param {Context} context
   */
  constructor(run, context) {
    this.#run = run;
    this.#context = context;
    this.#field = new Field(run.session, `edit ${run.id}`);
    if (this.#field.text) this.#edit();
    else this.#draw();
  }

  /**
   * @param {Run} run
   * @param {readonly Run[]} versions The run and its siblings, oldest first.
   */
  show(run, versions) {
    this.#run = run;
    const at = versions.findIndex(({ id }) => id === this.#run.id);
    this.#showVersions(at, versions.length, versions[at - 1], versions[at + 1]);
  }

  leaveBranch() {
    this.#field.rescue(words.editMoved);
  }

  /** @type {(at: number, count: number, previous?: Run, next?: Run) => void} */
  #showVersions = onChange((at, count, previous, next) => {
    /** @type {(picture: "back" | "forward", label: string, run?: Run) => HTMLElement} */
    const step = (picture, label, run) =>
      Object.assign(
        iconButton(picture, label, () => run && this.#context.select(run)),
        {
          disabled: !run,
          className: "quiet repeats",
        },
      );
    const steps = [
      step("back", words.previousVersion, previous),
      `${at + 1} / ${count}`,
      step("forward", words.nextVersion, next),
    ];
    fill(this.#versions, ...(count > 1 ? steps : []));
  });

  #draw() {
    const { input, files, author } = this.#run;
    const edit =
      typeof input === "string" &&
      isOwn(this.#run) &&
      forWriters(iconButton("edit", words.edit, () => this.#edit().focus()));
    fill(
      this.element,
      drawAuthor(author),
      files.length > 0 &&
        el("ul", "plain files", ...files.map((file) => drawFile(file, this.#context.client))),
      el("div", "row", edit, input !== null && input !== "" && drawAsked(input)),
      this.#versions,
    );
    return edit;
  }

  /** It begins with the corrections too, which the new version would otherwise lose. */
  #edit() {
    const box = el("textarea", {
      dir: "auto",
      required: true,
      "aria-label": words.edit,
      onkeydown: submitOnEnter,
    });
    const whole = wholeInput(this.#run);
    this.#field.bind(box, String(typeof whole === "string" ? whole : this.#run.input));
    const close = () => {
      this.#field.forget();
      /** @type {HTMLElement} */ (this.#draw()).focus();
    };
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      if (!typedIn(box)) return;
      close();
      this.#context.sender.edit(this.#run, typedIn(box));
    };
    const onkeydown = (/** @type {KeyboardEvent} */ event) =>
      void (event.key === "Escape" && !event.isComposing && close());
    const buttons = el(
      "div",
      "buttons",
      button("", close, words.cancel),
      el("button", "primary writes", words.askEdited),
    );
    fill(this.element, el("form", { className: "editor", onsubmit, onkeydown }, box, buttons));
    return box;
  }
}
