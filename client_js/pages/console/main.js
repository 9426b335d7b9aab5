/** @import {Agent} from "./agents.js" */
/** @import {Entry} from "./run.js" */
import { asText, byId, el, rowsIn } from "../dom.js";
import { admin, KEY_NAME, seconds } from "./admin.js";
import { showAgents } from "./agents.js";
import { showDeliveries } from "./deliveries.js";
import { showHours } from "./hours.js";
import { isUnreachable } from "./run.js";
import { showRuns } from "./runs.js";
import { showSchedules } from "./schedules.js";
import { showTenants } from "./tenants.js";
import { showTools } from "./tools.js";

const REFRESH_MS = 1500;
const unlock = byId("unlock", HTMLDialogElement);

/**
 * @typedef {{name: string, role: string, sockets?: number, at?: number}} Process
 * @typedef {{label: string, value: number, detail?: string, run?: string, alarming?: boolean}} Figure
 */

const showFigures = rowsIn(byId("figures"), (/** @type {Figure} */ { label, value, detail, run, alarming }) =>
  el(
    "div",
    alarming ? "bad" : "",
    el("dt", {}, label),
    el(
      "dd",
      {},
      el("b", {}, value.toLocaleString()),
      detail && el("small", {}, run ? el("a", { href: `#run=${run}` }, detail) : detail),
    ),
  ),
);

const showProcesses = rowsIn(byId("processes"), (/** @type {Process} */ { name, role, ...status }) => {
  const facts = Object.entries(status).map(
    ([fact, value]) => `${fact}: ${[value].flat().map(asText).join(", ")}`,
  );
  return el(
    "tr",
    {},
    ...[role, name.replace(`${role}@`, ""), facts.join(" · ")].map((text) => el("td", {}, text)),
  );
});

const showAlarms = rowsIn(byId("alarms"), (/** @type {string} */ text) => el("p", "bad", text));

async function showOverview() {
  /** @type {{processes: Process[], agents: Agent[], queues: Record<string, number>, live: Entry[], [more: string]: any}} */
  const { processes, agents, queues, live, live_count, oldest_live, now } = await admin("GET", "overview");
  const count = (/** @type {string} */ role) => processes.filter((each) => each.role === role).length;
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  const backlog = Object.entries(queues).flatMap(([agent, depth]) => (depth ? [`${agent} ${depth}`] : []));
  const oldest = oldest_live && {
    detail: `Oldest: ${seconds(now - oldest_live.created_at)}`,
    run: oldest_live.run,
  };
  showFigures([
    { label: "Live runs", value: live_count, ...oldest },
    { label: "Queue depth", value: sum(Object.values(queues)), detail: backlog.join(", ") },
    { label: "Connections", value: sum(processes.map(({ sockets }) => sockets ?? 0)) },
    { label: "Hubs", value: count("hub") },
    { label: "Workers", value: count("worker"), alarming: !count("worker") },
    { label: "Notifiers", value: count("notifier"), alarming: !count("notifier") },
  ]);
  const unserved = agents.filter(({ workers }) => !workers);
  const unreachable = new Set(live.filter(isUnreachable).map(({ agent }) => agent));
  showAlarms([
    ...unserved.map(
      ({ name }) => `No worker runs the agent ${name}. Its questions are accepted, and then time out.`,
    ),
    ...[...unreachable].map(
      (name) => `The endpoint of the agent ${name} can't be reached. Its runs try until their deadline.`,
    ),
  ]);
  showAgents(agents, queues);
  showProcesses(processes.map(({ at, ...rest }) => rest));
  const deadlines = agents.map(({ budget }) => budget.deadline ?? 0);
  await Promise.all([
    showRuns(now),
    showTenants(now),
    showTools(agents.length ? Math.max(...deadlines) : Infinity),
  ]);
}

async function refresh() {
  try {
    if (!document.hidden) {
      await Promise.all([showOverview(), showHours(), showDeliveries(), showSchedules()]);
      byId("trouble").textContent = "";
      byId("console").className = "current";
    }
  } catch (thrown) {
    const { message, cause } = /** @type {Error} */ (thrown);
    if (cause === 401 || cause === 403) return askForKey(message);
    byId("trouble").textContent = `Not up to date: ${message}`;
    byId("console").className = "stale";
  }
  byId("console").hidden = false;
  setTimeout(refresh, REFRESH_MS);
}

function askForKey(problem = "") {
  const odd = sessionStorage.getItem(KEY_NAME)?.match(/[^ -~]/u)?.[0];
  sessionStorage.removeItem(KEY_NAME);
  byId("console").hidden = true;
  byId("unlock-problem").textContent = odd ? `${problem} What you entered has “${odd}” in it.` : problem;
  unlock.showModal();
}

byId("unlock-form").onsubmit = (event) => {
  event.preventDefault();
  const field = byId("key", HTMLInputElement);
  // As copied from a .env file or a message, it may have its name, quotes and invisible characters around it.
  const visible = field.value.replace(/[\p{Cc}\p{Cf}]/gu, "").trim();
  const key = visible.replace(/^(?:AFTERWORD_API_KEY=)?(?:["'“‘](.*)["'”’]|(.*))$/, "$1$2");
  sessionStorage.setItem(KEY_NAME, key);
  field.value = "";
  unlock.close();
  refresh();
};
byId("lock").onclick = () => {
  sessionStorage.removeItem(KEY_NAME);
  location.reload();
};

// On a phone a row is a card, where each cell shows its column's name.
for (const { tHead, tBodies } of document.querySelectorAll("table")) {
  const names = [...(tHead?.rows[0].cells ?? [])].map((cell) => cell.textContent);
  new MutationObserver(() => {
    for (const cell of tBodies[0].querySelectorAll("td")) cell.dataset.name = names[cell.cellIndex];
  }).observe(tBodies[0], { childList: true });
}

if (sessionStorage.getItem(KEY_NAME)) refresh();
else askForKey();
