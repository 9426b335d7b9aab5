/** @import {Client, InboxItem, Notice, WaitingQuestion} from "../../src/index.js" */
/** @import {Child} from "../dom.js" */
import { whenLookedAt } from "../../src/seen.js";
import { attempt, byId, el, rowsIn } from "../dom.js";
import { addressOf, follow } from "./address.js";
import { keepLoaded } from "./loading.js";
import { when, words } from "./words.js";

/** The bell, its badge and its list: questions that wait, and then results and notices. @param {Client} client */
export function showInbox(client) {
  const { inbox } = client;
  const showQuestions = rowsIn(byId("inbox-questions"), drawQuestion);
  const showItems = rowsIn(byId("inbox-items"), (/** @type {InboxItem} */ item) =>
    item.notice === undefined ? drawResult(item) : drawNotice(item, () => see(item.notice)),
  );
  /** @type {Set<string>} Opening the list sees these notices, so they keep their mark until it closes. */
  const justSeen = new Set();
  const drawItems = () =>
    showItems(inbox.state.items.map((it) => (justSeen.has(it.notice ?? "") ? { ...it, seen: false } : it)));
  const see = (/** @type {string} */ notice) => {
    justSeen.add(notice);
    attempt(() => inbox.markRead(notice));
  };
  const forget = () => {
    justSeen.clear();
    drawItems();
  };
  byId("inbox").addEventListener("toggle", ({ newState }) => newState === "closed" && forget());
  inbox.subscribe(({ items, questions, unread, loaded, hasMore }) => {
    const count = unread + questions.length;
    const badge = byId("badge");
    badge.hidden = !count;
    badge.textContent = count > 99 ? "99+" : String(count);
    badge.className = questions.length ? "warn" : "good";
    byId("bell").setAttribute("aria-label", count ? `${words.inbox}: ${badge.textContent}` : words.inbox);
    byId("inbox-empty").hidden = !loaded || items.length + questions.length > 0;
    byId("inbox-more").hidden = !hasMore;
    byId("read-all").hidden = !unread;
    showQuestions(questions);
    drawItems();
  });
  byId("inbox-more").onclick = () => attempt(() => inbox.loadMore());
  byId("read-all").onclick = () => attempt(() => inbox.markAllRead().then(forget));
  holdAllUnread(client);
}

/** The sidebar marks each conversation that has an unread answer, however old. @param {Client} client */
function holdAllUnread(client) {
  const { inbox } = client;
  const lacksSome = () =>
    inbox.state.hasMore && inbox.state.items.filter((item) => !item.seen).length < inbox.state.unread;
  // Each page that comes is a change, and so asks for the next.
  const loadMore = keepLoaded(client, async () => lacksSome() && inbox.loadMore());
  inbox.subscribe(() => lacksSome() && loadMore());
}

/** @param {WaitingQuestion} question */
const drawQuestion = (question) =>
  drawLink(question, question.prompt, el("span", "tag warn", words.states.waiting), when(question.asked_at));

/**
 * All of it is here, so it counts as seen once it has been on the screen.
 * @param {Notice} notice
 * @param {() => void} see
 */
function drawNotice({ title, summary, url, seen, ended_at }, see) {
  const content = [
    el("small", {}, !seen && el("span", "tag good", words.unread), when(ended_at)),
    el("b", { className: "notice", dir: "auto" }, title),
    summary && el("span", { className: "notice", dir: "auto" }, summary),
    url && URL.canParse(url) && el("small", "site notice", new URL(url).host),
  ];
  const link = { href: url, target: "_blank", rel: "noopener noreferrer" };
  const row = el("li", {}, url ? el("a", link, ...content) : el("div", {}, ...content));
  if (!seen) whenLookedAt(row, see);
  return row;
}

/** @param {Exclude<InboxItem, Notice>} result */
const drawResult = ({ state, summary, seen, ended_at, ...place }) =>
  drawLink(
    place,
    summary || words.states[state],
    !seen && el("span", "tag good", words.unread),
    state !== "completed" && el("span", `tag ${state === "failed" ? "bad" : "warn"}`, words.states[state]),
    when(ended_at),
  );

/**
 * @param {{session: string, run: string}} place
 * @param {string} text
 * @param {Child[]} about
 */
function drawLink({ session, run }, text, ...about) {
  const summary = el("span", { className: "summary", dir: "auto" }, text);
  return el(
    "li",
    {},
    el("a", { href: addressOf(session, run), onclick: follow }, el("small", {}, ...about), summary),
  );
}
