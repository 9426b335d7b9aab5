import { byId, el, rowsIn } from "../dom.js";
import { admin, clock, filled, nameOf, search } from "./admin.js";

/**
 * @typedef {Record<"name" | "user" | "agent" | "timezone", string>
 *   & Record<"tenant" | "cron" | "words" | "paused_because" | "last_run", string | null>
 *   & {at: number | null, next_at: number | null, paused: boolean}} Schedule
 */

const form = byId("schedule-filter", HTMLFormElement);
let [after, next] = ["", ""];
const currentQuery = () => `${filled(form)}&after=${encodeURIComponent(after)}`;

const showRows = rowsIn(byId("schedules"), (/** @type {Schedule} */ schedule) => {
  const { name, agent, cron, words, timezone, at, last_run } = schedule;
  const when = at === null ? el("span", { title: cron }, `${words}, ${timezone}`) : `Once, at ${clock(at)}`;
  const last = last_run && el("a", { href: `#run=${last_run}` }, el("code", {}, last_run));
  return el(
    "tr",
    {},
    el("td", "long", nameOf(schedule)),
    ...[name, agent].map((each) => el("td", "clip", each)),
    el("td", "long", when),
    el("td", {}, last),
    el("td", "stretch", ...describeNext(schedule)),
  );
});

/** @param {Schedule} schedule */
function describeNext({ paused, paused_because, next_at }) {
  if (!paused) return [next_at === null ? "–" : clock(next_at)];
  return [el("span", `tag ${paused_because ? "bad" : "neutral"}`, "paused"), ` ${paused_because ?? ""}`];
}

export async function showSchedules() {
  const query = currentQuery();
  const searching = admin("GET", `schedules?${query}`);
  const page = await search(byId("schedules-problem"), searching, () => query === currentQuery());
  if (!page) return;
  showRows(page.schedules);
  next = page.next ?? "";
  byId("no-schedules").textContent = filled(form).has("tenant")
    ? "That tenant has no schedules."
    : "No schedules.";
  byId("more-schedules").hidden = !next;
  byId("first-schedules").hidden = !after;
}

/** @param {string} cursor */
function turnTo(cursor) {
  after = cursor;
  showRows([]);
  byId("no-schedules").textContent = "Searching…";
  showSchedules().catch(() => {}); // the list says why
}

form.oninput = () => turnTo("");
form.onsubmit = (event) => event.preventDefault();
byId("more-schedules").onclick = () => turnTo(next);
byId("first-schedules").onclick = () => turnTo("");
