/** @import {Target} from "./aim.js" */
/** @import {Attachment} from "./files.js" */
import { Listeners } from "../../src/store.js";
import { currentAccount } from "./account.js";

/** @type {Map<string, Unsent>} */
const opened = new Map();

/** What a user has typed and attached in one conversation, and not sent. It outlasts the tab, and tabs share it. */
export class Unsent {
  /** @type {Listeners<Unsent>} */
  static changes = new Listeners();
  #key;
  text = "";
  /** @type {Target | null} Where `text` will go. Null is a new question. */
  target = null;
  /** @type {Attachment[]} */
  attachments = [];
  /** @type {Record<string, string | undefined>} Open edits, and replies in a question's own field. */
  fields = {};

  static {
    addEventListener("storage", ({ key }) => {
      const unsent = opened.get(key ?? "");
      if (!unsent) return;
      unsent.#read();
      Unsent.changes.tell(unsent);
    });
    addEventListener("beforeunload", (event) => {
      const isUploading = [...opened.values()].some((it) => it.attachments.some(({ entry }) => !entry));
      if (isUploading && !document.body.hidden) event.preventDefault();
    });
  }

  /** @param {string | null} session Null for a new conversation. */
  static of(session) {
    const key = `afterword.typed.${JSON.stringify([currentAccount(), session])}`;
    const unsent = opened.get(key) ?? new Unsent(key);
    opened.set(key, unsent);
    return unsent;
  }

  /** @param {Attachment} attachment */
  static holding(attachment) {
    return [...opened.values()].find((it) => it.attachments.includes(attachment));
  }

  /** @param {string} key */
  constructor(key) {
    this.#key = key;
    this.#read();
  }

  get isEmpty() {
    return !this.text.trim() && !this.attachments.length;
  }

  /**
   * Adds words that had been somewhere else. Two tabs may both hand back the same ones.
   * @param {string} text
   * @param {Attachment[]} [attachments]
   */
  restore(text, attachments = []) {
    if (!this.text && text) this.target = null;
    if (!`\n${this.text}\n`.includes(`\n${text}\n`)) this.text = [text, this.text].filter(Boolean).join("\n");
    this.attachments.push(...attachments);
    this.save();
  }

  /** @param {Unsent} other */
  moveTo(other) {
    const { text, attachments } = this;
    this.clear();
    other.restore(text, attachments);
  }

  /**
   * @param {string} name
   * @param {string} [text] Without it, the field is forgotten.
   */
  keepField(name, text) {
    this.fields[name] = text;
    this.save();
  }

  clear() {
    Object.assign(this, { text: "", target: null, attachments: [], fields: {} }).save();
  }

  save() {
    const { text, target, fields } = this;
    const attachments = this.attachments.filter(({ entry }) => entry);
    const isWorthKeeping = text || attachments.length || Object.values(fields).some(Boolean);
    if (!isWorthKeeping || !currentAccount()) localStorage.removeItem(this.#key);
    else localStorage.setItem(this.#key, JSON.stringify({ text, target, attachments, fields }));
    Unsent.changes.tell(this);
  }

  #read() {
    const stored = JSON.parse(localStorage.getItem(this.#key) ?? "{}");
    const { text = "", target = this.target, attachments = [], fields = {} } = stored;
    const uploading = this.attachments.filter(({ entry }) => !entry);
    Object.assign(this, { text, target, attachments: [...attachments, ...uploading], fields });
  }
}
