/** The user's schedules. Emails lead here with the fragment `#schedules`. */
/** @import {Client} from "../../src/index.js" */
import { path } from "../../src/http.js";
import { asText, button, byId, el, rowsIn } from "../dom.js";
import { addressOf, follow } from "./address.js";
import { iconButton } from "./controls.js";
import { keepLoaded } from "./loading.js";
import { explain, timezone, when, words } from "./words.js";

/**
 * @typedef {object} Schedule
 * @property {string} name
 * @property {unknown} input
 * @property {string | null} session
 * @property {string | null} cron
 * @property {string | null} words The cron expression, in English.
 * @property {number | null} at
 * @property {string} timezone
 * @property {boolean} paused
 * @property {string | null} paused_because
 * @property {number | null} next_at
 */

/** @typedef {(method: "PUT" | "DELETE", schedule: Schedule, body?: unknown) => Promise<void>} Change */

const FRAGMENT = "#schedules";

/** @param {Client} client */
export function offerSchedules(client) {
  const [dialog, list, problem] = [
    byId("schedules", HTMLDialogElement),
    byId("schedule-list"),
    byId("schedules-problem"),
  ];
  const show = rowsIn(list, (/** @type {Schedule} */ schedule) => drawSchedule(schedule, change));
  const refresh = keepLoaded(client, async () => {
    if (!dialog.open) return;
    const { schedules } = await client.http("GET", "/v1/schedules");
    byId("no-schedules").hidden = schedules.length > 0;
    show(schedules);
  });

  /** @type {Change} */
  async function change(method, { name }, body) {
    problem.textContent = await client
      .http(method, path`/v1/schedules/${name}`, body)
      .then(() => "", explain);
    await refresh();
    const row = [...list.querySelectorAll("li")].find((it) => it.dataset.name === name);
    (row?.querySelector("button") ?? byId("schedules-close")).focus();
  }

  function open() {
    problem.textContent = "";
    dialog.showModal();
    refresh();
  }
  byId("show-schedules").onclick = open;
  dialog.onclose = () => location.hash && history.replaceState(null, "", location.pathname + location.search);
  addEventListener("popstate", () => location.hash === FRAGMENT || dialog.close());
  addEventListener("hashchange", () => location.hash === FRAGMENT && open());
  let isWanted = location.hash === FRAGMENT;
  client.connection.subscribe(({ status }) => {
    if (status === "open" && isWanted) open();
    isWanted &&= status !== "open";
  });
  // A run or a pause of one of them comes as an item of the inbox.
  client.inbox.subscribe(refresh);
}

/** @type {(schedule: Schedule, change: Change) => HTMLElement} */
function drawSchedule(schedule, change) {
  const { name, input, session, cron, at, paused, paused_because, next_at } = schedule;
  const what = (input !== null && asText(input).slice(0, 300)) || name;
  const zone = schedule.timezone === timezone ? "" : ` (${schedule.timezone})`;
  const times = cron ? words.repeats(cron, schedule.words ?? cron) + zone : words.once(when(at ?? 0));
  const erase = () => confirm(words.confirmUnschedule(what)) && change("DELETE", schedule);
  return el(
    "li",
    { "data-name": name },
    el(
      "div",
      {},
      session
        ? el("a", { href: addressOf(session), onclick: follow, dir: "auto" }, what)
        : el("b", { dir: "auto" }, what),
      el("small", {}, times),
      paused && el("small", {}, el("span", "tag warn", words.paused), paused_because && ` ${paused_because}`),
      cron && next_at !== null && el("small", {}, words.nextAt(when(next_at))),
    ),
    button("", () => change("PUT", schedule, { paused: !paused }), paused ? words.resume : words.pause),
    iconButton("trash", words.unschedule, erase),
  );
}
