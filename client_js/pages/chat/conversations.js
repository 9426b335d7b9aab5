/** @import {Client, SessionEntry, SessionList} from "../../src/index.js" */
import { path } from "../../src/http.js";
import { byId, el, rowsIn } from "../dom.js";
import { addressOf, follow, go, readAddress } from "./address.js";
import { askForText, iconButton } from "./controls.js";
import { keepLoaded } from "./loading.js";
import { product } from "./setup.js";
import { leave } from "./sharing.js";
import { Unsent } from "./unsent.js";
import { when, words } from "./words.js";

const PAGE = 50;
const TYPING_PAUSE = 200;
const LONGEST_TITLE = 200;

/** @typedef {SessionEntry & {open: boolean, unread?: string, waiting?: string}} Row The last two name a run. */

/** The sidebar's list, its search, and the open conversation's title. */
export class Conversations {
  #client;
  #list = byId("conversations");
  #search = byId("search", HTMLInputElement);
  /** @type {SessionEntry[]} */
  #entries = [];
  /** @type {Map<string, string>} Also of those that the search hides. */
  #titles = new Map();
  /** @type {Set<{session: string, title: string | null}>} Renames, and with null deletes, that are on their way. */
  #unconfirmed = new Set();
  #wanted = PAGE;
  #reads = 0;
  #show = rowsIn(this.#list, (/** @type {Row} */ row) => this.#drawRow(row));

  /** @param {Client} client */
  constructor(client) {
    this.#client = client;
    this.refresh = keepLoaded(client, () => this.#read());
    byId("new").onclick = () => go(addressOf(null));
    byId("older").onclick = () => {
      this.#wanted += 2 * PAGE;
      this.refresh();
    };
    let pause = 0;
    this.#search.oninput = () => {
      this.#wanted = PAGE;
      clearTimeout(pause);
      pause = setTimeout(this.refresh, TYPING_PAUSE);
    };
    client.inbox.subscribe(({ items, questions }) => {
      if ([...items.slice(0, 1), ...questions].some(({ session }) => session && !this.#titles.has(session)))
        this.refresh();
      this.#draw();
    });
    client.onSessionChange(({ session, gone }) => {
      if (gone) this.#titles.delete(session);
      // Unsent words go with it only if this user deleted it, and is not looking at them.
      const isAnothers = this.#entries.some((it) => it.session === session && it.role !== "owner");
      if (gone && !isAnothers && session !== readAddress().session) Unsent.of(session).clear();
      this.refresh();
    });
    addEventListener("focus", this.refresh);
  }

  /** The address names another conversation now. */
  open() {
    const { session } = readAddress();
    if (session && !this.#titles.has(session) && this.#reads) this.refresh();
    this.#draw();
  }

  #draw() {
    const { session: open } = readAddress();
    const { items, questions, unread } = this.#client.inbox.state;
    const titles = new Map([...this.#titles, ...[...this.#unconfirmed].map(pair)]);
    const rows = this.#entries
      .filter(({ session }) => typeof titles.get(session) === "string")
      .map((entry) => ({
        ...entry,
        title: titles.get(entry.session) ?? "",
        open: entry.session === open,
        unread: items.findLast(({ session, seen }) => session === entry.session && !seen)?.run,
        waiting: questions.find(({ session }) => session === entry.session)?.run,
      }));
    this.#keepingFocus(() => this.#show(rows));
    const [title, count] = [titles.get(open ?? ""), unread + questions.length];
    byId("title").textContent = title || (open ? words.conversation : words.newConversation);
    document.title = `${count ? `(${count}) ` : ""}${title ? `${title} · ` : ""}${product}`;
  }

  /** The focus stays on the same control of a row that is drawn anew, and passes on from a row that goes. @param {() => void} change */
  #keepingFocus(change) {
    const [focused, rows] = [document.activeElement, [...this.#list.querySelectorAll("li")]];
    const row = rows.find((it) => it.contains(focused));
    change();
    if (!row || !focused || document.activeElement === focused) return;
    const now = [...this.#list.querySelectorAll("li")];
    const same = now.find((it) => it.dataset.session === row.dataset.session);
    const next = now[rows.indexOf(row)] ?? now.at(-1);
    const heir = same?.children[[...row.children].indexOf(focused)] ?? next?.firstElementChild ?? byId("new");
    /** @type {HTMLElement} */ (heir).focus();
  }

  async #read() {
    const [read, q, { session: open }] = [++this.#reads, this.#search.value.trim(), readAddress()];
    const query = new URLSearchParams({ limit: String(this.#wanted), ...(q && { q }) });
    /** @type {SessionList} */
    const { sessions, next } = await this.#client.http("GET", `/v1/sessions?${query}`);
    const isWhole = !q && !next;
    const isUnlisted = open && !isWhole && !sessions.some(({ session }) => session === open);
    const unlisted = isUnlisted ? [await this.#client.http("GET", path`/v1/sessions/${open}?limit=1`)] : [];
    if (read !== this.#reads) return;
    this.#entries = sessions;
    if (isWhole) this.#titles.clear();
    for (const { session, title } of [...sessions, ...unlisted]) this.#titles.set(session, title);
    byId("older").hidden = !next;
    byId("no-match").hidden = !q || sessions.length > 0;
    this.#draw();
  }

  /**
   * Shows a change at once, and takes it back if the hub refuses it.
   * @param {{session: string, title: string | null}} change
   * @param {Promise<void>} request
   */
  async #expect(change, request) {
    this.#unconfirmed.add(change);
    this.#draw();
    try {
      await request;
      await this.refresh();
    } finally {
      this.#unconfirmed.delete(change);
      this.#draw();
    }
  }

  /** @param {SessionEntry} entry */
  #rename({ session, title }) {
    const prompt = { title: words.rename, text: title, maxLength: LONGEST_TITLE, ifBlank: words.needsTitle };
    askForText(prompt, (title) =>
      this.#expect({ session, title }, this.#client.session(session).rename(title)),
    );
  }

  /** @param {SessionEntry} entry */
  async #erase({ session, title }) {
    if (!confirm(words.confirmErase(title || session))) return;
    Unsent.of(session).clear();
    const erased = this.#expect({ session, title: null }, this.#client.session(session).delete());
    if (session === readAddress().session) go(addressOf(null));
    await erased;
    await this.#client.inbox.reload();
  }

  /** @param {Row} row */
  #drawRow(row) {
    const mark = row.waiting
      ? el("b", "warn", words.states.waiting)
      : row.unread && el("b", "good", words.unread);
    const isOwner = row.role === "owner";
    const href = addressOf(row.session, row.match?.run ?? row.waiting ?? row.unread);
    const link = el(
      "a",
      { href, onclick: follow, "aria-current": row.open && "page" },
      el("span", { className: "clip", dir: "auto" }, row.title || row.session),
      row.match && el("small", { className: "snippet", dir: "auto" }, row.match.snippet),
      el("small", {}, mark, mark && " · ", !isOwner && `${words.sharedWithYou} · `, when(row.updated_at)),
    );
    const rename = row.role !== "reader" && iconButton("edit", words.rename, () => this.#rename(row));
    const erase = isOwner
      ? iconButton("trash", words.erase, () => this.#erase(row))
      : iconButton("leave", words.leave, () => leave(this.#client, row.session));
    return el("li", { "data-session": row.session }, link, rename, erase);
  }
}

/** @param {{session: string, title: string | null}} change */
const pair = ({ session, title }) => /** @type {const} */ ([session, title]);
